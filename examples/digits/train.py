"""Trains the perceptron of digits.mnd, and writes it beside this script: quantised as CSV
files, and in floating point as digits.onnx.

The data are scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (1998), from the UCI Machine Learning Repository. Needs scikit-learn and onnx.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

Array = NDArray[Any]

PIXEL_MAX = 16
WEIGHT_MAX = 127
# These three repeat figures in digits.mnd.
HIDDEN_DIVISOR = 64
HIDDEN_MAX = 127
BIAS_MAX = 32767


def quantise(weights: Array, bias: Array, input_scale: float) -> tuple[Array, Array, float]:
    """A layer's integer weights and bias, and how many stored units make 1.0 in its output."""
    weight_scale = WEIGHT_MAX / float(np.abs(weights).max())
    output_scale = input_scale * weight_scale
    stored_bias = np.rint(bias[np.newaxis] * output_scale).clip(-BIAS_MAX, BIAS_MAX)
    return np.rint(weights * weight_scale).astype(int), stored_bias.astype(int), output_scale


def as_onnx(model: MLPClassifier) -> bytes:
    (w1, w2), (b1, b2) = model.coefs_, model.intercepts_
    tensors = {"w1": w1 / PIXEL_MAX, "b1": b1, "w2": w2, "b2": b2}
    nodes = [
        helper.make_node("Gemm", ["pixels", "w1", "b1"], ["sums"], "hidden"),
        helper.make_node("Relu", ["sums"], ["active"]),
        helper.make_node("Gemm", ["active", "w2", "b2"], ["logits"], "output"),
        helper.make_node("ArgMax", ["logits"], ["digit"], axis=1, keepdims=0),
    ]
    graph = helper.make_graph(
        nodes,
        "digits",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["images", 64])],
        [helper.make_tensor_value_info("digit", TensorProto.INT64, ["images"])],
        [numpy_helper.from_array(it.astype(np.float32), name) for name, it in tensors.items()],
    )
    opsets = [helper.make_opsetid("", 20)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images.astype(int), labels, test_size=0.3, random_state=0, stratify=labels
    )
    model = MLPClassifier(hidden_layer_sizes=(32,), alpha=0.01, max_iter=2000, random_state=0)
    model.fit(train_images / PIXEL_MAX, train_labels)
    Path(__file__).with_name("digits.onnx").write_bytes(as_onnx(model))

    w1, b1, hidden_scale = quantise(model.coefs_[0], model.intercepts_[0], PIXEL_MAX)
    w2, b2, _ = quantise(model.coefs_[1], model.intercepts_[1], hidden_scale / HIDDEN_DIVISOR)
    tables = {"w1": w1, "b1": b1, "w2": w2, "b2": b2}
    tables |= {"test_images": test_images, "test_labels": test_labels}
    for name, table in tables.items():
        np.savetxt(Path(__file__).with_name(f"{name}.csv"), table, fmt="%d", delimiter=",")

    hidden = ((test_images @ w1 + b1) // HIDDEN_DIVISOR).clip(0, HIDDEN_MAX)
    predictions = {
        "floating point": model.predict(test_images / PIXEL_MAX),
        "integers": (hidden @ w2 + b2).argmax(axis=1),
    }
    for arithmetic, digits in predictions.items():
        print(f"{arithmetic}: {(digits == test_labels).sum()} of {len(test_labels)} right")


if __name__ == "__main__":
    main()
