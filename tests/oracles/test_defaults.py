"""Files as pandas and Polars write them when given no options."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars
import pytest

from .command import answer


def table() -> Any:
    rng = np.random.default_rng(1)
    columns = {"a": rng.integers(-999, 999, 300) / 100, "b": rng.integers(0, 9, 300)}
    return pd.DataFrame(columns | {"ok": rng.random(300) < 0.5})


def frames() -> Iterator[Any]:
    plain = table()
    yield plain
    yield plain[plain.ok]
    yield plain.sort_values("a")
    yield plain[["a"]]
    yield pd.concat([plain, plain])
    yield plain.describe().round(2)
    yield plain.set_axis(pd.date_range("2024-01-01", periods=300, freq="h"))
    yield plain.set_axis(pd.MultiIndex.from_product([["x", "y", "z"], range(100)]))
    yield plain.groupby("b").agg({"a": ["min", "max"], "ok": "sum"})
    yield plain.pivot_table(index="ok", columns="b", values=["a"], aggfunc="max")
    yield pd.DataFrame(plain.to_numpy(float))
    yield pd.DataFrame(plain.to_numpy(int))


def stored(frame: Any) -> Any:
    return np.rint(frame.to_numpy(float) * 100)


def test_the_index_and_the_header_are_never_data(tmp_path: Path) -> None:
    for frame in frames():
        frame.to_csv(tmp_path / "t.csv")
        assert np.array_equal(answer(tmp_path, 'csv("t.csv")', 2), stored(frame)), frame
        frame.to_parquet(tmp_path / "t.parquet")
        assert np.array_equal(answer(tmp_path, 'parquet("t.parquet")', 2), stored(frame)), frame


def test_a_table_survives_being_passed_between_programs(tmp_path: Path) -> None:
    plain = table()
    frame, csv, parquet = plain[plain.ok], tmp_path / "t.csv", tmp_path / "t.parquet"
    frame.to_csv(csv)
    for again in ("polars", "pandas"):
        if again == "polars":
            polars.read_csv(csv).write_csv(csv)
        else:
            pd.read_csv(csv).to_csv(csv)
        assert np.array_equal(answer(tmp_path, 'csv("t.csv")', 2), stored(frame))
    frame.to_parquet(parquet)
    polars.read_parquet(parquet).write_csv(csv)
    assert np.array_equal(answer(tmp_path, 'csv("t.csv")', 2), stored(frame))
    pd.DataFrame(frame.to_numpy(float)).to_csv(csv, index=False)
    assert np.array_equal(answer(tmp_path, 'csv("t.csv")', 2), stored(frame))


def test_a_missing_number_is_refused(tmp_path: Path) -> None:
    for gap in (np.nan, np.inf):
        frame = pd.DataFrame({"a": [1.5, gap, 2.5]})
        for has_index in (True, False):
            frame.to_csv(tmp_path / "t.csv", index=has_index)
            with pytest.raises(AssertionError, match="line 3"):
                answer(tmp_path, 'csv("t.csv")')
        frame.astype(np.float16).to_parquet(tmp_path / "t.parquet")
        with pytest.raises(AssertionError, match="row 2"):
            answer(tmp_path, 'parquet("t.parquet")')
