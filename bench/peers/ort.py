"""ONNX Runtime. With int8 a left operand is uint8 around 128, which is the fast form on x86-64.

That form can saturate on a CPU without VNNI, and its answer is then reported as wrong.
"""

from functools import partial
from typing import Any

import numpy as np

from bench.peers.runner import Runner, Task
from bench.reference import Operations
from bench.workload import Tensors, Unsupported, Workload


def translate(dtype: type, workload: Workload, inputs: Tensors, weights: Tensors) -> Any:
    """The workload as an ONNX model."""
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants = [numpy_helper.from_array(values, key) for key, values in weights.items()]
    unsigned = {key for key, values in inputs.items() if values.dtype == np.uint8}

    def name_of(operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant{len(constants)}"
        constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def node(kind: str, *operands: Any, **attributes: Any) -> str:
        name = f"value{len(nodes)}"
        nodes.append(helper.make_node(kind, list(map(name_of, operands)), [name], **attributes))
        if kind in ("Reshape", "Unsqueeze") and operands[0] in unsigned:
            unsigned.add(name)
        return name

    def product(kind: str, left: str, right: str, **attributes: Any) -> str:
        if left not in unsigned:
            left = node("Cast", node("Add", left, np.int32(128)), to=TensorProto.UINT8)
        return node(kind, left, right, np.uint8(128), **attributes)

    def conv2d(image: str, kernel: str, stride: int, padding: int) -> str:
        if dtype is not np.int8:
            raise Unsupported("ONNX has no int32 convolution")
        batch = node("Unsqueeze", image, [0])
        result = product("ConvInteger", batch, kernel, strides=[stride] * 2, pads=[padding] * 4)
        return node("Squeeze", result, [0])

    operations: Operations = {
        **{name: partial(node, name.title()) for name in ("add", "sub", "mul", "div", "relu")},
        "matmul": partial(node, "MatMul"),
        "conv2d": conv2d,
        "reshape": lambda a, **dimensions: node("Reshape", a, list(dimensions.values())),
        "tensor_sum": partial(node, "ReduceSum", keepdims=0),
        "tensor_max": partial(node, "ReduceMax", keepdims=0),
    }
    if dtype is np.int8:
        operations["matmul"] = partial(product, "MatMulInteger")
    result = workload.evaluate(operations, {key: key for key in inputs | weights})
    ports = [
        helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
        for key, each in inputs.items()
    ]
    output = helper.make_tensor_value_info(result, TensorProto.INT32, None)
    graph = helper.make_graph(nodes, workload.name, ports, [output], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def prepare(dtype: type, task: Task) -> Runner:
    import onnxruntime

    inputs, weights = task.workload.stored_as(dtype)
    if dtype is np.int8:
        first = next(iter(inputs))
        inputs[first] = inputs[first].view(np.uint8) ^ 128
    model = translate(dtype, task.workload, inputs, weights).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = task.threads
    engine = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    run = partial(engine.run, None, inputs)
    return Runner(run, np.array_equal(run()[0], task.workload.expected))
