"""Times calls in this process, among them those of a flow that is compiled to a library."""

import itertools
import time
from collections.abc import Callable
from functools import partial

from bench.commands import build_maned
from bench.library import BoundFlow, Stored
from bench.measure import Plan

# A pass is the best of the calls that fit in this long, and of at least two.
PASS_MS = 100
SERIAL = itertools.count()


def best_of(timed: Callable[[], float]) -> float:
    samples = [timed(), timed()]
    spent = sum(samples)
    while spent < PASS_MS:
        samples.append(timed())
        spent += samples[-1]
    return min(samples)


def cpu_ms(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1e3 * (time.process_time() - start)


def timer(action: Callable[[], object]) -> Callable[[], float]:
    """What measures one pass of the action."""
    return partial(best_of, partial(cpu_ms, action))


def compiled(plan: Plan, source: str, flow: str, arguments: list[Stored], *hints: str) -> BoundFlow:
    # The loader knows a library by its path, so each needs its own.
    name = f"library{next(SERIAL)}"
    path = build_maned(plan.mnc, source, name, "--emit=lib", "--cpu=native", *hints)
    return BoundFlow(path, flow, arguments, threads=1)
