"""Files of tensors, against NumPy and the `safetensors`, `gguf` and `ml_dtypes` packages."""

from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from . import dqt, gguf_files
from .command import run

COPY = 'in::x = csv();\ncalc::lambda_flow f(x) { x 1 mul y = } return y;\nout::y = csv("y.csv");'


def shortest(floats: NDArray[Any], places: int) -> list[Decimal]:
    """NumPy prints the shortest decimal that reads back in the array's type: here, F32 or wider."""
    floats = floats.astype(np.promote_types(floats.dtype, np.float32))
    return [Decimal(str(value)).scaleb(places) for value in floats.flat]


def test_gguf_blocks_expand_to_the_floats_of_the_gguf_package(tmp_path: Path) -> None:
    blocks = gguf_files.random_blocks(64, 4)
    gguf_files.save(tmp_path / "m.gguf", blocks)
    run(tmp_path, 'tensor::ingestion("m.gguf", "m.dqt", format="dqt");')
    found = dqt.load(tmp_path / "m.dqt")
    assert found.keys() == blocks.keys()
    for name, floats in gguf_files.expanded(blocks).items():
        values, scale = found[name]
        assert values.shape == floats.shape
        assert values.ravel().tolist() == shortest(floats, scale), name


def test_gguf_plain_types_keep_their_values(tmp_path: Path) -> None:
    whole = np.arange(-6, 6).reshape(2, 3, 2)
    tensors: dict[str, NDArray[Any]] = {
        kind: whole.astype(kind) for kind in ("i1", "i2", "i4", "i8")
    }
    tensors |= {kind: (whole / 4).astype(kind) for kind in ("f2", "f4", "f8")}
    brain = gguf.quantize(tensors["f4"], gguf.GGMLQuantizationType.BF16)
    gguf_files.save(tmp_path / "m.gguf", {**tensors, "BF16": brain})
    run(tmp_path, 'tensor::ingestion("m.gguf", "m.safetensors");')
    found = load_file(tmp_path / "m.safetensors")
    for name in [*tensors, "BF16"]:
        assert np.array_equal(found[name], whole if name[0] == "i" else whole * 25), name


def test_every_f16_is_the_f32_that_it_equals(tmp_path: Path) -> None:
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    every = every[np.isfinite(every)]
    # No one scale holds both the least and the greatest.
    for floats in (every[abs(every) < 1], every[abs(every) >= 1]):
        np.save(tmp_path / "all.npy", floats)
        run(tmp_path, 'tensor::ingestion("all.npy", "all.dqt", format="dqt");')
        values, scale = dqt.load(tmp_path / "all.dqt")["all"]
        assert values.tolist() == shortest(floats, scale)


def test_every_fp8_is_the_f32_that_ml_dtypes_gives(tmp_path: Path) -> None:
    for kind in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"):
        every = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, f"float8_{kind}"))
        sizes = abs(every.astype(np.float32))
        for floats in (every[(sizes > 1e-7) & (sizes < 1)], every[(sizes >= 1) & (sizes < 1e9)]):
            save_file({"w": floats}, tmp_path / "w.safetensors")
            run(tmp_path, 'tensor::ingestion("w.safetensors", "w.dqt", format="dqt");')
            values, scale = dqt.load(tmp_path / "w.dqt")["w"]
            assert values.tolist() == shortest(floats.astype(np.float32), scale), kind


def test_npy_is_ingested_in_any_order(tmp_path: Path) -> None:
    whole = np.random.default_rng(1).integers(0, 100, (3, 4, 5))
    for kind in ("<f2", ">f2", ">f4", "<f8", "?", "u1", ">i2", "<i8"):
        for array in (whole.astype(kind), whole.astype(kind).T):
            np.save(tmp_path / "x.npy", array)
            run(tmp_path, 'tensor::ingestion("x.npy", "x.safetensors");')
            assert np.array_equal(load_file(tmp_path / "x.safetensors")["x"], array), kind


def test_npy_goes_in_and_comes_out(tmp_path: Path) -> None:
    reals = np.random.default_rng(1).uniform(0, 100, (3, 4, 5)).round(3)
    for kind in ("<f2", "<f4", ">f8", "?", "u1", ">i2", "<i8"):
        for array in (reals.astype(kind), reals.astype(kind).T, np.asarray(reals[0, 0, 0], kind)):
            np.save(tmp_path / "x.npy", array)
            run(tmp_path, COPY, "--target=interp", "--in=x=@x.npy", "--out=y=y.npy", places=2)
            found = np.load(tmp_path / "y.npy")
            wanted = array.ravel().tolist()
            if "f" in kind:
                wanted = [real.to_integral_value(ROUND_HALF_UP) for real in shortest(array, 2)]
            assert (found.dtype, found.shape) == (np.int32, array.shape)
            assert found.ravel().tolist() == wanted, kind


def test_safetensors_reads_a_packed_file(tmp_path: Path) -> None:
    weight = np.random.default_rng(1).normal(0, 0.05, (100, 7)).astype(np.float32)
    save_file({"w": weight}, tmp_path / "raw.safetensors")
    run(tmp_path, 'tensor::pack("raw.safetensors", "p.safetensors", bits=8, transpose=1);')
    found = load_file(tmp_path / "p.safetensors")
    exponents = np.repeat(found["w.pack_scale"], 64, axis=1)[:, :100]
    reals = zip(shortest(weight.T, 0), exponents.ravel().tolist(), strict=True)
    assert found["w"].dtype == np.int8
    assert found["w"].ravel().tolist() == [round(real.scaleb(places)) for real, places in reals]
