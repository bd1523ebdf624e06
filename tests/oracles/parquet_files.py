"""Writes Parquet files with pyarrow, pandas, Polars and DuckDB.

As a program, it writes those that the tests of mnc-parquet read into the folder that it is given.
"""

import sys
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq

SMALL = pa.table(
    {
        "flag": [True, False, True],
        "small": pa.array([-3, 0, 7], pa.int8()),
        "name": ["oak", None, "elm"],
        "unsigned": pa.array([1, 2**32 - 1, 3], pa.uint32()),
        "long": [-40, 50, 2**40],
        "single": pa.array([1.005, -0.125, 12.7], pa.float32()),
        "double": [2.675, -1.005, 1e-9],
        "money": pa.array(map(Decimal, ["1.235", "-0.004", "99.995"]), pa.decimal128(25, 3)),
        "day": [date(1970, 1, 2), date(1970, 2, 1), date(1969, 12, 31)],
    }
)

MIXED = pa.table(
    {
        "tags": [[1, 2], []],
        "half": np.array([1.297, -33.25], np.float16),
        "point": [{"x": 1, "y": 2}, None],
        "wait": [timedelta(microseconds=3), timedelta(microseconds=5)],
        "counts": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int64())),
        "nothing": [None, None],
        "id": [7, 8],
    }
)


def write_v2(table: Any, path: Path, compression: str) -> None:
    encodings = {"long": "DELTA_BINARY_PACKED", "double": "BYTE_STREAM_SPLIT"}
    pq.write_table(
        table,
        path,
        row_group_size=2 * len(table) // 3,
        data_page_version="2.0",
        compression=compression,
        use_dictionary=False,
        column_encoding=encodings,
        write_page_checksum=True,
    )


WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "pyarrow": pq.write_table,
    "polars": lambda table, path: polars.DataFrame(table).write_parquet(path),
    "duckdb": lambda table, path: duckdb.from_arrow(table).write_parquet(str(path)),
    "v2_gzip": partial(write_v2, compression="gzip"),
    "v2_lz4": partial(write_v2, compression="lz4"),
    "brotli": partial(pq.write_table, compression="brotli"),
    "v2_brotli": partial(write_v2, compression="brotli"),
}

if __name__ == "__main__":
    for name, write in WRITERS.items():
        write(SMALL, Path(sys.argv[1], f"{name}.parquet"))
    pq.write_table(pa.table({"mass": [1.5, None]}), Path(sys.argv[1], "null.parquet"))
    pq.write_table(pa.table({"mass": [1.5, float("nan")]}), Path(sys.argv[1], "nan.parquet"))
    for name in ("pyarrow", "polars"):
        WRITERS[name](MIXED, Path(sys.argv[1], f"mixed_{name}.parquet"))
    index = pd.MultiIndex.from_arrays([[5, 6], [0, 2]], names=["id", None])
    pd.DataFrame({"mass": [1.5, 3]}, index).to_parquet(Path(sys.argv[1], "index.parquet"))
    ranged = pa.table(pd.DataFrame({"mass": [1.5, 3]}, pd.RangeIndex(7, 2, -3, name="id")))
    pq.write_table(ranged, Path(sys.argv[1], "range.parquet"))
    pq.write_table(ranged.slice(1), Path(sys.argv[1], "range_cut.parquet"))
    numbered = pd.DataFrame({0: [10, 20], 1: [1.5, 3]}).set_index(0)
    numbered.to_parquet(Path(sys.argv[1], "range_0.parquet"))
    twice = pd.DataFrame({"v": [9]}, pd.RangeIndex(3, 4, name="v"))
    twice.to_parquet(Path(sys.argv[1], "range_twice.parquet"))
