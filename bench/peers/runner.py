"""What a peer is given, and what it hands back to be timed."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.workload import Workload

Action = Callable[[], object]


@dataclass(frozen=True)
class Task:
    workload: Workload
    threads: int
    mnc: str


@dataclass(frozen=True)
class Runner:
    run: Action
    is_right: bool
    # The time of this call is subtracted from that of `run`.
    overhead: Action | None = None
    # Compiles the workload again, for timing.
    compile: Action | None = None
    close: Action | None = None
