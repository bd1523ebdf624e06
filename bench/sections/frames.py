"""Loading JSON Lines of 11 columns into a frame, in CPU time on one thread.

Each entrant reads the file, projects the frame's values and sums them, and has to give the sum that
the documents were made with. mnc's time is that of a whole executable, start included. Maned's is
that of loading the script and answering one request, inside this process.
"""

import json
import random
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.commands import Failed, build_maned, output_of
from bench.figures import Figure, Figures, ratio
from bench.measure import Plan, Probe, interleave
from bench.report import ratio_table, times

ROWS = 200_000
SMALL, LARGE = f"{ROWS:,} rows", f"{10 * ROWS:,} rows"
PROGRAM = """mnd::quantmax=1000000;
mnd::quantmin=-1000000;
mnd::quantres=2;
frame::t = jsonl("{path}");
in::x = t.values;
calc::lambda_flow total(x) {{
    x tensor_sum y =
}} return y;
out::y = csv("y.csv");
"""


def write_documents(path: Path, rows: int) -> int:
    """Returns the sum of the frame's stored values, wrapped to int32."""
    draw = random.Random(1).randrange
    names: dict[str, int] = {}
    kinds: dict[str, int] = {}
    total = 0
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
            total += row + is_ok + price + count + x + y + sum(sizes)
    return (total + 2**31) % 2**32 - 2**31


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
    if [round(100 * value) for value in json.loads(reply)["outputs"]["y"]] != [expected]:
        figure.status = "wrong"
    return milliseconds


def measure(plan: Plan) -> Figures:
    figures = Figures({SMALL: {}, LARGE: {}})
    probes: list[Probe] = []
    for subject, rows in {SMALL: ROWS, LARGE: 10 * ROWS}.items():
        path = Path(f"documents{rows}.jsonl").absolute()
        expected = write_documents(path, rows)
        executable = build_maned(plan.mnc, PROGRAM.format(path=path), f"frame{rows}")
        runs = {"mnc": partial(output_of, [executable, "--json", "--threads=1"])}
        if "maned" in plan.rivals and subject == SMALL:
            runs["maned"] = partial(run_maned, f"{executable}.mnd")
        for entrant, run in runs.items():
            figure = figures[subject][entrant] = Figure()
            probes.append((figure, partial(one_pass, run, expected, figure)))
    interleave(probes, plan.passes)
    return figures


def report(figures: Figures) -> list[str]:
    growth = ratio(figures.value(LARGE, "mnc"), figures.value(SMALL, "mnc"))
    return [
        "## Frames",
        ratio_table(figures, "JSONL, CPU ms", "maned", "mnc"),
        f"Ten times the rows take mnc {times(growth)} the time.",
    ]
