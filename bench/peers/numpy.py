"""NumPy, one op at a time. It is also the reference, so its answer is right by definition."""

from functools import partial

from bench import reference
from bench.peers.runner import Runner, Task


def prepare(task: Task) -> Runner:
    run = partial(task.workload.evaluate, reference.OPERATIONS, task.workload.data)
    run()
    return Runner(run, is_right=True)
