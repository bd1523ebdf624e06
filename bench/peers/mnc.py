"""mnc, through the C interface of a compiled library.

With hints it is told what the other compilers are told: the CPU, shapes, value ranges and which
operands are constant. Its inputs are always int32, so any narrowing is inside its time. Its whole
answer is checked: against NumPy, against mnc's interpreter for the ops that NumPy lacks, or by
Freivalds' test for the products that only mnc runs.
"""

import json
from functools import partial

import numpy as np

from bench import reference
from bench.commands import output_of
from bench.library import BoundFlow
from bench.peers.runner import Runner, Task
from bench.reference import Array
from bench.workload import COMPARED, Workload, write_csv_files


def hints(workload: Workload) -> list[str]:
    flags = ["--cpu=native"]
    for operand in workload.operands:
        if operand.is_weight:
            flags.append(f"--freeze={operand.name}")
        else:
            low, high = operand.low * workload.scale, operand.high * workload.scale
            flags.append(f"--shape={operand.name}={operand.rows}x{operand.columns}")
            flags.append(f"--range={operand.name}={low}..{high}")
    return flags


def is_right(task: Task, answer: Array) -> bool:
    workload = task.workload
    if workload.name not in COMPARED:
        return reference.is_product(answer, *workload.inputs.values())
    if not workload.is_maned_only:
        return np.array_equal(answer, np.atleast_1d(workload.expected))
    write_csv_files(workload.inputs)
    reply = output_of([task.mnc, "run", str(workload.path), "--target=interp", "--json"])
    real_numbers = np.array(json.loads(reply)["outputs"]["y"])
    return np.array_equal(answer, np.rint(real_numbers * workload.scale))


def prepare(task: Task, is_hinted: bool) -> Runner:
    workload = task.workload
    write_csv_files(workload.weights)
    build = [task.mnc, "build", str(workload.path), "--emit=lib"]
    build += hints(workload) if is_hinted else []
    output_of([*build, "-o", "loaded.so"])

    arguments = workload.inputs if is_hinted else workload.data
    stored = [values * workload.scale for values in arguments.values()]
    flow = BoundFlow("loaded.so", workload.name, stored, task.threads)
    # The second call is the one checked because, like the timed ones, it reuses the arena.
    flow.run()
    return Runner(
        flow.run,
        is_right(task, flow.answer()),
        compile=partial(output_of, [*build, "-o", "timed.so"]),
        close=flow.close,
    )
