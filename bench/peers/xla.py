"""XLA, compiled through JAX and called with its inputs already on the device."""

from typing import Any

import numpy as np

from bench import reference
from bench.peers.runner import Runner, Task
from bench.reference import Array
from bench.workload import Workload


def lower(dtype: type, workload: Workload) -> tuple[Any, list[Array]]:
    """The workload as StableHLO with its weights as constants, and the inputs to call it with."""
    import jax

    def matmul(left: Any, right: Any) -> Any:
        return jax.lax.dot(left.astype(dtype), right.astype(dtype), preferred_element_type=np.int32)

    def conv2d(image: Any, kernel: Any, stride: int, padding: int) -> Any:
        operands = image[None].astype(dtype), kernel.astype(dtype)
        return jax.lax.conv_general_dilated(
            *operands, [stride] * 2, [(padding, padding)] * 2, preferred_element_type=np.int32
        )[0]

    operations = reference.OPERATIONS | {
        "add": jax.numpy.add,
        "sub": jax.numpy.subtract,
        "mul": jax.numpy.multiply,
        "div": jax.lax.div,
        "relu": jax.nn.relu,
        "matmul": matmul,
        "conv2d": conv2d,
    }
    inputs, weights = workload.stored_as(dtype)

    def main(*arguments: Any) -> Any:
        return workload.evaluate(operations, dict(zip(inputs, arguments, strict=True)) | weights)

    return jax.jit(main).lower(*inputs.values()), list(inputs.values())


def prepare(dtype: type, task: Task) -> Runner:
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    lowered, inputs = lower(dtype, task.workload)
    compiled = lowered.compile()
    arguments = jax.device_put(inputs)

    def run() -> Any:
        return compiled(*arguments).block_until_ready()

    return Runner(run, np.array_equal(run(), task.workload.expected))
