"""Every pair of types, in every place where two values meet."""

from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq

from .engines import open_engines
from .fuzz import check
from .queries import Query

ZONE = "America/New_York"
# 2024-01-01 is 19,723 days after 1970, so that a date taken for a number shows.
COLUMNS = {
    "i": pa.array([1, 0, 19723, None]),
    "d": pa.array([Decimal("1.00"), Decimal("0.40"), Decimal(19723), None], pa.decimal128(9, 2)),
    "f": pa.array([1, 0.4, 19723.0, None]),
    "b": pa.array([True, False, True, None]),
    "day": pa.array([date(2024, 1, 1), date(2024, 3, 10), date(1970, 1, 2), None]),
    "plain": pa.array([datetime(2024, 1, 1), datetime(2024, 3, 10, 2, 30), datetime(1970, 1, 2), None]),
    "zoned": pa.array(
        [
            datetime(2024, 1, 1, 5, tzinfo=UTC),
            datetime(2024, 3, 10, tzinfo=UTC),
            datetime(1970, 1, 2, tzinfo=UTC),
            None,
        ],
        pa.timestamp("ms", ZONE),
    ),
    "digits": pa.array(["1", "0", "01", None]),
    "days": pa.array(["2024-01-01", "2024-03-10", "1970-01-02", None]),
}
CONSTANTS = ["1", "2024-01-01", "0.4", "1e0", "true", "DATE '2024-01-01'", "TIMESTAMP '2024-01-01 00:00'"]
CONSTANTS += ["TIMESTAMPTZ '2024-01-01 05:00:00+00'", "'1'", "'2024-01-01'", "INTERVAL 1 DAY", "NULL"]
CONDITIONS = ["{a} = {b}", "{a} >= {b}", "{b} < {a}", "{a} IS DISTINCT FROM {b}", "{a} IN ({b}, {b})"]
CONDITIONS += ["{a} BETWEEN {b} AND {b}", "CASE {a} WHEN {b} THEN true END", "nullif({a}, {b}) IS NULL"]
CONDITIONS += ["CASE WHEN i > 0 THEN {a} ELSE {b} END = {a}", "coalesce({a}, {b}) = {a}", "least({a}, {b}) = {a}"]
# The first is a scan, and the second runs on DataFusion.
TOTALS = ["sum(i)", "bit_xor(i + 2)"]
STATEMENTS = [f"SELECT {total} FROM t WHERE {condition}" for condition in CONDITIONS for total in TOTALS]
STATEMENTS += [
    "SELECT i FROM t WHERE {a} IN (SELECT {b} FROM t)",
    "SELECT i, {a} IN (SELECT {b} FROM t) FROM t",
    "SELECT i, (x, i) >= (y, 1) FROM (SELECT i, {a} AS x, {b} AS y FROM t)",
    "SELECT count(*) FROM (SELECT {a} AS x FROM t) l JOIN (SELECT {b} AS y FROM t) r ON x = y",
    "SELECT count(*) FROM (SELECT {a} AS x FROM t) l JOIN (SELECT {b} AS x FROM t) r USING (x)",
]


def is_time(operand: str) -> bool:
    return operand in ("day", "plain", "zoned") or operand.startswith(("DATE", "TIMESTAMP"))


def equivalent(statement: str, a: str, b: str) -> str | None:
    """For IN with a subquery, unlike for =, DuckDB reads a time without a zone in UTC, and a boolean as no fraction."""
    if "IN (SELECT" not in statement:
        return None
    is_boolean_beside_fraction = (a in ("d", "f") and b in ("b", "true")) or (a == "b" and b in ("f", "1e0"))
    if is_boolean_beside_fraction:
        return statement.format(a=f"({a})::DOUBLE", b=f"({b})::DOUBLE")
    has_zone = "zoned" in (a, b) or b.startswith("TIMESTAMPTZ")
    if is_time(a) and is_time(b) and has_zone:
        return statement.format(a=f"({a})::TIMESTAMPTZ", b=f"({b})::TIMESTAMPTZ")
    return None


def run(binary: str) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    with open_engines(binary, ZONE) as engines:
        pq.write_table(pa.table(COLUMNS), engines.folder / "t.parquet")
        engines.load("t", engines.folder / "t.parquet", "--measure=i", "--seed=1")
        for statement, a, b in product(STATEMENTS, COLUMNS, [*COLUMNS, *CONSTANTS]):
            sql = statement.format(a=a, b=b)
            outcome, fault = check(engines, Query(sql, equivalent=equivalent(statement, a, b)), extreme=False)
            outcomes[outcome] += 1
            if fault:
                print(f"{sql}\n    {fault[:400]}", flush=True)
    return outcomes
