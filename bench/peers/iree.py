"""IREE, compiling JAX's StableHLO for this CPU at O3 with data tiling."""

from functools import cache, partial
from typing import Any

import numpy as np

from bench.peers import xla
from bench.peers.runner import Runner, Task

FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
]


@cache
def open_device(threads: int) -> Any:
    """One device for the whole process: it has to outlive every buffer it allocates."""
    from iree import runtime

    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    driver = runtime.get_driver("local-sync" if threads == 1 else "local-task")
    return driver.create_default_device(allocators=["caching"])


def prepare(dtype: type, task: Task) -> Runner:
    from iree import compiler, runtime

    lowered, inputs = xla.lower(dtype, task.workload)
    build = partial(
        compiler.compile_str, lowered.as_text(), input_type="stablehlo", extra_args=FLAGS
    )
    device = open_device(task.threads)
    instance = runtime.VmInstance()
    module = runtime.VmModule.copy_buffer(instance, build())
    context = runtime.VmContext(instance, [runtime.create_hal_module(instance, device), module])
    function = module.lookup_function("main")
    arguments = runtime.VmVariantList(len(inputs))
    for values in inputs:
        arguments.push_ref(runtime.asdevicearray(device, values)._buffer_view)

    def run() -> Any:
        results = runtime.VmVariantList(1)
        context.invoke(function, arguments, results)
        return results

    view = run().get_as_object(0, runtime.HalBufferView)
    answer = runtime.DeviceArray(device, view).to_host().copy()
    return Runner(run, np.array_equal(answer, task.workload.expected), compile=build)
