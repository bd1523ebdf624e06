"""The layers of neural networks, in NumPy's floats or integers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special


def windows(x, sides, stride, pads, dilation=1, fill=0):
    """`[..., places, taps]`, with as many axes of each as `sides` has."""
    rank = len(sides)
    stride, dilation = np.broadcast_to(stride, rank), np.broadcast_to(dilation, rank)
    pads = np.broadcast_to(pads, 2 * rank).reshape(2, rank).T.tolist()
    padded = np.pad(x, [[0, 0]] * (x.ndim - rank) + pads, constant_values=fill)
    reach = (np.array(sides) - 1) * dilation + 1
    view = sliding_window_view(padded, tuple(reach), tuple(range(-rank, 0)))
    return view[(..., *(slice(None, None, step) for step in (*stride, *dilation)))]


def convolve(x, w, stride=1, pads=0, dilation=1, groups=1):
    """`x` has a batch axis."""
    rank = w.ndim - 2
    taps = list(range(-rank, 0))
    parts = zip(np.split(x, groups, 1), np.split(w, groups), strict=True)
    sums = [
        np.tensordot(windows(image, w.shape[2:], stride, pads, dilation), own, [[1, *taps]] * 2)
        for image, own in parts
    ]
    return np.moveaxis(np.concatenate(sums, -1), -1, 1)


def standardize(x, axes, epsilon=0.0):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def group_norm(x, groups):
    return standardize(x.reshape(len(x), groups, -1), -1, 1e-5).reshape(x.shape)


def gelu(x):
    return x * special.ndtr(x)


def attention(q, k, v, heads=1, causal=False):
    def head(q, k, v):
        scores = q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1])
        seen = np.tri(*scores.shape[-2:], dtype=bool) | (not causal)
        return special.softmax(np.where(seen, scores, -np.inf), -1) @ v

    return np.concatenate(list(map(head, *(np.split(x, heads, -1) for x in (q, k, v)))), -1)
