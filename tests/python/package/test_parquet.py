"""Parquet as other libraries write it, in the kinds of Apache's parquet-testing, against their own reading of it."""

import json
import math
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .conftest import command

COLUMNS: dict[str, tuple[Any, list[Any]]] = {
    "flag": (pa.bool_(), [True, False]),
    "tiny": (pa.int8(), [-128, 127]),
    "whole": (pa.int64(), [-(2**63), 2**63 - 1]),
    "unsigned": (pa.uint64(), [0, 2**64 - 1]),
    "single": (pa.float32(), [0.5, -math.inf]),
    "double": (pa.float64(), [0.1, 1e300]),
    "amount": (pa.decimal128(9, 2), [Decimal("-1234567.89"), Decimal("0.01")]),
    "wide": (pa.decimal128(38, 10), [Decimal("1234567890123456789012345678.0123456789"), Decimal(0)]),
    "text": (pa.string(), ["", "naïve"]),
    "unmarked": (pa.binary(), [b"plain", "é".encode()]),
    "day": (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)]),
    "moment": (pa.timestamp("us"), [datetime(1500, 1, 1, 0, 0, 0, 1), datetime(9999, 12, 31, 23, 59, 59, 999999)]),
    "instant": (pa.timestamp("ms", "UTC"), [datetime(1969, 12, 31, tzinfo=UTC), datetime(2024, 7, 1, 1, tzinfo=UTC)]),
    "clock": (pa.time64("us"), [time(0, 0), time(23, 59, 59)]),
    "nothing": (pa.int32(), [None, None]),
}
TABLE = pa.table(
    {"id": range(3000)} | {name: pa.array([*values, None] * 1000, kind) for name, (kind, values) in COLUMNS.items()}
)
ENCODINGS = {
    "flag": "RLE",
    "whole": "DELTA_BINARY_PACKED",
    "double": "BYTE_STREAM_SPLIT",
    "amount": "BYTE_STREAM_SPLIT",
    "text": "DELTA_BYTE_ARRAY",
    "unmarked": "DELTA_LENGTH_BYTE_ARRAY",
}


def by_pyarrow(**options: Any) -> Callable[[Path], object]:
    return partial(pq.write_table, TABLE, **options)


def by_duckdb(options: str) -> Callable[[Path], object]:
    return lambda path: duckdb.from_arrow(TABLE).query("rows", f"COPY rows TO '{path}' ({options})")


WRITERS: dict[str, Callable[[Path], object]] = {
    **{codec: by_pyarrow(compression=codec) for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")},
    "format 1.0": by_pyarrow(version="1.0", store_schema=False),
    "pages v2": by_pyarrow(data_page_version="2.0", data_page_size=64, write_page_index=True),
    "checksums": by_pyarrow(write_page_checksum=True, row_group_size=700),
    "encodings": by_pyarrow(use_dictionary=False, column_encoding=ENCODINGS),
    "int96": by_pyarrow(use_deprecated_int96_timestamps=True),
    "integer decimals": by_pyarrow(store_decimal_as_integer=True),
    "polars": lambda path: polars.DataFrame(TABLE).write_parquet(path),
    "duckdb": by_duckdb("FORMAT parquet"),
    "duckdb v2": by_duckdb("FORMAT parquet, PARQUET_VERSION v2"),
}


def loaded(path: Path, *flags: str) -> dict[str, list[Any]]:
    """A file's columns after a load and an export, in the order of its `id`."""
    db = path.with_name("db")
    exported = path.with_name("exported.parquet")
    for outcome in (command("load", db, path, "--table", "t", *flags), command("export", db, "t", exported)):
        assert outcome.returncode == 0, outcome.stderr
    return dict(pq.read_table(exported).sort_by("id").to_pydict())


def comparable(value: object) -> object:
    """Bytes and times of day are stored as text, and not every file keeps a time's zone."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return value.isoformat() if isinstance(value, time) else value


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_loads_with_the_values_that_were_written(writer: str, tmp_path: Path) -> None:
    path = tmp_path / "input.parquet"
    WRITERS[writer](path)
    found = loaded(path)
    for name, values in TABLE.to_pydict().items():
        assert list(map(comparable, found[name])) == list(map(comparable, values)), name


def test_int96_keeps_its_nanoseconds_where_they_fit(tmp_path: Path) -> None:
    path = tmp_path / "input.parquet"
    times = pa.array([-1, 1_700_000_000_123_456_789], pa.timestamp("ns"))
    pq.write_table(pa.table({"id": [0, 1], "at": times}), path, use_deprecated_int96_timestamps=True)
    assert [moment.value for moment in loaded(path)["at"]] == times.cast(pa.int64()).to_pylist()


def test_nested_columns_load_as_json(tmp_path: Path) -> None:
    path = tmp_path / "input.parquet"
    columns: dict[str, list[Any]] = {"id": [0, 1], "list": [[[1], []], None], "struct": [{"a": "x"}, {"a": None}]}
    pq.write_table(pa.table(columns), path)
    found = loaded(path, "--type", "list=text", "--type", "struct=text")
    for name in ("list", "struct"):
        assert [text and json.loads(text) for text in found[name]] == columns[name]


def test_a_zone_without_a_name_and_an_infinite_date_can_be_exported(tmp_path: Path) -> None:
    path = tmp_path / "input.parquet"
    days = pa.array([2**31 - 1, 1], pa.date32())
    pq.write_table(pa.table({"id": [0, 1], "at": pa.array([0, 1], pa.timestamp("ms", "Z")), "day": days}), path)
    assert "--null infinity" in command("load", tmp_path / "db", path).stderr
    found = loaded(path, "--null", "infinity")
    assert found["day"] == [None, date(1970, 1, 2)]
    assert found["at"][0] == datetime(1970, 1, 1, tzinfo=UTC)
    assert command("export", tmp_path / "db", "t", tmp_path / "t.csv").returncode == 0


def test_a_page_that_fails_its_checksum_is_refused(tmp_path: Path) -> None:
    path = tmp_path / "input.parquet"
    pq.write_table(pa.table({"amount": range(1000)}), path, write_page_checksum=True, compression="none")
    damaged = bytearray(path.read_bytes())
    damaged[500] ^= 1
    path.write_bytes(damaged)
    assert "checksum mismatch" in command("load", tmp_path / "db", path).stderr
