"""mnc's large products as a share of what the CPU's multiply-add instructions can do.

peak.c runs once a pass, in turn with the products. A product's rate counts the m*k*n multiply-adds
of the plain algorithm. Its peak is that of the fastest instruction on this CPU that is wide enough
for its operands, so 8-bit operands are held to the 16-bit peak where there is no VNNI.
"""

import contextlib
from pathlib import Path

from bench.commands import build_c, output_of
from bench.figures import Figure, Figures, ratio
from bench.measure import Entrant, Plan, Worker, failure_noted_in, interleave
from bench.report import cell, number, percent, table
from bench.workload import Workload

LIMITS = "peak.c"
OPERAND_BITS = {
    "matmul_1024": 32,
    "matmul_1024_i16": 16,
    "matmul_1024_i8": 8,
    "matmul_2048": 32,
    "matmul_uneven": 32,
}
# For each peak that peak.c may print: its operands' bits, its instructions and their extension.
INSTRUCTIONS = {
    "peak_i32_avx2": (32, "`vpmulld` + `vpaddd`", "AVX2"),
    "peak_i32_avx512": (32, "`vpmulld` + `vpaddd`", "AVX-512"),
    "peak_i16_avx2": (16, "`vpmaddwd` + `vpaddd`", "AVX2"),
    "peak_i16_avx512": (16, "`vpmaddwd` + `vpaddd`", "AVX-512"),
    "peak_i16_avx_vnni": (16, "`vpdpwssd`", "AVX-VNNI"),
    "peak_i16_avx512_vnni": (16, "`vpdpwssd`", "AVX-512 VNNI"),
    "peak_i8_avx_vnni": (8, "`vpdpbusd`", "AVX-VNNI"),
    "peak_i8_avx512_vnni": (8, "`vpdpbusd`", "AVX-512 VNNI"),
}


def add_pass_of_limits(limits: dict[str, Figure]) -> None:
    """Builds and runs peak.c, and adds each line to the figure of its name."""
    outcome = Figure()
    with failure_noted_in(outcome):
        executable = build_c(Path(__file__).resolve().parent.parent / LIMITS)
        for line in output_of([executable]).splitlines():
            name, value, unit = line.split("\t")
            limits.setdefault(name, Figure(note=unit)).passes.append(float(value))
    if outcome.status == "failed":
        limits["run"] = outcome


def measure(plan: Plan) -> Figures:
    names = plan.among(OPERAND_BITS)
    if not names:
        return Figures()
    figures = Figures({LIMITS: {}})
    with contextlib.ExitStack() as stack:
        probes = {
            name: stack.enter_context(contextlib.closing(Worker(plan, Entrant("mnc")))).prepare(
                name
            )
            for name in names
        }
        for _ in range(plan.passes):
            add_pass_of_limits(figures[LIMITS])
            interleave(probes.values(), passes=1)
    figures.update({name: {"mnc": figure} for name, (figure, _) in probes.items()})
    return figures


def sizes(name: str) -> tuple[int, int, int]:
    left, right = Workload(name).operands
    return left.rows, left.columns, right.columns


def rate(figures: Figures, name: str) -> float | None:
    """In GMAC/s."""
    rows, depth, columns = sizes(name)
    return ratio(1e-6 * rows * depth * columns, figures.value(name, "mnc"))


def product_row(figures: Figures, name: str) -> list[str]:
    achieved = rate(figures, name)
    cells = [name, "x".join(map(str, sizes(name))), cell(figures[name]["mnc"]), number(achieved)]
    usable = [
        (peak, f"{instructions} ({extension})")
        for key, (bits, instructions, extension) in INSTRUCTIONS.items()
        if bits >= OPERAND_BITS[name] and (peak := figures.value(LIMITS, key))
    ]
    peak, instructions = max(usable, default=(None, ""))
    return [*cells, number(peak), instructions, percent(ratio(achieved, peak))]


def report(figures: Figures) -> list[str]:
    limits = {name: figure for name, figure in figures[LIMITS].items() if figure.value}
    blocks = [
        "## Against the instruction peak",
        "Rates count the plain algorithm's multiply-adds, so one that saves some can pass 100%.",
        table(
            ["Product", "Size", "ms", "GMAC/s", "Peak GMAC/s", "Best instruction", "Share of peak"],
            (product_row(figures, name) for name in OPERAND_BITS if name in figures),
        ),
    ]
    lacking = {extension for key, (*_, extension) in INSTRUCTIONS.items() if key not in limits}
    if limits and lacking:
        blocks.append(f"This CPU lacks {', '.join(sorted(lacking))}.")
    if share := ratio(rate(figures, "matmul_uneven"), rate(figures, "matmul_1024")):
        blocks.append(f"`matmul_uneven` runs at {percent(share)} of the rate of `matmul_1024`.")
    rows = ([name, cell(figure), figure.note] for name, figure in limits.items())
    return [*blocks, table([LIMITS, "Value", "Unit"], rows)]
