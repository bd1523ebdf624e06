"""Broadcasting, indexing, loops and transforms, in CPU time on one thread.

Each stands beside NumPy or SciPy, or beside mnc's plain op on as much work. mnc is told the shapes.
NumPy gets the same int32 arrays, and for real numbers binary64. Every answer is checked against it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from bench import programs
from bench.calls import compiled, timer
from bench.commands import Failed
from bench.figures import Figure, Figures
from bench.measure import Plan, Probe, failure_noted_in, interleave
from bench.report import ratio_table

PLACES = 6
UNIT = 10**PLACES


@dataclass
class Job:
    terms: str
    operands: dict[str, NDArray[Any]]
    reference: Callable[[], NDArray[Any]]
    # The most that an element may differ from the reference's, after `stored`.
    tolerance: int = 0
    stored: Callable[[NDArray[Any]], NDArray[Any]] = field(default=lambda answer: answer)

    def compile(self, plan: Plan) -> Callable[[], object]:
        source = programs.flow(", ".join(self.operands), [f"{self.terms} y ="])
        source = source.replace("quantres=0", f"quantres={PLACES}")
        shapes = {key: "x".join(map(str, value.shape)) for key, value in self.operands.items()}
        hints = [f"--shape={key}={shape}" for key, shape in shapes.items()]
        arguments = [np.ascontiguousarray(value, np.int32) for value in self.operands.values()]
        flow = compiled(plan, source + "use std::signal;\n", "main", arguments, *hints)
        if np.abs(flow.answer() - self.stored(self.reference())).max() > self.tolerance:
            raise Failed("its answer is not NumPy's")
        return flow.run


def jobs() -> Iterator[tuple[str, Job, list[Job]]]:
    """Each job, with the plain ones that together are its rival if NumPy is not."""
    random = np.random.default_rng(0)

    def draw(*shape: int, most: int = 1000, least: int | None = None) -> NDArray[np.int32]:
        return random.integers(-most if least is None else least, most, shape, np.int32)

    def pair(op: str, reference: np.ufunc, a: NDArray[np.int32], b: NDArray[np.int32]) -> Job:
        return Job(f"a b {op}", {"a": a, "b": b}, lambda: reference(a, b))

    square = draw(1024, 1024)
    plain = [pair("add", np.add, square, draw(1024, 1024))]
    yield "[1024,1024] + [1024]", pair("add", np.add, square, draw(1024)), plain
    yield "[1024,1024] + [1024,1]", pair("add", np.add, square, draw(1024, 1)), plain
    stacks = draw(8, 256, 256), draw(8, 256, 256)
    batched = pair("matmul", np.matmul, *stacks)
    plain = [pair("matmul", np.matmul, a, b) for a, b in zip(*stacks, strict=True)]
    yield "8 products of 256, against each alone", batched, plain
    plain = [pair("matmul", np.matmul, draw(512, 512), draw(512, 512))]
    yield "8 products of 256, against one of 512", batched, plain

    table, line = draw(30000, 384), draw(1_000_000)
    ids, places = draw(512, most=30000, least=0), draw(1_000_000, most=1_000_000, least=0)
    yield (
        "gather 512 rows of 384",
        Job("x i gather", {"x": table, "i": ids}, lambda: table.take(ids, 0)),
        [],
    )
    yield (
        "gather 10^6 elements",
        Job("x i gather", {"x": line, "i": places}, lambda: line.take(places)),
        [],
    )
    yield "cumsum of 10^6", Job("x cumsum", {"x": line}, lambda: line.cumsum(dtype=np.int32)), []

    def greatest(x: NDArray[np.int32], k: int) -> Job:
        return Job(
            f"x {{k: {k}}} topk",
            {"x": x},
            lambda: np.sort(np.partition(x, -k)[..., -k:])[..., ::-1],
        )

    yield "topk 10 of 10^6", greatest(draw(1_000_000, most=10**9), 10), []
    yield "topk 10 of [1024,1024]", greatest(square, 10), []

    section, sound = (
        np.round(signal.butter(2, 0.2, output="sos") * UNIT),
        draw(1_000_000, most=UNIT),
    )
    sos, reals = section / UNIT, sound.astype(np.float64)
    filtered = Job(
        "x s biquad", {"x": sound, "s": section[0]}, lambda: signal.sosfilt(sos, reals), 20
    )
    yield "biquad over 10^6", filtered, []

    parts = draw(1024, 2, most=UNIT)
    numbers = parts @ [1, 1j]
    spectrum = Job(
        "x fft",
        {"x": parts},
        lambda: np.fft.fft(numbers),
        1,
        lambda it: it.view(float).reshape(-1, 2),
    )
    yield "fft of 1024", spectrum, []


def call_each(calls: Sequence[Callable[[], object]]) -> None:
    for call in calls:
        call()


def measure(plan: Plan) -> Figures:
    figures = Figures()
    for name, job, plain in jobs():
        row = figures[name] = {"mnc": Figure(), "rival": Figure()}
        with failure_noted_in(row["mnc"]):
            rivals = [each.compile(plan) for each in plain] or [job.reference]
            ours, rival = partial(call_each, [job.compile(plan)]), partial(call_each, rivals)
            probes: list[Probe] = [(row["mnc"], timer(ours)), (row["rival"], timer(rival))]
            interleave(probes, plan.passes)
    return figures


def report(figures: Figures) -> list[str]:
    return ["## Other ops", ratio_table(figures, "CPU ms", "mnc", "rival")]
