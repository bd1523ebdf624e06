"""Tables, against pyarrow, Polars and DuckDB."""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

from .command import answer, run
from .parquet_files import WRITERS

# Past one row group of DuckDB's, of Polars's and of mnc's.
ROWS = 300_000


def test_what_each_writer_saves_gives_the_same_tensor(tmp_path: Path) -> None:
    stored = np.random.default_rng(1).integers(-200_000, 200_000, (ROWS, 4))
    stored[:, 0] = stored[:, 0] // 100 * 100
    stored[:, 3] = stored[:, 3] % 2 * 100
    table = pa.table(
        {
            "long": stored[:, 0] // 100,
            "double": stored[:, 1] / 100,
            "name": stored[:, 0].astype(str),
            "single": (stored[:, 2] / 100).astype(np.float32),
            "flag": stored[:, 3] > 0,
        }
    )
    for name, write in WRITERS.items():
        write(table, tmp_path / "t.parquet")
        assert np.array_equal(answer(tmp_path, 'parquet("t.parquet")', 2), stored), name


def documents() -> list[dict[str, Any]]:
    draw = random.Random(1)
    texts = ["oak", 'say "a, b"', "two\nlines", "狼"]
    columns: dict[str, Callable[[], object]] = {
        "count": lambda: draw.randrange(-999, 999),
        "price": lambda: draw.randrange(-99_999, 99_999) / 100,
        "kind": lambda: draw.choice(texts),
        "ok": lambda: draw.random() < 0.5,
    }
    return [
        {name: make() if draw.random() < 0.9 else None for name, make in columns.items()}
        for _ in range(ROWS)
    ]


def test_a_written_frame_reads_back(tmp_path: Path) -> None:
    rows = documents()
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    outputs = (f'out::t = {kind}("t.{kind}");' for kind in ("parquet", "csv", "jsonl"))
    run(tmp_path, 'frame::t = jsonl("in.jsonl");\n' + "\n".join(outputs), places=2)

    path = tmp_path / "t.parquet"
    masks = [{f"{name}.present": cell is not None for name, cell in row.items()} for row in rows]
    masked = [row | mask for row, mask in zip(rows, masks, strict=True)]
    assert pq.read_table(path).to_pylist() == masked
    assert polars.read_parquet(path).to_dicts() == masked
    assert pa.table(duckdb.read_parquet(str(path))).to_pylist() == masked
    assert pyarrow.json.read_json(tmp_path / "t.jsonl").to_pylist() == rows
    found = pyarrow.csv.read_csv(
        tmp_path / "t.csv",
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True),
    )
    assert found.to_pylist() == rows
