"""Writes gguf files with the `gguf` package.

As a program, it writes the two that the tests of mnc-weights read into the folder that it is given.
"""

import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

# Where a block of each type holds its F16 factors.
FACTOR_OFFSETS = {
    "Q4_0": [0],
    "Q4_1": [0, 2],
    "Q5_0": [0],
    "Q5_1": [0, 2],
    "Q8_0": [0],
    "Q2_K": [80, 82],
    "Q3_K": [108],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
    "Q8_K": [],
    "IQ4_NL": [0],
    "IQ4_XS": [0],
    "TQ1_0": [52],
    "TQ2_0": [64],
    "MXFP4": [],
}


def random_blocks(rows: int, blocks_a_row: int) -> dict[str, NDArray[np.uint8]]:
    """Random bytes of every type, whose factors are of the size that trained weights have."""
    rng = np.random.default_rng(1)
    tensors = {}
    for name, offsets in FACTOR_OFFSETS.items():
        _, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
        blocks = rng.integers(0, 256, (rows * blocks_a_row, size), np.uint8)
        for offset in offsets:
            factors = rng.uniform(-0.02, 0.02, (len(blocks), 1)).astype(np.float16)
            blocks[:, offset : offset + 2] = factors.view(np.uint8)
        if name == "Q8_K":
            blocks[:, :4] = rng.uniform(0.01, 0.02, (len(blocks), 1)).astype("<f4").view(np.uint8)
        if name == "MXFP4":
            blocks[:, 0] = rng.integers(115, 127, len(blocks))
        tensors[name] = blocks.reshape(rows, -1)
    return tensors


def dequantize(name: str, rows: NDArray[np.uint8]) -> NDArray[np.float32]:
    if name != "Q8_K":
        return np.asarray(gguf.dequantize(rows, gguf.GGMLQuantizationType[name]), np.float32)
    # The package knows only the size of this type: an F32 factor, 256 signed bytes and 16 sums.
    blocks = rows.view([("factor", "<f4", 1), ("integers", "i1", 256), ("sums", "<i2", 16)])
    return np.asarray(blocks["factor"] * blocks["integers"], np.float32).reshape(len(rows), -1)


def expanded(tensors: dict[str, NDArray[np.uint8]]) -> dict[str, NDArray[np.float32]]:
    return {name: dequantize(name, rows) for name, rows in tensors.items()}


def save(path: Path, tensors: dict[str, NDArray[Any]]) -> None:
    """A tensor of bytes is named after its gguf type."""
    writer = gguf.GGUFWriter(path, "test")
    writer.add_array("words", ["one", "two"])
    writer.add_array("scores", [0.5, 1.5])
    for name, values in tensors.items():
        kind = gguf.GGMLQuantizationType[name] if values.dtype == np.uint8 else None
        writer.add_tensor(name, values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    golden = random_blocks(2, 1)
    save(Path(sys.argv[1], "blocks.gguf"), golden)
    save(Path(sys.argv[1], "expanded.gguf"), expanded(golden))
