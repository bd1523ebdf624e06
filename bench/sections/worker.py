"""chain_192 through `mnc worker` on loopback, against Maned computing it locally. Wall time.

The client is an executable that sends the flow many times over, each job taking the result of the
one before. The time of an executable that sends it once is subtracted, which leaves the jobs of a
warm client: encoding, HTTP, the products on one thread, and decoding the whole result. With
shapes the compiler makes five products of the twelve, as it does for native code.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from bench import reference
from bench.commands import build_maned, output_of
from bench.figures import Figure, Figures
from bench.measure import Entrant, Plan, Probe, Worker, interleave, milliseconds_of
from bench.report import ratio_table
from bench.workload import Workload, write_csv_files

NAME = "chain_192"
WARM_JOBS = 50
RUNS_A_PASS = 5


@contextlib.contextmanager
def serving(mnc: str) -> Iterator[str]:
    """Gives the address of a worker that reads only ABI v1."""
    os.environ["BARK_PASS"] = "bench"
    flags = ["--port=0", "--no-discovery", "--threads=1", "--abi=1"]
    command = [mnc, "worker", *flags, "--user=bench", "--pass=env:BARK_PASS"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as worker:
        assert worker.stdout
        try:
            yield worker.stdout.readline().decode().split()[-1]
        finally:
            worker.terminate()


def client(
    plan: Plan, workload: Workload, address: str, jobs: int, has_shapes: bool
) -> tuple[list[str], bool]:
    """The command of a client that sends this many jobs, and whether its answer is right."""
    source = workload.source.partition("out::")[0]
    source += f'device::d {{ host = "{address}"; user = bench; pass = env("BARK_PASS"); }}\n'
    names, expected = ["h0", *(f"y{job}" for job in range(jobs))], workload.data["h0"]
    for before, after in pairwise(names):
        source += f"calc::lambda_flow to_{after}({before}, w) @device(d) {{\n"
        source += f"{before} w {NAME} {after} =\n}} return {after};\n"
        expected = workload.evaluate(reference.OPERATIONS, workload.data | {"h0": expected})
    source += f"calc::lambda_flow check({names[-1]}) {{\n{names[-1]} tensor_sum total =\n"
    source += '} return total;\nout::total = csv("total.csv");\n'
    shape = "x".join(map(str, expected.shape))
    hints = [f"--shape={name}={shape}" for name in ["w", *names] if has_shapes]
    executable = build_maned(plan.mnc, source, f"client_{jobs}_{has_shapes}", *hints)
    command = [executable, "--json", "--no-vm-fallback"]
    total = json.loads(output_of(command))["outputs"]["total"]
    return command, total == [int(expected.sum(dtype=np.int32))]


def job_milliseconds(once: list[str], often: list[str]) -> float:
    short, long = (
        min(milliseconds_of(partial(output_of, command)) for _ in range(RUNS_A_PASS))
        for command in (once, often)
    )
    return (long - short) / WARM_JOBS


def measure(plan: Plan) -> Figures:
    if not plan.among([NAME]):
        return Figures()
    workload = Workload(NAME)
    write_csv_files(workload.data)
    maned = Worker(plan, Entrant("maned", 1, "wall"))
    with serving(plan.mnc) as address, contextlib.closing(maned):
        probes: list[Probe] = [maned.prepare(NAME)] if "maned" in plan.rivals else []
        local = probes[0][0] if probes else Figure(status="unsupported")
        figures = Figures()
        for row, has_shapes in [(f"{NAME}, with shapes", True), (f"{NAME}, no hints", False)]:
            once, _ = client(plan, workload, address, 1, has_shapes)
            often, is_right = client(plan, workload, address, 1 + WARM_JOBS, has_shapes)
            routed = Figure(status="right" if is_right else "wrong")
            probes.append((routed, partial(job_milliseconds, once, often)))
            figures[row] = {"Maned, local": local, "mnc, on a worker": routed}
        interleave(probes, plan.passes)
    return figures


def report(figures: Figures) -> list[str]:
    return [
        "## Through a worker",
        ratio_table(figures, "Wall ms", "Maned, local", "mnc, on a worker"),
    ]
