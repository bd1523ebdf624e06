"""A reader of `.dqt` that follows docs/formats.md, and shares nothing with mnc's."""

import hashlib
import io
import math
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TILE_VALUES = 1024


class Tensor(NamedTuple):
    values: NDArray[np.int64]
    scale: int


def number(directory: io.BytesIO) -> int:
    byte = directory.read(1)[0]
    return byte if byte < 128 else byte - 128 + (number(directory) << 7)


def text(directory: io.BytesIO) -> str:
    return directory.read(number(directory)).decode()


def tile(tiles: io.BytesIO, count: int) -> NDArray[np.int64]:
    head = tiles.read(10)
    zeros, bits, base = struct.unpack("<BBq", head)
    packed = tiles.read(-(-count * bits // 8))
    assert tiles.read(4) == struct.pack("<I", zlib.crc32(head + packed))
    digits = np.unpackbits(np.frombuffer(packed, np.uint8), count=count * bits, bitorder="little")
    offsets = (digits.reshape(count, bits).astype(np.int64) << np.arange(bits)).sum(axis=1)
    return np.asarray((offsets + base) * 10**zeros, np.int64)


def load(path: Path) -> dict[str, Tensor]:
    data = path.read_bytes()
    size, checksum, end = struct.unpack("<II4s", data[-12:])
    assert (data[:12], end) == (b"\x89mncDQT\n\x01\0\0\0", b"DQT\n")
    assert zlib.crc32(data[-12 - size : -12]) == checksum
    tiles, directory = io.BytesIO(data[12:]), io.BytesIO(data[-12 - size : -12])
    text(directory)
    for _ in range(2 * number(directory)):
        text(directory)
    tensors = {}
    for _ in range(number(directory)):
        name = text(directory)
        shape = [number(directory) for _ in range(number(directory))]
        scale, bits = number(directory), directory.read(1)[0]
        tiles_end = tiles.tell() + number(directory)
        values = np.empty(math.prod(shape), np.int64)
        for first in range(0, values.size, TILE_VALUES):
            values[first : first + TILE_VALUES] = tile(tiles, min(TILE_VALUES, values.size - first))
        assert tiles.tell() == tiles_end
        digest = hashlib.sha256(values.astype(f"<i{bits // 8}").tobytes()).digest()
        assert directory.read(32) == digest
        tensors[name] = Tensor(values.reshape(shape), scale)
    return tensors
