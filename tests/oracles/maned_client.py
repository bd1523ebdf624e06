"""Maned 0.4.1, through its public Python API, as the client of `mnc worker` on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from manedpy import maned

VECTORS = Path(__file__).resolve().parent.parent / "bark" / "vectors.toml"
# Small values travel as one byte each, and a job of 65,536 bytes or more goes asynchronously.
LARGE_INPUT = [index % 101 - 50 for index in range(70_000)]
LARGE_PROGRAM = """mnd::quantmax=1000;
mnd::quantmin=-1000;
mnd::quantres=0;
in::a = csv();
device::w { host = "127.0.0.1"; port = 4780; user = "test"; pass = env("BARK_PASS"); }
calc::lambda_flow f(a) @device(w) {
    a a mul r =
} return r;
out::r = csv("r.csv");
"""


def outputs(program: str, port: str, inputs: dict[str, list[int]]) -> object:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "p.mnd")
        path.write_text(program.replace("4780", port))
        # With a fallback, the check could pass without the worker.
        script = maned.load(str(path), reload=True, no_vm_fallback=True)
        reply = script.request("POST", "/run.json", "application/json", json.dumps(inputs).encode())
    return json.loads(reply.body)["outputs"] if reply.status == 200 else reply.body


def main(mnc: str) -> int:
    os.environ["BARK_PASS"] = "pw"
    cases: list[tuple[str, str, dict[str, list[int]], object]] = [
        (vector["name"], vector["program"], {}, json.loads(vector["result"])["outputs"])
        for vector in tomllib.loads(VECTORS.read_text())["vector"]
    ]
    squares = {"r": [value * value for value in LARGE_INPUT]}
    cases.append(("asynchronous", LARGE_PROGRAM, {"a": LARGE_INPUT}, squares))

    flags = ["--port=0", "--no-discovery", "--user=test", "--pass=env:BARK_PASS"]
    pipe = subprocess.PIPE
    with subprocess.Popen([mnc, "worker", *flags], stdout=pipe, stderr=pipe, text=True) as worker:
        assert worker.stdout and worker.stderr
        try:
            port = worker.stdout.readline().strip().rpartition(":")[2]
            wrong = [
                name
                for name, program, inputs, expected in cases
                if outputs(program, port, inputs) != expected
            ]
        finally:
            worker.terminate()
        jobs = len(worker.stderr.readlines())
    print(f"{len(cases) - len(wrong)} of {len(cases)} right, in {jobs} jobs", *wrong, sep="\n")
    return 1 if wrong or jobs != len(cases) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
