"""Loading CSV and JSON Lines, in CPU time on one thread, and the memory that CSV takes.

Each entrant reads the file and sums its values, and has to give the sum that the file was made
with. mnc's time is that of a whole executable, start included. Maned's is that of loading the
script and answering one request, inside this process. Memory is an executable's peak resident size,
less that of the same program on a file of one row.
"""

import json
import random
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.commands import Failed, build_maned, output_of
from bench.figures import Figure, Figures, ratio
from bench.launcher import Launcher
from bench.measure import Plan, Probe, interleave
from bench.report import cell, table, times

CSV_COLUMNS = 10
QUANTMAX = 1_000_000
MEMORY = "Peak MiB"
PROGRAM = """mnd::quantmax=1000000;
mnd::quantmin=-1000000;
mnd::quantres=2;
{source}
calc::lambda_flow total(x) {{
    x tensor_sum y =
}} return y;
out::y = csv("y.csv");
"""


class Sums(NamedTuple):
    """Of the stored values. They differ because Maned leaves a frame's whole numbers unscaled."""

    mnc: int
    maned: int


def write_table(path: Path, rows: int) -> Sums:
    """A header, then numbers below 1000 with two decimals."""
    rng = np.random.default_rng(1)
    cells = np.array([f"{stored / 100:.2f}" for stored in range(-99_999, 100_000)], object)
    total = 0
    with path.open("w") as file:
        print(",".join(f"c{column}" for column in range(CSV_COLUMNS)), file=file)
        for done in range(0, rows, 100_000):
            drawn = rng.integers(len(cells), size=(min(100_000, rows - done), CSV_COLUMNS))
            file.writelines(",".join(row) + "\n" for row in cells[drawn].tolist())
            total += int((drawn - 99_999).sum())
    return Sums(total, total)


def write_documents(path: Path, rows: int) -> Sums:
    draw = random.Random(1).randrange
    names: dict[str, int] = {}
    kinds: dict[str, int] = {}
    total = whole = 0
    with path.open("w") as file:
        for row in range(rows):
            name, kind, is_ok = f"user{draw(1000)}", ("oak", "elm", "ash")[draw(3)], draw(2) == 1
            price, x, y = draw(10_000), draw(-5000, 5000), draw(-5000, 5000)
            count, *sizes = (draw(1000) for _ in range(4))
            document = {
                "id": row,
                "name": name,
                "kind": kind,
                "ok": is_ok,
                "price": price / 100,
                "count": count,
                "place": {"x": x / 100, "y": y / 100},
                "sizes": sizes,
            }
            print(json.dumps(document), file=file)
            total += names.setdefault(name, len(names) + 1) + kinds.setdefault(kind, len(kinds) + 1)
            total += price + x + y
            whole += min(row, QUANTMAX) + is_ok + count + sum(sizes)
    return Sums(total + 100 * whole, total + whole)


class Format(NamedTuple):
    rows: int
    source: str
    write: Callable[[Path, int], Sums]

    def build(self, plan: Plan, name: str, rows: int) -> tuple[str, Sums]:
        """An executable that loads so many rows, and the sum that it should give."""
        path = Path(f"{name}.data").absolute()
        source = PROGRAM.format(source=self.source.format(path=path))
        return build_maned(plan.mnc, source, name), self.write(path, rows)


CSV = Format(1_000_000, 'in::x = csv("{path}");', write_table)
JSONL = Format(200_000, 'frame::t = jsonl("{path}");\nin::x = t.values;', write_documents)
FORMATS = {"CSV, 1,000,000 x 10": CSV, "JSONL, 200,000 x 11": JSONL}


def run_maned(script: str) -> str:
    import manedpy

    manedpy.set_kernel_threads(1)
    loaded = manedpy.maned.load(script, reload=True)
    reply = loaded.request("POST", "/run.json", "application/json", b"{}")
    if reply.status != 200:
        raise Failed(reply.body.decode())
    return str(reply.body.decode())


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def one_pass(run: Callable[[], str], expected: int, figure: Figure) -> float:
    start = cpu_seconds()
    reply = run()
    milliseconds = 1000 * (cpu_seconds() - start)
    (total,) = json.loads(reply)["outputs"]["y"]
    if (round(100 * total) - expected) % 2**32:
        figure.status = "wrong"
    return milliseconds


def measure(plan: Plan) -> Figures:
    figures = Figures()
    probes: list[Probe] = []

    def enter(subject: str, entrant: str, run: Callable[[], str], expected: int) -> None:
        figure = figures.setdefault(subject, {})[entrant] = Figure()
        probes.append((figure, partial(one_pass, run, expected, figure)))

    executables = {}
    for subject, kind in FORMATS.items():
        for entrant, rows in {"mnc": kind.rows, "tenfold": 10 * kind.rows}.items():
            executable, sums = kind.build(plan, f"load{len(probes)}", rows)
            executables[kind, entrant] = executable
            command = [executable, "--json", "--threads=1"]
            enter(subject, entrant, partial(output_of, command), sums.mnc)
            if entrant == "mnc" and "maned" in plan.rivals:
                enter(subject, "maned", partial(run_maned, f"{executable}.mnd"), sums.maned)

    launcher = Launcher()

    def peak_mib(executable: str) -> float:
        return launcher.launch(executable).peak_mib

    peaks = {"loaded": executables[CSV, "mnc"], "idle": CSV.build(plan, "idle", 1)[0]}
    figures[MEMORY] = {state: Figure() for state in peaks}
    probes += [(figures[MEMORY][state], partial(peak_mib, path)) for state, path in peaks.items()]
    interleave(probes, plan.passes)
    return figures


def report(figures: Figures) -> list[str]:
    rows = []
    for subject in FORMATS:
        row, own = figures[subject], figures.value(subject, "mnc")
        ratios = (
            times(ratio(figures.value(subject, other), own)) for other in ("maned", "tenfold")
        )
        rows.append([subject, cell(row["mnc"]), cell(row.get("maned")), *ratios])
    heading = ["CPU ms", "mnc", "maned", "Speed-up", "mnc's time for ten times the rows"]
    blocks = ["## Loading", table(heading, rows)]
    loaded, idle = (figures.value(MEMORY, state) for state in ("loaded", "idle"))
    if loaded and idle:
        tensor = CSV.rows * CSV_COLUMNS * 4 / 2**20
        blocks.append(
            f"The CSV load peaks {loaded - idle:.1f} MiB above an idle run, "
            f"which is {times((loaded - idle) / tensor)} its tensor."
        )
    return blocks
