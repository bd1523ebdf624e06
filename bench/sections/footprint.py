"""What an executable costs: its size, its libraries, its start and its memory.

A start is the wall time from `posix_spawn` to exit, the answer having been printed. A pass is the
median of many, taken in turn with those of a C program that prints a line. Memory is the peak
resident size of a chain of products and elementwise ops, which should not grow with the chain's
length. The hinted and unhinted chains must print the same answer.
"""

import re
import statistics
from functools import partial
from pathlib import Path

from bench import programs
from bench.commands import build_c, build_maned, output_of
from bench.figures import Figure, Figures, ratio
from bench.launcher import Launcher
from bench.measure import Plan, Probe, interleave
from bench.report import cell, ratio_table, table, times

TRIVIAL_C = '#include <stdio.h>\nint main(void) { puts("42"); }\n'
STARTS_A_PASS = 200
CHAIN_SIZE = 1024
CHAIN_STEPS = {"200 steps": 200, "3 steps": 3}
CHAIN_FLAGS = {
    "hinted": ["--cpu=native", *(f"--shape={name}={CHAIN_SIZE}x{CHAIN_SIZE}" for name in "xw")],
    "no flags": [],
}


def measure_start(plan: Plan, launcher: Launcher) -> Figures:
    Path("trivial.c").write_text(TRIVIAL_C)
    executables = {
        "mnc": build_maned(plan.mnc, programs.small(), "small", "--verify"),
        "C": build_c(Path("trivial.c")),
    }
    figures = Figures(bytes={}, start={name: Figure() for name in executables})
    for name, path in executables.items():
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of(["readelf", "--dynamic", path]))
        figures["bytes"][name] = Figure([Path(path).stat().st_size], note=", ".join(libraries))
    for _ in range(plan.passes):
        turns = [
            [launcher.launch(path).milliseconds for path in executables.values()]
            for _ in range(STARTS_A_PASS)
        ]
        for name, starts in zip(executables, zip(*turns, strict=True), strict=True):
            figures["start"][name].passes.append(statistics.median(starts))
    return figures


def measure_memory(plan: Plan, launcher: Launcher) -> Figures:
    figures = Figures({build: {} for build in CHAIN_FLAGS})
    answers: dict[str, str] = {}

    def peak_mib(executable: str, length: str, figure: Figure) -> float:
        result = launcher.launch(executable)
        if answers.setdefault(length, result.answer) != result.answer:
            figure.status = "wrong"
        return result.peak_mib

    probes: list[Probe] = []
    for build, flags in CHAIN_FLAGS.items():
        for length, steps in CHAIN_STEPS.items():
            source = programs.product_chain(steps, CHAIN_SIZE)
            executable = build_maned(plan.mnc, source, f"chain{len(probes)}", *flags)
            figure = figures[build][length] = Figure()
            probes.append((figure, partial(peak_mib, executable, length, figure)))
    interleave(probes, plan.passes)
    return figures


def measure(plan: Plan) -> Figures:
    launcher = Launcher()
    return Figures(measure_start(plan, launcher) | measure_memory(plan, launcher))


def report(figures: Figures) -> list[str]:
    rows = []
    for name, size in figures["bytes"].items():
        start = figures["start"][name]
        against_c = times(ratio(start.value, figures.value("start", "C")))
        rows.append([name, f"{size.value:,.0f}", size.note, cell(start), against_c])
    return [
        "## Footprint",
        table(["Small program", "Bytes", "Needs", "Start to answer, ms", "Against C"], rows),
        ratio_table(figures, f"Peak MiB, chain of {CHAIN_SIZE}x{CHAIN_SIZE}", *CHAIN_STEPS),
    ]
