"""The size of a `.dqt`, and a real model's way into one. `pytest -s` shows the figures."""

import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

from . import dqt
from .command import peak_bytes, run

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MANEDS_PUBLISHED_BYTES = 193_446


def test_a_dqt_is_no_larger_than_maneds_published_one(tmp_path: Path) -> None:
    rng = np.random.default_rng(1)
    for places in (3, 5):
        reals = rng.uniform(-2.507, 2.507, (257, 256)).round(places).astype(np.float32)
        save_file({"w": reals[1:], "b": reals[0]}, tmp_path / "m.safetensors")
        options = f'quantres={5 - places}, format="dqt"'
        run(tmp_path, f'tensor::ingestion("m.safetensors", "m.dqt", {options});')
        size = (tmp_path / "m.dqt").stat().st_size
        print(f"\n65,792 values of {places} places at scale 5: {size:,} bytes")
        assert dqt.load(tmp_path / "m.dqt")["w"].scale == 5
        assert size <= MANEDS_PUBLISHED_BYTES


def test_a_model_is_quantized_exactly_in_little_memory(tmp_path: Path) -> None:
    source = Path(hf_hub_download(MODEL, "model.safetensors"))
    floats = {name: values for name, values in load_file(source).items() if values.dtype == "f4"}
    recipe = {
        "recipe": 1,
        "source": {"safetensors": str(source), "dtype": "F32"},
        "logical_width": 32,
        "bound": 1 << 24,
        "tensors": {name: {"scale": 5, "shape": values.shape} for name, values in floats.items()},
    }
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    peak = peak_bytes(tmp_path, 'tensor::quantize("recipe.json", "m.dqt");')
    allowed = 2 * 8 * max(values.size for values in floats.values())
    size, source_size = (tmp_path / "m.dqt").stat().st_size, source.stat().st_size
    print(f"\n{MODEL}: {size:,} bytes from {source_size:,}; peak {peak:,} of {allowed:,}")
    assert size < source_size
    assert peak < allowed

    # One run loads every tensor and writes it again, so both files must hold the same integers.
    lines = (
        f'in::t{number} = dqt("m.dqt", "{name}");\nout::t{number} = dqt("again.dqt", "{name}");'
        for number, name in enumerate(floats)
    )
    run(tmp_path, "\n".join(lines), "--target=interp", places=5)
    for file in ("m.dqt", "again.dqt"):
        found = dqt.load(tmp_path / file)
        for name, values in floats.items():
            scaled = values.astype(np.float64) * 1e5
            wanted = np.copysign(np.floor(np.abs(scaled) + 0.5), scaled)
            assert found[name].scale == 5
            assert np.array_equal(found[name].values, wanted), name
