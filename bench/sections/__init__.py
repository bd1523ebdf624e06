"""The sections of a run. Each measures its own figures and reports them as blocks of Markdown."""

from typing import Protocol

from bench.figures import Figures
from bench.measure import Plan
from bench.sections import (
    compile_time,
    footprint,
    hardware,
    hints,
    learning,
    loading,
    ops,
    packed,
    peak,
    peers,
    serve,
    threads,
    worker,
)


class Section(Protocol):
    def measure(self, plan: Plan) -> Figures: ...

    def report(self, figures: Figures) -> list[str]: ...


SECTIONS: dict[str, Section] = {
    "peers": peers,
    "peak": peak,
    "hints": hints,
    "ops": ops,
    "threads": threads,
    "compile": compile_time,
    "footprint": footprint,
    "learning": learning,
    "packed": packed,
    "worker": worker,
    "serve": serve,
    "loading": loading,
    "hardware": hardware,
}
