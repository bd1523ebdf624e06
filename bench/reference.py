"""Maned's operations in NumPy, which give the answers that every peer is held to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Operations = dict[str, Callable[..., Any]]

# On integers this is several times faster than `@`.
matmul: Callable[[Array, Array], Array] = partial(np.einsum, "ik,kj->ij")


def conv2d(image: Array, kernel: Array, stride: int, padding: int) -> Array:
    padded = np.pad(image, ((0, 0), (padding, padding), (padding, padding)))
    every_window = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[2:], (1, 2))
    windows = every_window[:, ::stride, ::stride]
    columns = windows.transpose(0, 3, 4, 1, 2).reshape(kernel[0].size, -1)
    return matmul(kernel.reshape(len(kernel), -1), columns).reshape(-1, *windows.shape[1:3])


OPERATIONS: Operations = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    # NumPy rounds down and Maned toward zero.
    "div": lambda a, positive: (a + ((a >> 31) & (positive - 1))) // positive,
    "relu": lambda a: np.maximum(a, 0),
    "matmul": matmul,
    "conv2d": conv2d,
    "reshape": lambda a, **dimensions: a.reshape(*dimensions.values()),
    "tensor_sum": lambda a: a.sum(dtype=np.int32),
    "tensor_max": lambda a: a.max(),
}


def is_product(answer: Array, left: Array, right: Array) -> bool:
    """Freivalds' test in wrapping int32, which takes quadratic time.

    A random vector misses an error at most half of the time (when only the top bit is wrong), so
    32 of them miss it at most once in 2^32.
    """
    if answer.shape != (left.shape[0], right.shape[1]):
        return False
    vectors = np.random.default_rng(1).integers(-(2**31), 2**31, (right.shape[1], 32), np.int32)
    return np.array_equal(matmul(answer, vectors), matmul(left, matmul(right, vectors)))
