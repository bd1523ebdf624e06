"""Maned's own engine, as a black box behind its public Python API.

The data are CSV defaults loaded once, and `tensor_sum` is appended so that the reply is one
number: no tensor is parsed or printed. The sum stays in the time, and the time of a flow that takes
the same inputs and does nothing is subtracted. So a caller waits longer than the figure says, and
the figures of the cheapest workloads are imprecise. Only the sum is checked, and nothing is checked
for the ops that this engine itself defines.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.commands import Failed
from bench.peers.runner import Runner, Task
from bench.workload import write_csv_files


def prepare(task: Task) -> Runner:
    import manedpy

    workload = task.workload
    manedpy.set_kernel_threads(task.threads)
    write_csv_files(workload.data)

    def load(name: str, body: str) -> Callable[[], Any]:
        path = Path(f"{name}.mnd").absolute()
        path.write_text(workload.source.replace(workload.body, body))
        script = manedpy.maned.load(str(path), reload=True)
        return partial(script.request, "POST", "/run.json", "application/json", b"{}")

    run = load("timed", workload.body.replace(" y =", " tensor_sum y ="))
    reply = run()
    if reply.status != 200:
        raise Failed(reply.body.decode())
    total = json.loads(reply.body)["outputs"]["y"]
    is_right = workload.is_maned_only or total == [int(workload.expected.sum(dtype=np.int32))]
    return Runner(run, is_right, overhead=load("idle", "    1 1 add y =\n"))
