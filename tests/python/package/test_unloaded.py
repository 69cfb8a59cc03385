"""Tables in memory, files with no load, and views."""

import pickle
from pathlib import Path

import duckdb
import pandas
import pytest

import ciss

from .conftest import SAMPLED


def rows(database: ciss.Database, sql: str) -> list[tuple[object, ...]]:
    return [tuple(row.values()) for row in database.query(sql).to_arrow().to_pylist()]


def test_a_database_in_memory_leaves_nothing_on_disk(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    database = ciss.open(":memory:")
    database.load("t", pandas.DataFrame({"amount": [1, 2]}))
    database.view("total", "SELECT SUM(amount) FROM t")
    assert rows(database, "FROM total") == [(3,)]
    assert ciss.open(":memory:").tables() == []
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ciss.OptionError, match="one process"):
        pickle.dumps(database)


def test_a_registered_frame_joins_stored_tables_and_belongs_to_its_handle(
    books: ciss.Database, oracle: duckdb.DuckDBPyConnection
) -> None:
    lines = pandas.DataFrame({"kind": ["claim", "premium"], "line": ["out", "in"]})
    database = ciss.open(books.path)
    database.register("lines", lines)
    oracle.register("lines", lines)
    sql = "SELECT line, SUM(amount) FROM ledger JOIN lines USING (kind) GROUP BY 1 ORDER BY 1"
    assert rows(database, sql) == oracle.sql(sql).fetchall()
    with pytest.raises(ciss.QueryError, match="no table"):
        books.query(sql)
    database.unregister("LINES")
    assert pickle.loads(pickle.dumps(database)).tables() == ["ledger"]


def test_a_registered_stream_is_estimated_and_a_registered_file_is_exact(
    ledger_file: Path, oracle: duckdb.DuckDBPyConnection
) -> None:
    database = ciss.open(":memory:")
    [(truth,)] = oracle.sql(SAMPLED).fetchall()
    database.register("ledger", oracle.sql("FROM ledger"), seed=7)
    answer = database.query(SAMPLED, within="5%")
    assert answer.stop == "tolerance"
    estimate = answer.estimate()
    assert estimate and estimate.low <= truth <= estimate.high
    database.register("ledger", ledger_file)
    assert rows(database, SAMPLED) == [(truth,)]


def test_views_are_saved_for_every_handle(empty: ciss.Database) -> None:
    empty.load("t", pandas.DataFrame({"amount": [1, 2]}))
    empty.view("Large", "FROM t WHERE amount > 1")
    other = ciss.open(empty.path)
    assert other.views() == {"Large": "FROM t WHERE amount > 1"}
    assert rows(other, "FROM large") == [(2,)]
    other.drop_view("large")
    assert empty.views() == {}
