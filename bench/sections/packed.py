"""`packed_matmul` at 8 bits beside the plain 8-bit product, in CPU time on one thread.

Both are compiled with their weight frozen and the shape and range of `x` given. The packed weight
comes from `tensor::pack`, with exponents that differ from block to block. NumPy checks both.
"""

import json
import struct
from pathlib import Path

import numpy as np

from bench.calls import compiled, timer
from bench.commands import Failed
from bench.figures import Figure, Figures
from bench.measure import Plan, Probe, failure_noted_in, interleave
from bench.report import ratio_table

SIDE, BLOCK = 1024, 64
HEADER = "mnd::quantmax=127; mnd::quantmin=-127; mnd::quantres=0;\n"
ITEMS = {
    "matmul": 'in::w = safetensors("w.safetensors", "plain");',
    "packed_matmul": 'tensor::pack("w.safetensors", "p.safetensors", bits=8, transpose=1);\n'
    'in::w = packed("p.safetensors", "scaled");',
}


def save(tensors: dict[str, bytes]) -> None:
    """Writes square matrices of binary64 as safetensors."""
    size = 8 * SIDE * SIDE
    entries = {
        name: {"dtype": "F64", "shape": [SIDE, SIDE], "data_offsets": [at * size, (at + 1) * size]}
        for at, name in enumerate(tensors)
    }
    header = json.dumps(entries).encode()
    content = struct.pack("<Q", len(header)) + header + b"".join(tensors.values())
    Path("w.safetensors").write_bytes(content)


def measure(plan: Plan) -> Figures:
    random, figures = np.random.default_rng(0), Figures()
    mantissas = random.integers(-127, 128, (SIDE // BLOCK, BLOCK, SIDE)).astype(np.float64)
    units = 10.0 ** random.integers(1, 5, (SIDE // BLOCK, 1, SIDE))
    save({"plain": mantissas.tobytes(), "scaled": (mantissas / units).tobytes()})
    for rows in (256, 1):
        x = random.integers(-127, 128, (rows, SIDE), np.int32)
        blocks = x.reshape(rows, -1, BLOCK).swapaxes(0, 1) @ mantissas
        answers = {"matmul": blocks.sum(0), "packed_matmul": np.rint(blocks / units).sum(0)}
        hints = ["--freeze=w", f"--shape=x={rows}x{SIDE}", "--range=x=-127..127"]
        row = figures[f"{rows}x{SIDE}x{SIDE}"] = {op: Figure() for op in ITEMS}
        probes: list[Probe] = []
        for op, items in ITEMS.items():
            flow = f"\ncalc::lambda_flow layer(x, w) {{ x w {op} y = }} return y;\n"
            with failure_noted_in(row[op]):
                call = compiled(plan, HEADER + items + flow, "layer", [x], *hints).answer
                if not np.array_equal(call(), answers[op]):
                    raise Failed("its answer is not NumPy's")
                probes.append((row[op], timer(call)))
        interleave(probes, plan.passes)
    return figures


def report(figures: Figures) -> list[str]:
    return ["## Packed weights", ratio_table(figures, "CPU ms", "packed_matmul", "matmul")]
