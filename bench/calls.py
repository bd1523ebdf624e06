"""Times calls in this process, among them those of a flow that is compiled to a library."""

import ctypes
import itertools
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bench.commands import Failed, build_maned
from bench.measure import Plan
from bench.peers.mnc import Tensor

Stored = NDArray[np.int32]

# A pass is the best of the calls that fit in this long, and of at least two.
PASS_MS = 100
SERIAL = itertools.count()


def best_of(timed: Callable[[], float]) -> float:
    samples = [timed(), timed()]
    while sum(samples) < PASS_MS:
        samples.append(timed())
    return min(samples)


def cpu_ms(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1e3 * (time.process_time() - start)


def timer(action: Callable[[], object]) -> Callable[[], float]:
    """What measures one pass of the action."""
    return partial(best_of, partial(cpu_ms, action))


def compiled(
    plan: Plan, source: str, flow: str, arguments: list[Stored], *hints: str
) -> Callable[[], Stored]:
    """The flow's one result for these arguments, valid until the next call."""
    # The loader knows a library by its path, so each needs its own.
    name = f"library{next(SERIAL)}"
    library = ctypes.CDLL(build_maned(plan.mnc, source, name, "--emit=lib", "--cpu=native", *hints))
    library.mnc_context_new.restype = ctypes.c_void_p
    library.mnc_context_error.restype = ctypes.c_char_p
    context = ctypes.c_void_p(library.mnc_context_new(1))
    inputs, outputs = (Tensor * len(arguments))(), (Tensor * 1)()
    for tensor, values in zip(inputs, arguments, strict=True):
        tensor.data = values.ctypes.data_as(ctypes.POINTER(ctypes.c_int32))
        tensor.shape, tensor.rank = (ctypes.c_int64 * values.ndim)(*values.shape), values.ndim
    function = library[f"mnc_flow_{flow}"]

    def call(_keeps_alive: list[Stored] = arguments) -> Stored:
        if function(context, inputs, outputs):
            raise Failed(library.mnc_context_error(context).decode())
        return np.ctypeslib.as_array(outputs[0].data, outputs[0].shape[: outputs[0].rank])

    return call
