"""How soon an editor has the diagnostics of an imported MiniLM, beside `mnc lint` on the same file.

Both are wall times. `mnc lint` is a whole process. The server is running already, and is timed from
sending a changed text until its diagnostics have arrived. The last row starts a server too.
"""

import json
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from bench.commands import Failed, output_of
from bench.figures import Figure, Figures
from bench.measure import Plan, interleave, milliseconds_of
from bench.models import published
from bench.models.program import Program
from bench.report import ratio_table

ROUNDS = 50


class Server:
    def __init__(self, mnc: str, path: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([mnc, "lsp"], stdin=pipe, stdout=pipe)
        self.document = {"uri": path.as_uri(), "languageId": "maned", "version": 0}
        self.text = path.read_text()
        self.exchange({"id": 1, "method": "initialize", "params": {"capabilities": {}}})
        self.diagnose("didOpen", {"textDocument": self.document | {"text": self.text}})

    def exchange(self, message: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()
        length = self.process.stdout.readline().removeprefix(b"Content-Length:")
        if not self.process.stdout.readline():
            raise Failed("the server has ended")
        return json.loads(self.process.stdout.read(int(length)))

    def diagnose(self, method: str, params: dict[str, Any]) -> None:
        reply = self.exchange({"method": f"textDocument/{method}", "params": params})
        if reply["params"]["diagnostics"]:
            raise Failed(f"the server finds {reply['params']['diagnostics'][0]}")

    def change(self) -> None:
        self.text += "\n"
        changes = [{"text": self.text}]
        self.diagnose("didChange", {"textDocument": self.document, "contentChanges": changes})

    def close(self) -> None:
        self.exchange({"id": 2, "method": "shutdown"})
        self.process.communicate()


def measure(plan: Plan) -> Figures:
    path = Program.imported(plan, "minilm", published.minilm_folder()).path
    server, started = Server(plan.mnc, path), list[Server]()

    def start() -> float:
        time = milliseconds_of(lambda: started.append(Server(plan.mnc, path)))
        started.pop().close()
        return time

    timings: dict[str, Callable[[], float]] = {
        "lint": partial(milliseconds_of, partial(output_of, [plan.mnc, "lint", str(path)])),
        "change": partial(milliseconds_of, server.change),
        "start": start,
    }

    def typical(name: str) -> float:
        return median(timings[name]() for _ in range(ROUNDS))

    found = {name: Figure() for name in timings}
    interleave([(found[name], partial(typical, name)) for name in timings], plan.passes)
    server.close()
    return Figures(
        {
            "after a change": {"mnc lsp": found["change"], "mnc lint": found["lint"]},
            "start and open": {"mnc lsp": found["start"], "mnc lint": found["lint"]},
        }
    )


def report(figures: Figures) -> list[str]:
    return ["## Diagnostics for MiniLM's source", ratio_table(figures, "ms", "mnc lsp", "mnc lint")]
