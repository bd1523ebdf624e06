"""Reads the programs in workloads/, each of which is the one definition of its workload.

A program's header comment gives shapes and value ranges, from which uniform seeded data are drawn.
An `input` arrives at run time. A `weight` is a constant that a peer may pack ahead of time. The
flow is straight-line code that returns `y`, and is translated for each peer op by op.
"""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import reference
from bench.reference import Array, Operations

FOLDER = Path(__file__).resolve().parent / "workloads"
# Every peer runs these. The products in mnc_only/ would take the slower peers too long.
COMPARED = sorted(path.stem for path in FOLDER.glob("*.mnd"))
PATHS = {path.stem: path for path in sorted(FOLDER.rglob("*.mnd"))}

HEADER = re.compile(r"(?m)^# (input|weight) (\w+): (\d+)x(\d+) in \[(-?\d+), (-?\d+)\]$")
UNARY = {"relu", "reshape", "tensor_sum", "tensor_max"}
MANED_ONLY = {"softmax", "layernorm"}

Tensors = dict[str, Array]


class Unsupported(Exception):
    """The peer has no way to express the workload."""


@dataclass(frozen=True)
class Operand:
    name: str
    is_weight: bool
    rows: int
    columns: int
    low: int
    high: int


class Workload:
    def __init__(self, name: str) -> None:
        self.name = name
        self.path = PATHS[name]
        self.source = self.path.read_text()
        self.body = self.source.partition(") {\n")[2].partition("} return")[0]
        self.tokens: list[str] = re.findall(r"\{.*?\}|\w+ =|\S+", self.body)
        self.is_maned_only = not MANED_ONLY.isdisjoint(self.tokens)
        self.scale: int = 10 ** int(re.findall(r"quantres=(\d)", self.source)[0])
        self.operands = [
            Operand(key, kind == "weight", *map(int, numbers))
            for kind, key, *numbers in HEADER.findall(self.source)
        ]

    @cached_property
    def data(self) -> Tensors:
        """Every operand, in real units."""
        draw = np.random.default_rng(0).integers
        return {
            each.name: draw(each.low, each.high, (each.rows, each.columns), np.int32, endpoint=True)
            for each in self.operands
        }

    @property
    def inputs(self) -> Tensors:
        return {each.name: self.data[each.name] for each in self.operands if not each.is_weight}

    @property
    def weights(self) -> Tensors:
        return {each.name: self.data[each.name] for each in self.operands if each.is_weight}

    @cached_property
    def expected(self) -> Array:
        return np.asarray(self.evaluate(reference.OPERATIONS, self.data))

    def evaluate(self, operations: Operations, values: dict[str, Any]) -> Any:
        """Runs the postfix body with one peer's operations."""
        if self.is_maned_only:
            raise Unsupported("the op has a definition of Maned's own")
        values = dict(values)
        stack: list[Any] = []
        options: dict[str, int] = {}
        for token in self.tokens:
            if token in operations:
                arity = 1 if token in UNARY else 2
                stack[-arity:] = [operations[token](*stack[-arity:], **options)]
                options = {}
            elif token.startswith("{"):
                options = {key: int(value) for key, value in re.findall(r"(\w+): (\d+)", token)}
            elif token.endswith("="):
                values[token.split()[0]] = stack.pop()
            else:
                stack.append(np.int32(token) if token.isdigit() else values[token])
        return values["y"]

    def stored_as(self, dtype: type) -> tuple[Tensors, Tensors]:
        """Inputs and weights, narrowed wherever they fit, provided every product's operands fit.

        This flatters a narrow peer: the narrowing is untimed, and rests on the data, not on proof.
        """
        if dtype is np.int32:
            return self.inputs, self.weights

        def fits(values: Array) -> bool:
            return bool((values.astype(dtype) == values).all())

        def checked(name: str, left: Array, right: Array, **options: int) -> Any:
            if not (fits(left) and fits(right)):
                raise Unsupported(f"operands exceed {dtype.__name__}")
            return reference.OPERATIONS[name](left, right, **options)

        def narrow(group: Tensors) -> Tensors:
            return {key: each.astype(dtype) if fits(each) else each for key, each in group.items()}

        products: Operations = {
            name: partial(checked, name) for name in ("matmul", "conv2d") if name in self.tokens
        }
        if not products:
            raise Unsupported("no product to narrow")
        self.evaluate(reference.OPERATIONS | products, self.data)
        return narrow(self.inputs), narrow(self.weights)


def write_csv_files(tensors: Tensors) -> None:
    """Writes the files that a workload's `in::` lines name, in the working folder."""
    for name, values in tensors.items():
        np.savetxt(f"{name}.csv", values, fmt="%d", delimiter=",")
