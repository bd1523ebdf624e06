"""A compiled server under wrk on loopback: a small flow against `/health`, and its memory.

wrk has one thread and shares the machine with the server, which has its default flags. The two
routes take turns. Memory is the resident size after a second of requests, and then twice more,
each time after at least 200,000 requests. A socket error or a status other than 200 fails a figure.
"""

import contextlib
import json
import re
import subprocess
from collections.abc import Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from bench import programs
from bench.commands import Failed, build_maned, output_of
from bench.figures import Figure, Figures
from bench.measure import Plan, Probe, failure_noted_in, interleave
from bench.report import cell, ratio_table, table

REQUEST = '{"x": [[3, 1], [2, 4]]}'
OUTPUTS = {"y": [[23, 0], [39, 0]]}
ROUTES = {"/run.json": ["--script=post.lua"], "/health": []}
CONNECTIONS = [1, 16, 64]
SECONDS_A_PASS = 3
MEMORY = "Resident MiB"
STRETCHES = {"after a second": 1, "200,000 requests later": 200_000, "and 200,000 more": 200_000}


class Server(NamedTuple):
    address: str
    pid: int


class Load(NamedTuple):
    requests: int
    rate: float


@contextlib.contextmanager
def serving(executable: str) -> Iterator[Server]:
    with subprocess.Popen([executable, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            line = next((line for line in process.stdout if line.startswith("listening")), None)
            if line is None:
                raise Failed("the server did not start")
            yield Server(line.strip().rpartition("/")[2], process.pid)
        finally:
            process.terminate()


def is_right(server: Server) -> bool:
    with contextlib.closing(HTTPConnection(server.address)) as connection:
        connection.request("POST", "/run.json", REQUEST)
        return bool(json.load(connection.getresponse())["outputs"] == OUTPUTS)


def load(server: Server, route: str, connections: int, seconds: int) -> Load:
    flags = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s"]
    text = output_of(["wrk", *flags, *ROUTES[route], f"http://{server.address}{route}"])
    if fault := re.search(r"(Socket errors|Non-2xx).*", text):
        raise Failed(fault[0])
    [(requests, rate)] = re.findall(r"(\d+) requests in.*Requests/sec: *([\d.]+)", text, re.DOTALL)
    return Load(int(requests), float(rate))


def rate(server: Server, route: str, connections: int) -> float:
    return load(server, route, connections, SECONDS_A_PASS).rate


def resident_mib(server: Server, requests: int) -> float:
    """The server's size once it has answered at least this many more requests."""
    while requests > 0:
        requests -= load(server, "/run.json", max(CONNECTIONS), 1).requests
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def measure(plan: Plan) -> Figures:
    source = programs.small() + 'out::y = csv("y.csv");\n'
    Path("post.lua").write_text(f"wrk.method = 'POST'\nwrk.body = '{REQUEST}'\n")
    figures = Figures({MEMORY: {label: Figure() for label in STRETCHES}})
    with serving(build_maned(plan.mnc, source, "server", "--serve")) as server:
        for figure, requests in zip(figures[MEMORY].values(), STRETCHES.values(), strict=True):
            with failure_noted_in(figure):
                figure.passes.append(resident_mib(server, requests))
        probes: list[Probe] = []
        for connections in CONNECTIONS:
            row = figures[f"{connections} connection(s)"] = {route: Figure() for route in ROUTES}
            row["/run.json"].status = "right" if is_right(server) else "wrong"
            probes += [(row[route], partial(rate, server, route, connections)) for route in ROUTES]
        interleave(probes, plan.passes)
    return figures


def report(figures: Figures) -> list[str]:
    return [
        "## Serving",
        ratio_table(figures, "Requests a second", *ROUTES),
        table(["", *STRETCHES], [[MEMORY, *map(cell, figures[MEMORY].values())]]),
    ]
