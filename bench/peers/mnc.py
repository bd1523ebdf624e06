"""mnc, through the C interface of a compiled library.

With hints it is told what the other compilers are told: the CPU, shapes, value ranges and which
operands are constant. Its inputs are always int32, so any narrowing is inside its time. Its whole
answer is checked: against NumPy, against mnc's interpreter for the ops that NumPy lacks, or by
Freivalds' test for the products that only mnc runs.
"""

import ctypes
import json
from functools import partial
from pathlib import Path

import numpy as np

from bench import reference
from bench.commands import Failed, output_of
from bench.peers.runner import Runner, Task
from bench.reference import Array
from bench.workload import COMPARED, Workload, write_csv_files


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.POINTER(ctypes.c_int32)),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int64),
    )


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

    library = ctypes.CDLL(str(Path("loaded.so").absolute()))
    library.mnc_context_new.restype = ctypes.c_void_p
    library.mnc_context_error.restype = ctypes.c_char_p
    context = ctypes.c_void_p(library.mnc_context_new(task.threads))
    arguments = workload.inputs if is_hinted else workload.data
    stored = [values * workload.scale for values in arguments.values()]
    inputs = (Tensor * len(stored))()
    for tensor, values in zip(inputs, stored, strict=True):
        tensor.data = values.ctypes.data_as(ctypes.POINTER(ctypes.c_int32))
        tensor.shape, tensor.rank = (ctypes.c_int64 * values.ndim)(*values.shape), values.ndim
    outputs = (Tensor * 1)()
    call = partial(library[f"mnc_flow_{workload.name}"], context, inputs, outputs)

    def run() -> list[Array]:
        if call():
            raise Failed(library.mnc_context_error(context).decode())
        # Naming the arrays keeps alive the memory that `inputs` points into.
        return stored

    # The second call is the one checked because, like the timed ones, it reuses the arena.
    run()
    run()
    answer = np.ctypeslib.as_array(outputs[0].data, outputs[0].shape[: outputs[0].rank] or [1])
    return Runner(
        run,
        is_right(task, answer),
        compile=partial(output_of, [*build, "-o", "timed.so"]),
        close=partial(library.mnc_context_free, context),
    )
