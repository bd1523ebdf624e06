"""Each flow of the standard library, within the error that docs/functions.md states."""

import layers
import numpy as np
import pytest
from scipy import fft, linalg, signal, spatial, special


def normal(rng, spread, **shapes):
    return {name: rng.normal(0, spread, shape) for name, shape in shapes.items()}


def check(maned, use, call, reference, within, inputs):
    """Calls a flow on all the inputs, in their order."""
    maned.agrees(f"{' '.join(inputs)} {call}", reference, within, use=use, **inputs)


def planes(values):
    return values[:, None, None]


def attend(x, memory, wq, bq, wk, bk, wv, bv, wo, bo, causal=False):
    return layers.attention(x @ wq + bq, memory @ wk + bk, memory @ wv + bv, 2, causal) @ wo + bo


PROJECTIONS = {f"{kind}{of}": shape for of in "qkvo" for kind, shape in [("w", (8, 8)), ("b", 8)]}
IMAGE = {"x": (2, 4, 6, 7)}


@pytest.mark.parametrize(
    ("call", "shapes", "within", "reference"),
    [
        ("linear", {"x": (2, 5, 8), "w": (8, 3)}, 0.5, np.matmul),
        ("dense", {"x": (5, 8), "w": (8, 3), "b": 3}, 0.5, lambda x, w, b: x @ w + b),
        (
            "feed_forward",
            {"x": (5, 8), "w1": (8, 16), "b1": 16, "w2": (16, 8), "b2": 8},
            5,
            lambda x, w1, b1, w2, b2: layers.gelu(x @ w1 + b1) @ w2 + b2,
        ),
        (
            "{stride: 2, padding: 1} convolution1d",
            {"x": (2, 4, 15), "w": (3, 4, 3), "b": 3},
            0.5,
            lambda x, w, b: layers.convolve(x, w, 2, 1) + b[:, None],
        ),
        (
            "{groups: 2, dilation: 2} convolution2d",
            IMAGE | {"w": (6, 2, 3, 3), "b": 6},
            0.5,
            lambda x, w, b: layers.convolve(x, w, dilation=2, groups=2) + planes(b),
        ),
        ("global_average", {"x": (4, 6, 7)}, 0.5, lambda x: x.mean((1, 2))),
        ("global_average", IMAGE, 0.5, lambda x: x.mean((2, 3))),
        (
            "layer_norm",
            {"x": (5, 32), "gain": 32, "bias": 32},
            2,
            lambda x, gain, bias: layers.standardize(x, -1) * gain + bias,
        ),
        (
            "rms_norm",
            {"x": (5, 32), "gain": 32},
            2,
            lambda x, gain: x / np.sqrt((x * x).mean(-1, keepdims=True)) * gain,
        ),
        (
            "{num_groups: 2} group_norm",
            IMAGE | {"gain": 4, "bias": 4},
            2,
            lambda x, gain, bias: layers.group_norm(x, 2) * planes(gain) + planes(bias),
        ),
        ("{num_heads: 2} cross_attention", {"x": (5, 8), "past": (7, 8)} | PROJECTIONS, 5, attend),
        (
            "{num_heads: 2, causal: true} self_attention",
            {"x": (5, 8)} | PROJECTIONS,
            5,
            lambda x, *weights: attend(x, x, *weights, True),
        ),
        ("20 mul relu6", IMAGE, 0, lambda x: np.clip(x * 20, 0, 6)),
        ("{slope: 0.2} leaky_relu", IMAGE, 0.5, lambda x: np.maximum(x, x * 0.2)),
        (
            "4 mul gelu_tanh",
            IMAGE,
            2.2,
            lambda x: 2 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (4 * x + 0.044715 * 64 * x**3))),
        ),
        ("9 mul hard_swish", IMAGE, 0.5, lambda x: 9 * x * np.clip(9 * x + 3, 0, 6) / 6),
    ],
)
def test_layers(maned, rng, call, shapes, within, reference):
    check(maned, "nn", call, reference, within, normal(rng, 0.5, **shapes))


def test_batch_norm(maned, rng):
    def reference(x, *statistics):
        mean, variance, gain, bias = map(planes, statistics)
        return (x - mean) / np.sqrt(variance) * gain + bias

    inputs = normal(rng, 0.5, **IMAGE, mean=4) | {"variance": rng.uniform(0.5, 2, 4)}
    check(maned, "nn", "batch_norm", reference, 2, inputs | normal(rng, 0.5, gain=4, bias=4))


def test_recurrent_layers(maned, rng):
    def rnn(xs, h, wx, wh, b):
        states = [h := np.tanh(x @ wx + h @ wh + b) for x in xs]
        return np.array(states), h

    def gru(xs, h, wx, bx, wh, bh):
        states = []
        for x in xs:
            (xr, xz, xn), (hr, hz, hn) = np.split(x @ wx + bx, 3, 1), np.split(h @ wh + bh, 3, 1)
            keep = special.expit(xz + hz)
            states.append(h := (1 - keep) * np.tanh(xn + special.expit(xr + hr) * hn) + keep * h)
        return np.array(states), h

    def lstm(xs, h, c, wx, wh, b):
        states = []
        for x in xs:
            i, f, g, o = np.split(x @ wx + h @ wh + b, 4, 1)
            c = special.expit(f) * c + special.expit(i) * np.tanh(g)
            states.append(h := special.expit(o) * np.tanh(c))
        return np.array(states), h, c

    series = {"xs": (30, 2, 5), "h": (2, 6)}
    for reference, shapes in [
        (rnn, {"wx": (5, 6), "wh": (6, 6), "b": 6}),
        (gru, {"wx": (5, 18), "bx": 18, "wh": (6, 18), "bh": 18}),
        (lstm, {"c": (2, 6), "wx": (5, 24), "wh": (6, 24), "b": 24}),
    ]:
        check(maned, "nn", reference.__name__, reference, 20, normal(rng, 0.3, **series, **shapes))


def test_filters(maned, rng):
    x = normal(rng, 1, x=500)
    check(maned, "signal", "remove_mean", lambda x: x - x.mean(), 1, x)
    check(maned, "signal", "rms", lambda x: [np.sqrt((x * x).mean())], 1, x)
    loud = normal(rng, 30000, x=(10, 100))
    check(maned, "signal", "rms 10000 div", lambda x: [np.sqrt((x * x).mean()) / 10000], 1, loud)
    for taps in [signal.firwin(31, 0.2), np.array([0.5])]:
        check(maned, "signal", "fir", lambda x, b: signal.lfilter(b, 1, x), 0.5, x | {"b": taps})
    sos = signal.butter(6, 0.3, output="sos")
    check(maned, "signal", "biquad", lambda x, s: signal.sosfilt([s], x), 10, x | {"s": sos[1]})
    sos = np.concatenate([signal.butter(2, edge, output="sos") for edge in (0.3, 0.4, 0.5)])
    check(maned, "signal", "biquads", lambda x, s: signal.sosfilt(s, x), 10, x | {"s": sos})


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman"])
def test_windows(maned, name):
    for n in [1, 7, 400]:
        check(maned, "signal", name, lambda n: signal.get_window(name, int(n)), 0.51, {"n": n})


def mel_filters(length, bands=20, rate=16000, low=20, high=7600):
    edges = np.linspace(*np.log1p(np.array([low, high]) / 700), bands + 2)
    mels = np.log1p(fft.rfftfreq(int(length), 1 / rate) / 700)
    peaks = [np.interp(mels, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.transpose(peaks)


def test_spectra(maned, rng):
    def frames(x, length):
        return np.lib.stride_tricks.sliding_window_view(x, int(length))[::160]

    def spectrogram(x, window):
        return np.abs(fft.rfft(frames(x, len(window)) * window))

    def log_mel(x, window):
        return np.log(spectrogram(x, window) @ mel_filters(len(window)))

    x, keys = normal(rng, 0.3, x=2000), "bands: 20, rate: 16000, low: 20, high: 7600"
    windowed = x | {"window": signal.get_window("hann", 400)}
    check(maned, "signal", "{hop: 160} frames", frames, 0, x | {"n": 400})
    check(maned, "signal", "{hop: 160} spectrogram", spectrogram, 25, windowed)
    check(maned, "signal", f"{{{keys}}} mel_filters", mel_filters, 1, {"n": 400})
    check(maned, "signal", f"{{hop: 160, {keys}}} log_mel", log_mel, 5, windowed)
    rows = normal(rng, 5, x=(9, 40))
    check(maned, "signal", "{count: 13} dct", lambda x: fft.dct(x, norm="ortho")[:, :13], 1, rows)


def norm(x, order=2):
    return linalg.norm(x, order, -1, keepdims=True)


def fitted(x, y):
    both = linalg.lstsq(np.column_stack([x, np.ones(len(x))]), y)[0]
    return both[:-1], both[-1:]


ROWS, PAIR = {"x": (5, 30)}, {"a": (5, 30), "b": (7, 30)}


@pytest.mark.parametrize(
    ("call", "shapes", "within", "reference"),
    [
        ("dot", {"a": 30, "b": 30}, 0.5, lambda a, b: [a @ b]),
        ("norm", ROWS, 0.5, norm),
        ("l1_norm", ROWS, 0, lambda x: norm(x, 1)),
        ("max_norm", ROWS, 0, lambda x: norm(x, np.inf)),
        ("normalize", ROWS, 1, lambda x: x / norm(x)),
        ("distance", {"a": (5, 30), "b": 30}, 0.5, lambda a, b: norm(a - b)),
        ("distances", PAIR, 0.5, spatial.distance.cdist),
        ("cosine_similarity", PAIR, 2, lambda a, b: 1 - spatial.distance.cdist(a, b, "cosine")),
        ("dim unit_matrix", ROWS, 0, lambda _: np.eye(5)),
        ("invert", {"a": (6, 6)}, 1, linalg.inv),
        ("least_squares", {"x": (40, 3), "y": 40}, 1, fitted),
    ],
)
def test_vectors_and_matrices(maned, rng, call, shapes, within, reference):
    check(maned, "linalg", call, reference, within, normal(rng, 20, **shapes))


def test_kalman_filter(maned, rng):
    def reference(x, p, readings, f, q, h, r):
        estimates = []
        for z in readings:
            x, p = f @ x, f @ p @ f.T + q
            gain = p @ h.T @ linalg.inv(h @ p @ h.T + r)
            x, p = x + gain @ (z[:, None] - h @ x), p - gain @ h @ p
            estimates.append(x[:, 0])
        return x, p, np.array(estimates)

    inputs = {
        "x": np.zeros((4, 1)),
        "p": np.eye(4) * 10,
        "z": np.outer(range(200), [0.5, -0.2]) + rng.normal(0, 1, (200, 2)),
        "f": np.eye(4) + np.eye(4, k=2),
        "q": np.eye(4) * 0.05,
        "h": np.eye(2, 4),
        "r": np.eye(2),
    }
    check(maned, "linalg", "{flow: kalman_step, carry: 2, fixed: 4} scan", reference, 5, inputs)
