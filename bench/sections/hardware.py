"""What circuits cost: the lookup tables of constant products, and the clock of the array.

Each of mnc's circuits passes `--verify` first, and is built by its own Makefile. Yosys and nextpnr
are deterministic, so there is one pass. da4ml, if installed, gives a combinational circuit for the
same matrix, which the same Yosys counts.
"""

import json
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.commands import output_of
from bench.figures import Figure, Figures, ratio
from bench.measure import Plan
from bench.report import number, table, times

HEADER = "mnd::quantmax=127;\nmnd::quantmin=-128;\nmnd::quantres=0;\n"
CONSTANT_SIDES = (16, 32)
ARRAY_SIDE = 128
ARRAY = f"{ARRAY_SIDE} lanes"
TIMEOUT_SECONDS = 3600


def build(plan: Plan, name: str, flow: str, *flags: str) -> Any:
    """Writes the folder `name`, and returns its report."""
    Path(f"{name}.mnd").write_text(HEADER + flow)
    command = [plan.mnc, "build", f"{name}.mnd", "--emit=hw", "--verify", "-o", name, *flags]
    output_of(command, TIMEOUT_SECONDS)
    return json.loads(Path(name, "report.json").read_text())


def make(folder: str, *words: str) -> str:
    # pip puts the ECP5 tools beside this interpreter.
    path = f"PATH={Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return output_of(["env", path, "make", "-C", folder, *words], TIMEOUT_SECONDS)


def count(pattern: str, text: str) -> Figure:
    return Figure([sum(map(float, re.findall(pattern, text)))])


def da4ml_cells(name: str, weights: NDArray[np.int64]) -> str:
    from da4ml.codegen import RTLModel
    from da4ml.trace import FixedVariableArray, comb_trace

    ones = np.ones(len(weights))
    x = FixedVariableArray.from_lhs(-128 * ones, 127 * ones, ones)
    RTLModel(comb_trace(x, x @ weights.astype(np.float32)), "cmvm", name).write()
    modules = ("cmvm", "static/shift_adder", "static/negative")
    sources = " ".join(f"{name}/src/{module}.v" for module in modules)
    script = f"read_verilog -sv {sources}; synth_ice40 -top cmvm; tee -o /dev/stdout stat"
    return output_of(["yosys", "-q", "-p", script], TIMEOUT_SECONDS)


def measure_constant_product(plan: Plan, side: int) -> dict[str, Figure]:
    name, weights = f"cmvm_{side}", np.random.default_rng(side).integers(-128, 128, (side, side))
    flow = f"calc::lambda_flow cmvm(x) {{\n{weights.tolist()} w =\nx w matmul y =\n}} return y;\n"
    hints = (f"--shape=x=1x{side}", "--range=x=-128..127")
    built = build(plan, name, flow, "--hw-style=parallel", *hints)
    cells = make(name, "synth")
    row = {key: Figure([built[key]]) for key in ("latency", "adders")}
    row |= {"flip-flops": count(r"SB_DFF\w* +(\d+)", cells), "mnc": count(r"SB_LUT4 +(\d+)", cells)}
    if find_spec("da4ml"):
        row["da4ml"] = count(r"SB_LUT4 +(\d+)", da4ml_cells(f"da4ml_{side}", weights))
    return row


def measure_array(plan: Plan) -> dict[str, Figure]:
    flow = "calc::lambda_flow product(a, b) { a b matmul y = } return y;\n"
    hints = [f"--shape={name}={ARRAY_SIDE}x{ARRAY_SIDE}" for name in "ab"]
    hints += [f"--range={name}=-128..127" for name in "ab"]
    built = build(plan, "array", flow, f"--hw-lanes={ARRAY_SIDE}", *hints)
    routed = make("array", "pnr", "FAMILY=ecp5")
    log = Path("array/build/ecp5/pnr.log").read_text()
    cells = ("TRELLIS_COMB", "TRELLIS_FF", "MULT18X18D", "DP16KD")
    return {cell: count(rf"{cell}: +(\d+)/", log) for cell in cells} | {
        "MHz": count(r"Max frequency.*: ([\d.]+) MHz", routed),
        "multiplications": Figure([built["array"]["multiplications"]]),
        "computing cycles": Figure([built["array"]["computing_cycles"]]),
        "interval": Figure([built["interval"]]),
    }


def measure(plan: Plan) -> Figures:
    rows = {f"cmvm_{side}": measure_constant_product(plan, side) for side in CONSTANT_SIDES}
    return Figures(rows | {ARRAY: measure_array(plan)})


def whole(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


def report(figures: Figures) -> list[str]:
    keys = ["latency", "adders", "flip-flops", "mnc", "da4ml"]
    products = []
    for name in filter(lambda name: name != ARRAY, figures):
        values = [figures.value(name, key) for key in keys]
        products.append([name, *map(whole, values), times(ratio(*values[-2:]))])
    heading = ["Matrix", "Latency", "Adders", "Flip-flops", "SB_LUT4", "da4ml", "mnc / da4ml"]

    array = {key: figure.passes[0] for key, figure in figures[ARRAY].items()}
    megahertz, work = array.pop("MHz"), array.pop("multiplications")
    rows = [[key, whole(value)] for key, value in array.items()]
    rows.append(["busy while computing", f"{work / ARRAY_SIDE / array['computing cycles']:.1%}"])
    rows.append(["MHz", number(megahertz)])
    for label, key in {"while computing": "computing cycles", "with transfers": "interval"}.items():
        rows.append([f"GOPS {label}", number(2 * work * megahertz / array[key] / 1000)])
    return ["## Hardware", table(heading, products), table([f"{ARRAY}, ECP5 85k", ""], rows)]
