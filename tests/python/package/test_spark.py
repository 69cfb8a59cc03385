"""Writing and reading tables from Spark, with executors in processes of their own."""

import math
import os
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow
import pyspark
import pytest
from duckdb import DuckDBPyConnection
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql import datasource as filters

import ciss
from ciss import _ciss
from ciss.spark._pushdown import to_sql

from .conftest import ROWS, command


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    scratch = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("SPARK_WORKER_DIR", str(scratch))
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.task.maxFailures", "2")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.session.timeZone", "Europe/Zurich")
            .config("spark.sql.warehouse.dir", str(scratch))
            .getOrCreate()
        )
        ciss.spark.register(session)
        yield session
        session.stop()


def save(frame: DataFrame, database: ciss.Database, mode: str = "append", **options: str) -> None:
    frame.write.format("ciss").options(table="ledger", **options).mode(mode).save(database.path)


def load(spark: SparkSession, database: ciss.Database, **options: str) -> DataFrame:
    return spark.read.format("ciss").options(table="ledger", **options).load(database.path)


def failing(frame: DataFrame, partition: int, attempts: int, marker: Path) -> DataFrame:
    """The same rows, but the first attempts at one partition fail after they have handed all of them over."""

    def rows(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        yield from batches
        task = TaskContext.get()
        if task and task.partitionId() == partition and task.attemptNumber() < attempts:
            marker.touch()
            raise RuntimeError("this attempt was made to fail")

    return frame.mapInArrow(rows, frame.schema)


def misses(database: ciss.Database, oracle: DuckDBPyConnection) -> tuple[int, int]:
    """How many sampled 90% intervals miss the truth, and of how many. No two of the queries share a row."""
    missed = sampled = 0
    for remainder, truth in oracle.sql("SELECT entry_id % 60, SUM(amount) FROM ledger GROUP BY 1").fetchall():
        sql = f"SELECT SUM(amount) FROM ledger WHERE entry_id % 60 = {remainder}"
        first = next(database.rounds(sql, within="1%", confidence=0.9))
        found = first.estimate()
        assert found
        sampled += found.low < found.high
        missed += not found.low <= float(truth) <= found.high
    return missed, sampled


def test_a_retried_task_neither_loses_nor_doubles_a_row(
    spark: SparkSession, empty: ciss.Database, ledger_file: Path, oracle: DuckDBPyConnection, tmp_path: Path
) -> None:
    source = spark.read.parquet(str(ledger_file)).repartition(12, "entry_id")
    save(failing(source, 3, 1, tmp_path / "failed"), empty, seed="1")
    assert (tmp_path / "failed").exists()

    oracle.register("stored", empty.query("SELECT * FROM ledger").to_arrow())
    assert oracle.sql("FROM ledger EXCEPT ALL FROM stored").fetchall() == []
    info = empty.info("ledger")
    assert (info.rows, info.version, info.segments, info.measures[0]["column"]) == (ROWS, 1, 1, "amount")
    assert len(os.listdir(Path(empty.path, "ledger"))) == 2
    assert command("verify", empty.path).returncode == 0
    missed, sampled = misses(empty, oracle)
    assert sampled == 60 and missed <= 13  # Over 13 has a chance of 0.2% at the stated confidence.


def test_a_failed_job_changes_nothing_and_the_modes_work(
    spark: SparkSession, empty: ciss.Database, tmp_path: Path
) -> None:
    def month(number: int, rows: int) -> DataFrame:
        return spark.range(0, rows, 1, 3).selectExpr(f"{number} AS month", "id + 1 AS amount")

    def totals() -> list[list[int]]:
        rows: list[list[int]] = empty.query("SELECT month, SUM(amount) FROM ledger GROUP BY 1 ORDER BY 1").to_dict()[
            "rows"
        ]
        return rows

    save(month(1, 2), empty, measure="amount", cluster_by="month")
    save(month(2, 100), empty)
    files = sorted(os.listdir(Path(empty.path, "ledger")))
    with pytest.raises(Exception, match="made to fail"):
        save(failing(month(3, 100), 2, 2, tmp_path / "failed"), empty, "overwrite")
    assert (totals(), sorted(os.listdir(Path(empty.path, "ledger")))) == ([[1, 3], [2, 5050]], files)
    with pytest.raises(Exception, match="did you mean 'replace_where'"):
        save(month(2, 3), empty, "overwrite", replaceWhere="month = 2")
    save(month(2, 3), empty, "overwrite", replace_where="month = 2", message="final")
    assert totals() == [[1, 3], [2, 6]]
    save(month(4, 0), empty, "overwrite")
    assert (totals(), load(spark, empty).count()) == ([], 0)
    stamps = empty.query("SELECT month, _version, COUNT(*) FROM ledger AT (VERSION => 3) GROUP BY ALL ORDER BY 1")
    assert (stamps.to_dict()["rows"], empty.version("ledger", 3).message) == ([[1, 1, 2], [2, 3, 3]], "final")
    empty.undo("ledger")
    empty.undo("ledger", 3)
    assert totals() == [[1, 3], [2, 5050]]


def test_a_table_is_read_in_parallel_and_a_filter_is_not_remembered(
    spark: SparkSession, books: ciss.Database, oracle: DuckDBPyConnection
) -> None:
    frame = load(spark, books, partition_rows="100K", columns="kind, posted, amount")
    assert frame.rdd.getNumPartitions() >= 3

    def check(rows: DataFrame, condition: str) -> None:
        found = rows.agg(functions.count("*"), functions.sum("amount")).collect()
        assert found == oracle.sql(f"SELECT COUNT(*), SUM(amount) FROM ledger WHERE {condition}").fetchall()

    claims, fees = "kind = 'claim' AND posted >= DATE '2022-01-01'", "kind = 'fee'"
    check(frame.where(claims).union(frame.where(fees)), f"{claims} OR {fees}")
    check(frame, "true")
    check(load(spark, books, where=f"{claims} OR {fees} -- both", columns="amount"), f"{claims} OR {fees}")

    pushed = load(spark, books, push_filters="true").where(claims)
    plan = pushed._jdf.queryExecution().executedPlan().toString()
    assert "BatchScan ciss" in plan and "Filter " not in plan, "Spark has no filter left to apply"
    check(pushed, claims)


def test_a_filter_skips_blocks_and_a_replaced_snapshot_says_so(empty: ciss.Database, ledger_file: Path) -> None:
    empty.load("ledger", ledger_file, cluster_by="posted")
    splits = _ciss.split_table(empty._native, "ledger", "100K")
    read = [_ciss.read_split(empty._native, split, ["amount"], "posted < DATE '2017-01-01'")[1] for split in splits]
    assert 0 < sum(read) < 0.6 * ROWS
    empty.compact("ledger")
    with pytest.raises(ciss.ConflictError, match="has changed since version 1"):
        _ciss.read_split(empty._native, splits[0], ["amount"], None)


EDGES: dict[str, tuple[str, list[Any]]] = {
    "n": ("bigint", [0, -1, 2**63 - 1, -(2**63), 7, None]),
    "x": ("double", [0.0, -0.0, math.nan, math.inf, 0.1, None]),
    "amount": ("decimal(38,2)", [Decimal(0), Decimal("-0.01"), Decimal(10**35), Decimal("1.50"), Decimal(7), None]),
    'Odd "name"': ("string", ["", "it's", "a\\_%", "é\U0001f600", "' OR ''='", None]),
    "day": ("date", [date(1970, 1, 1), date(9999, 12, 31), date(1700, 1, 1), date(2020, 2, 9), date(2020, 3, 1), None]),
    "moment": ("timestamp", [datetime(y, 6, 1, 0, 0, 0, 1, UTC) for y in (1970, 2020, 2021, 9000, 1950)] + [None]),
    "clock": ("timestamp_ntz", [datetime(y, 6, 1, 0, 0, 0, 1) for y in (1970, 2020, 2021, 9000, 1950)] + [None]),
    "paid": ("boolean", [True, False, True, False, True, None]),
}  # fmt: skip


def test_values_survive_and_filters_pass_the_rows_that_spark_would(spark: SparkSession, empty: ciss.Database) -> None:
    types = ", ".join(f"`{name}` {kind}" for name, (kind, _) in EDGES.items())
    rows = list(zip(range(6), *(values for _, values in EDGES.values()), strict=True))
    source = spark.createDataFrame(rows, f"id bigint, {types}").coalesce(1).cache()
    save(source, empty, measure="amount")
    stored = load(spark, empty)
    assert (stored.schema, repr(stored.sort("id").collect())) == (source.schema, repr(source.sort("id").collect()))

    # One job for each filter would take minutes, so Spark judges them all in one, and the splits are read here.
    cases = []
    for name, (kind, values) in EDGES.items():
        column, path = functions.col(f"`{name}`"), (name,)
        cases += [(filters.IsNull(path), column.isNull()), (filters.IsNotNull(path), column.isNotNull())]
        for value in values[:-1]:
            literal = functions.lit(str(value) if kind == "timestamp_ntz" else value).cast(kind)
            cases += [
                (filters.EqualTo(path, value), column == literal),
                (filters.Not(filters.EqualNullSafe(path, value)), ~column.eqNullSafe(literal)),
                (filters.LessThan(path, value), column < literal),
                (filters.LessThanOrEqual(path, value), column <= literal),
                (filters.GreaterThan(path, value), column > literal),
                (filters.GreaterThanOrEqual(path, value), column >= literal),
                (filters.Not(filters.In(path, (value, value))), ~column.isin(literal, literal)),
            ]
            if isinstance(value, str):
                cases += [
                    (filters.StringStartsWith(path, value[:2]), column.startswith(value[:2])),
                    (filters.StringEndsWith(path, value[-1:]), column.endswith(value[-1:])),
                    (filters.StringContains(path, value[1:3]), column.contains(value[1:3])),
                ]
    verdicts = source.select("id", *(test.alias(f"c{place}") for place, (_, test) in enumerate(cases))).collect()
    (split,) = _ciss.split_table(empty._native, "ledger", "1M")
    pushed = [(place, sql) for place, (wanted, _) in enumerate(cases) if (sql := to_sql(wanted, EDGES))]
    assert len(pushed) > 0.9 * len(cases)
    for place, sql in pushed:
        found = pyarrow.table(_ciss.read_split(empty._native, split, ["id"], sql)[0])["id"].to_pylist()
        assert sorted(found) == sorted(row.id for row in verdicts if row[place + 1]), sql

    # The values that Spark itself hands over, at least one of each type.
    condition = (
        "n >= -1 AND x < 0.5 AND amount <= 7 AND `Odd \"name\"` IN ('', 'it\\'s') AND day > DATE '1970-01-01' "
        "AND moment = TIMESTAMP '2020-06-01 02:00:00.000001' AND clock > TIMESTAMP_NTZ '2020-06-01' AND NOT paid"
    )
    assert [row.id for row in load(spark, empty, push_filters="true").where(condition).collect()] == [1]
