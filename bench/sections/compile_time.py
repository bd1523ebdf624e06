"""How long building takes, in wall time, with every core available.

On a workload, mnc goes from source and CSV weights to a linked library with `--emit lib --cpu
native` and its hints. IREE goes from int32 StableHLO to its module, so JAX's lowering is left out.
The generated programs are built as executables for any CPU, which is mnc's default.
"""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

from bench import programs
from bench.commands import build_maned
from bench.figures import Figure, Figures, ratio
from bench.measure import CORES, Entrant, Plan, Probe, compare, interleave, milliseconds_of
from bench.report import cell, ratio_table, table, times
from bench.workload import COMPARED

# A build this slow is timed once: noise matters little to it, and the run has to stay short.
SLOW_BUILD_MS = 20_000
LONG = f"{programs.VALUES} values"
PROGRAMS: dict[str, tuple[Callable[[], str], list[str]]] = {
    "small program": (programs.small, []),
    f"{LONG}, elementwise chain": (programs.elementwise_chain, []),
    f"{LONG}, mixed ops": (programs.mixed_ops, []),
    f"{LONG}, distinct known shapes": (
        programs.distinct_shapes,
        ["--shape=x=1x16", "--shape=row=1x16"],
    ),
    "100,000 values, mixed ops": (partial(programs.mixed_ops, 100_000), []),
    "scan of 10 steps": (partial(programs.scanned, 10), []),
    "scan of 1,000,000 steps": (partial(programs.scanned, 1_000_000), []),
}


def measure(plan: Plan) -> Figures:
    peers = ["mnc", "iree"] if "iree" in plan.rivals else ["mnc"]
    entrants = {peer: Entrant(peer, len(CORES), "compile") for peer in peers}
    figures = compare(plan, plan.among(COMPARED), entrants)
    probes: list[Probe] = []
    for name, (generate, flags) in PROGRAMS.items():
        build = partial(build_maned, plan.mnc, generate(), "program", *flags)
        figures[name] = {"executable": Figure()}
        probes.append((figures[name]["executable"], partial(milliseconds_of, build)))
    for _ in range(plan.passes):
        interleave(probes, passes=1)
        probes = [probe for probe in probes if (probe[0].value or 0) < SLOW_BUILD_MS]
    return figures


def report(figures: Figures) -> list[str]:
    blocks = ["## Compile time", ratio_table(figures, "ms", "mnc", "iree")]
    ratios = [ratio(figures.value(name, "mnc"), figures.value(name, "iree")) for name in figures]
    if known := [each for each in ratios if each]:
        blocks.append(
            f"Over {len(known)} workloads mnc takes {times(geometric_mean(known))} IREE's time "
            f"(geometric mean), and {times(max(known))} at most."
        )
    rows = (
        [name, cell(build), str(len(build.passes))]
        for name, row in figures.items()
        if (build := row.get("executable"))
    )
    return [*blocks, table(["Executable", "Build ms", "Passes"], rows)]
