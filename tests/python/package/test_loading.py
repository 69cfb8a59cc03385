"""Loading from files and from other libraries, and changing tables."""

from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from duckdb import DuckDBPyConnection, read_parquet

import ciss

from .conftest import ROWS, SAMPLED

SOURCES: dict[str, Callable[[Path], Any]] = {
    "path": lambda path: path,
    "list of text": lambda path: [str(path)],
    "pandas": pandas.read_parquet,
    "pandas on Arrow": lambda path: pandas.read_parquet(path, dtype_backend="pyarrow"),
    "polars": polars.read_parquet,
    "duckdb": lambda path: read_parquet(str(path)),
    "pyarrow": pyarrow.parquet.read_table,
    "pyarrow slices": lambda path: pyarrow.parquet.read_table(path).combine_chunks().to_reader(max_chunksize=9999),
}


def rows(database: ciss.Database, sql: str) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in database.query(sql).to_arrow().to_pylist()]


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_rows(
    source: str, empty: ciss.Database, ledger_file: Path, oracle: DuckDBPyConnection
) -> None:
    receipt = empty.load("ledger", SOURCES[source](ledger_file))
    assert (receipt.rows, receipt.measures[0]["column"]) == (ROWS, "amount")
    stored = empty.query("SELECT * FROM ledger").to_arrow()
    oracle.register("stored", stored)
    assert (len(stored), oracle.sql("FROM ledger EXCEPT ALL FROM stored").fetchall()) == (ROWS, [])


def test_a_pandas_index_is_kept_unless_it_is_row_numbers(empty: ciss.Database) -> None:
    frame = pandas.DataFrame({"kind": ["a", None, "c", "d"], "amount": [1.5, None, -3.0, 4.0]})
    empty.load("filtered", frame.iloc[[3, 0, 1]])
    assert rows(empty, "SELECT * FROM filtered ORDER BY kind") == [("a", 1.5), ("d", 4.0), (None, None)]
    empty.load("named", frame.rename_axis("entry"))
    assert rows(empty, "SELECT entry FROM named WHERE kind = 'c'") == [(2,)]


def test_the_modes_change_a_table_as_they_say(empty: ciss.Database) -> None:
    def month(number: int, *amounts: int) -> polars.DataFrame:
        return polars.DataFrame({"month": number, "amount": amounts})

    def totals() -> list[tuple[Any, ...]]:
        return rows(empty, "SELECT month, SUM(amount) FROM t GROUP BY 1 ORDER BY 1")

    assert empty.tables() == []
    with pytest.raises(ciss.NotFoundError):
        empty.load("t", month(1, 5), replace_where="month = 1")
    empty.load("t", month(1, 5, 7), measure="amount", cluster_by=["month"], bounds=[10, "1K"], seed=3)
    with pytest.raises(ciss.ConflictError, match="exists"):
        empty.load("t", month(2, 1))
    empty.load("t", month(2, 100), append=True)
    assert empty.load("t", month(3, 1), append=True, dry_run=True).commit is None
    assert empty.load("t", month(1, 30), replace_where="month = 1").rows_removed == 2
    assert totals() == [(1, 30), (2, 100)]
    assert (empty.info("t").seed, empty.info("t").cluster_by) == (3, ["month"])
    with pytest.warns(ciss.LoadWarning, match="note"):
        empty.load("t", month(3, 1).with_columns(note=polars.lit("late")), append=True)
    empty.load("t", month(9, 2), replace=True)
    assert totals() == [(9, 2)]
    empty.drop("t")
    assert empty.tables() == []


def test_keywords_settle_how_a_file_is_read(empty: ciss.Database, tmp_path: Path) -> None:
    path = tmp_path / "entries.csv"
    path.write_text("invoice;posted;amount\n17;03/04/2020;1.234\n18;05/06/2020;?\n")
    with pytest.raises(ciss.InputError):
        empty.load("t", path)
    empty.load("t", path, date_order="dmy", decimal_mark="comma", null=["?"], type={"invoice": "text"})
    assert rows(empty, "SELECT * FROM t ORDER BY 1") == [("17", date(2020, 4, 3), 1234), ("18", date(2020, 6, 5), None)]


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ({"amount": [1]}, {}, TypeError, "cannot load a dict"),
        (polars.Series([1]), {}, ciss.InputError, "not a table"),
        (pyarrow.table({"tags": [[1]]}), {}, ciss.InputError, "tags"),
        ("missing.csv", {}, ciss.InputError, "missing.csv"),
        ("missing.csv", {"date_order": "ydm"}, ciss.OptionError, "dmy"),
        ("missing.csv", {"seperator": ";"}, TypeError, "seperator"),
        (pyarrow.table({"amount": [1]}), {"separator": ";"}, ciss.OptionError, "separator"),
        (pyarrow.table({"amount": [1]}), {"append": True, "replace": True}, ciss.OptionError, "only one"),
        (pyarrow.table({"amount": [1]}), {"measure": "amonut"}, ciss.OptionError, "amonut"),
        (pyarrow.table({"amount": [1]}), {"seed": -1}, ciss.OptionError, "seed"),
    ],
)
def test_a_bad_load_is_refused_and_makes_nothing(
    empty: ciss.Database, source: Any, options: dict[str, Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        empty.load("t", source, **options)
    assert not Path(empty.path).exists()


def test_a_source_that_fails_midway_adds_nothing(empty: ciss.Database) -> None:
    batch = pyarrow.record_batch({"amount": [Decimal("1.50")]})

    def batches() -> Iterator[pyarrow.RecordBatch]:
        yield batch
        raise RuntimeError("the warehouse went away")

    empty.load("t", batch)
    with pytest.raises(ciss.InputError, match="the warehouse went away"):
        empty.load("t", pyarrow.RecordBatchReader.from_batches(batch.schema, batches()), append=True)
    assert rows(empty, "SELECT SUM(amount) FROM t") == [(Decimal("1.50"),)]


@pytest.mark.parametrize("nothing", [None, []])
def test_naming_no_columns_does_not_ask_for_another_order(
    empty: ciss.Database, ledger_file: Path, nothing: Any
) -> None:
    empty.load("ledger", ledger_file, cluster_by="posted")
    for region in ("Ireland", "Wales", "Midlands") * 10:
        empty.query("SELECT SUM(amount) FROM ledger WHERE region = ? AND broker_id > 3", [region])
    empty.compact("ledger", recluster=nothing)
    assert empty.info("ledger").cluster_by == ["posted"]


def test_reports_have_the_attributes_that_they_declare(empty: ciss.Database, ledger_file: Path) -> None:
    reports = [
        empty.load("ledger", ledger_file),
        empty.compact("ledger", recluster="posted", reshuffle=True, seed=5),
        empty.info("ledger"),
        empty.explain(SAMPLED, within="5%"),
    ]
    for report in reports:
        assert set(type(report).__annotations__) <= set(report)
    assert (reports[2].cluster_by, reports[2].seed, reports[3].sampled) == (["posted"], 5, True)
    assert repr(reports[0]).startswith("Loaded 400,000 rows into ledger")


def test_export_writes_every_row_and_verify_finds_damage(
    empty: ciss.Database, books: ciss.Database, tmp_path: Path
) -> None:
    out = tmp_path / "out.parquet"
    assert books.export("ledger", out) == pyarrow.parquet.read_metadata(out).num_rows == ROWS
    with pytest.raises(OSError, match="exists"):
        books.export("ledger", out)
    empty.load("ledger", out)
    empty.verify("ledger")
    with next(Path(empty.path).glob("ledger/*.seg")).open("r+b") as segment:
        segment.seek(5000)
        segment.write(b"damage")
    with pytest.raises(ciss.StorageError):
        empty.verify("ledger")


def test_control_totals_and_marked_amounts(empty: ciss.Database, tmp_path: Path) -> None:
    path = tmp_path / "statement.csv"
    path.write_text("memo,amount\nRent,850.00 DR\nWages,2100.00 CR\n")
    with pytest.raises(ciss.Error, match=r"is -1250\.00"):
        empty.load("t", path, debit="positive", expect_total=1250)
    with pytest.raises(ciss.Error, match="has 1 rows"):
        empty.load("t", pyarrow.table({"amount": [1]}), expect_rows=2)
    empty.load("t", path, debit="negative", exclude="memo", expect_rows=2, expect_total=Decimal("1250.00"))
    assert empty.query("SELECT * FROM t ORDER BY 1").to_arrow().to_pydict() == {"amount": [-850, 2100]}


@pytest.mark.parametrize("later", [{"a": [1.5]}, {"a": [1], "b": [2]}, {"b": [1]}])
def test_a_reader_whose_batches_change_is_refused(later: dict[str, list[float]]) -> None:
    first = pyarrow.record_batch({"a": [1, 2]})
    database = ciss.open(":memory:")
    with pytest.raises(ciss.InputError, match="batch 2 has other columns or types"):
        database.load(
            "t", pyarrow.RecordBatchReader.from_batches(first.schema, iter([first, pyarrow.record_batch(later)]))
        )
    assert database.tables() == []


@pytest.mark.parametrize("raised", [KeyboardInterrupt(), SystemExit(3), OSError("the feed is down")], ids=repr)
def test_what_a_reader_raises_reaches_the_caller(raised: BaseException) -> None:
    first = pyarrow.record_batch({"a": [1, 2]})

    def batches() -> Iterator[pyarrow.RecordBatch]:
        yield first
        raise raised

    database = ciss.open(":memory:")
    with pytest.raises(ciss.InputError if isinstance(raised, Exception) else type(raised)) as caught:
        database.load("t", pyarrow.RecordBatchReader.from_batches(first.schema, batches()))
    assert raised in (caught.value, caught.value.__cause__)
    assert database.tables() == []


def test_a_frame_that_cannot_be_a_table_says_why() -> None:
    with pytest.raises(ciss.InputError, match="Duplicate column names"):
        ciss.open(":memory:").load("t", pandas.DataFrame([[1, 2]], columns=["a", "a"]))


def test_a_frame_may_have_empty_columns_but_no_nested_ones() -> None:
    database = ciss.open(":memory:")
    frame = polars.DataFrame({"memo": [None], "parts": [[1, 2]], "n": [3]})
    with pytest.raises(ciss.InputError, match=r"is a list.*drop it"):
        database.load("t", frame)
    database.load("t", frame.drop("parts"))
    assert list(database.query("FROM t")) == [(None, 3)]
