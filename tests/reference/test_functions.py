"""The ops on real numbers, each within the error that docs/functions.md states."""

import layers
import numpy as np
import pytest
from scipy import linalg, special

FUNCTIONS = {
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "erf": special.erf,
    "gelu": layers.gelu,
    "silu": lambda x: x * special.expit(x),
    "softplus": lambda x: np.logaddexp(0, x),
}


@pytest.mark.parametrize("places", [0, 2, 6, 8])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_over_all_of_int32(maned, rng, op, places):
    unit = 10**places
    sizes = np.concatenate([2 ** rng.uniform(0, 31, 4000), rng.uniform(1, 20 * unit, 4000)])
    x = sizes.astype(np.int64) * (1 if op == "log" else rng.choice([-1, 1], 8000))
    error = maned.stored(f"x {op}", places=places, x=x) - FUNCTIONS[op](x / unit) * unit
    print(f"\n{np.abs(error).max():8.3f} {op} at {places}", end="")
    assert np.abs(error).max() < 1


def test_a_unit_or_a_scale_replaces_that_of_the_program(maned, rng):
    x = rng.integers(1, 30000, 500)
    found = maned.stored("x {unit: 4096} gelu", places=2, x=x)
    assert np.abs(found - layers.gelu(x / 4096) * 4096).max() < 1
    found = maned.stored("x {scale: 1000000} log", places=2, x=x)
    assert np.abs(found - np.log(x / 100) * 1e6).max() < 1
    for op in ["sigmoid", "tanh", "sqrt", "softmax", "layernorm"]:
        at_unit = maned.stored(f"x {{unit: 10000}} {op}", x=x)
        np.testing.assert_array_equal(at_unit, maned.stored(f"x {op}", places=4, x=x))


def adaptive_mean(x, sides):
    for axis, parts in zip((-2, -1), sides, strict=True):
        length = x.shape[axis]
        spans = [range(i * length // parts, -(-(i + 1) * length // parts)) for i in range(parts)]
        x = np.stack([x.take(span, axis).mean(axis) for span in spans], axis)
    return x


def test_images(maned, rng):
    x = rng.normal(1, 3, (2, 6, 7, 10))
    maned.agrees("x instancenorm", lambda x: layers.group_norm(x, 6), 0.5, x=x)
    maned.agrees("x {num_groups: 3} groupnorm", lambda x: layers.group_norm(x, 3), 0.5, x=x)
    for sides in [[1, 1], [3, 4], [9, 5]]:
        terms = f"x {{output_size: {sides}}} adaptive_avgpool2d"
        maned.agrees(terms, lambda x, sides=sides: adaptive_mean(x, sides), 0.5, x=x)


@pytest.mark.parametrize("causal", [0, 1])
@pytest.mark.parametrize("heads", [1, 4])
def test_attention(maned, rng, heads, causal):
    q, k, v = rng.normal(0, 2, (3, 2, 40, 32))
    keys = f"num_heads: {heads}, " if heads > 1 else ""
    op = "multihead_attention" if heads > 1 else "scaled_dot_attention"
    terms = f"q k v {{{keys}causal: {causal}}} {op}"
    maned.agrees(
        terms, lambda *all: layers.attention(*all, heads, causal), 1, places=6, q=q, k=k, v=v
    )


def test_training(maned, rng):
    x, labels = rng.normal(0, 4, (30, 10)), rng.integers(0, 10, 30)

    def loss(x, labels):
        return [-special.log_softmax(x, 1)[range(30), labels].mean()]

    maned.agrees("x labels cross_entropy", loss, 1, places=6, x=x, labels=labels)
    maned.agrees("x {max_norm: 2.5} clip_gradient", lambda x: x * 2.5 / linalg.norm(x), 1, x=x)
    maned.agrees("x {max_norm: 900.0} clip_gradient", lambda x: x, 0, x=x)


@pytest.mark.parametrize("length", [1, 2, 7, 12, 400, 1024])
@pytest.mark.parametrize("op", ["fft", "ifft"])
def test_fourier_transforms(maned, rng, op, length):
    def reference(x):
        spectrum = getattr(np.fft, op)(x @ [1, 1j])
        return np.stack([spectrum.real, spectrum.imag], -1)

    maned.agrees(f"x {op}", reference, 1, places=6, x=rng.uniform(-1, 1, (3, length, 2)))
    # A pure tone gathers the roots' errors in one result.
    angles = 2 * np.pi * 37 * np.arange(length) / length + 0.3
    tone = np.stack([np.cos(angles), np.sin(angles)], -1)
    maned.agrees(f"x {op}", reference, 1 + length / 100, places=6, x=tone)


@pytest.mark.parametrize("shape", [(1, 1), (6, 15), (64, 32)])
def test_fft2d(maned, rng, shape):
    def reference(x):
        spectrum = np.fft.fft2(x) * 100
        return spectrum.real, spectrum.imag, np.abs(spectrum)

    x = rng.uniform(-5, 5, shape)
    maned.agrees("x {scale: 100} fft2d", reference, 1, x=x)
    maned.agrees("x {scale: 100, part: 1} fft2d neg", lambda x: -reference(x)[1], 1, x=x)


@pytest.mark.parametrize("shape", [(1, 1), (12, 12), (20, 7), (5, 9)])
def test_factors_of_any_matrix(maned, rng, shape):
    a = rng.normal(0, 3, shape)
    maned.agrees("a qr", lambda a: linalg.qr(a, mode="economic"), 1, places=6, a=a)
    maned.agrees("a lu", linalg.lu, 1, places=6, a=a)

    # The sign of each pair of vectors is free.
    stored = np.round(a * 1e6)
    u, s, vt = maned.stored("a svd", places=6, results=3, a=stored)
    left, values, right = linalg.svd(stored, full_matrices=False)
    signs = np.sign((u * left).sum(0))
    assert np.abs(s - values).max() < 1
    assert np.abs(u - left * signs * 1e6).max() < 1
    assert np.abs(vt - right * signs[:, None] * 1e6).max() < 1


@pytest.mark.parametrize("order", [1, 5, 24])
def test_symmetric_matrices(maned, rng, order):
    root = rng.normal(0, 1, (order, 2 * order))
    a = root @ root.T
    maned.agrees("a cholesky", lambda a: linalg.cholesky(a, lower=True), 1, places=6, a=a)

    def spectrum(a):
        values, vectors = (part[..., ::-1] for part in linalg.eigh(a))
        return values[:, None], vectors * np.sign(vectors[np.abs(vectors).argmax(0), range(order)])

    maned.agrees("a eigendecomp", spectrum, 1, places=6, a=a - np.eye(order) * order)


@pytest.mark.parametrize(("shape", "sides"), [((9, 9), (9,)), ((9, 9), (9, 4)), ((50, 6), (50, 2))])
def test_solve(maned, rng, shape, sides):
    a, b = rng.normal(0, 3, shape), rng.normal(0, 3, sides)
    maned.agrees("a b solve", lambda a, b: linalg.lstsq(a, b)[0], 1, places=6, a=a, b=b)
