"""The rows and statements that each client is tried on, and the command's answers to them."""

import csv
import io
import subprocess
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..service.served import CISS

KINDS_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "amount": pa.decimal128(18, 2),
        "rate": pa.float64(),
        "Note Text": pa.string(),
        "flag": pa.bool_(),
        "day": pa.date32(),
        "moment": pa.timestamp("us"),
        "instant": pa.timestamp("us", "UTC"),
    }
)
KINDS_TABLE = """CREATE TABLE kinds (id bigint, amount numeric(18,2), rate float8, "Note Text" text, flag boolean,
    day date, moment timestamp, instant timestamptz)"""
LEDGER_TABLE = """CREATE TABLE ledger (entry_id bigint, posted date, policy_id bigint, kind text, product text,
    region text, channel text, broker_id bigint, reconciled boolean, fx_rate numeric(9,4), amount numeric(18,2))"""
HOSTILE = "x'); DROP TABLE kinds; -- \\' $1"
LEAP, EVE = datetime(2024, 2, 29, 12, 30, 15, 250_000), datetime(1969, 12, 31, 23, 59, 59, 999_999)
KINDS: list[tuple[Any, ...]] = [
    (1, Decimal("9999999999999999.99"), 0.1, 'é "a",\tb', True, date(2024, 2, 29), LEAP, LEAP.replace(tzinfo=UTC)),
    (2, Decimal("-0.01"), -1e20, HOSTILE, False, date(1969, 12, 31), EVE, EVE.replace(tzinfo=UTC)),
    (3, Decimal("10000.00"), 1.5e-7, "a_b%", True, date(9999, 12, 31), datetime(2000, 1, 1), None),
    (2**63 - 1, None, None, None, None, None, None, None),
]
VIEW = "SELECT id, amount FROM kinds WHERE flag"

ALL_DIGITS = "-1234567890123456789012345678.9012345678"
EXACT = [
    "SELECT * FROM kinds ORDER BY id",
    f"SELECT CAST('{ALL_DIGITS}' AS DECIMAL(38,10)) AS wide, SUM(id) AS ids, COUNT(*) AS n FROM kinds",
    "SELECT kind, year(posted) AS y, SUM(amount) AS total, AVG(amount) AS mean FROM ledger GROUP BY 1, 2 ORDER BY 1, 2",
    "SELECT * FROM flagged WHERE id < 0",
]
SAMPLED = "SELECT SUM(amount) AS total FROM ledger WHERE kind = 'premium' AND policy_id % 10 < 7"


def command(database: Path, sql: str, *flags: str) -> list[list[str]]:
    """The rows that `ciss query` prints."""
    printed = subprocess.check_output([CISS, "query", database, sql, "--format", "csv", *flags], text=True)
    return list(csv.reader(io.StringIO(printed)))[1:]


def read_like(value: Any, text: str) -> Any:
    """The command's text as a value of the type that a client gave."""
    match value:
        case None:
            return text or None
        case bool():
            return text == "true"
        case date():
            return type(value).fromisoformat(text)
        case _:
            return type(value)(text)


def assert_equal(rows: Iterable[Sequence[Any]], printed: list[list[str]]) -> None:
    for row, texts in zip(rows, printed, strict=True):
        for value, text in zip(row, texts, strict=True):
            assert value == read_like(value, text)
            assert not isinstance(value, Decimal) or format(value, "f") == text
