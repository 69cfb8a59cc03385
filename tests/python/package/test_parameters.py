"""Parameters, prepared statements and the DB-API."""

import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

import numpy
import pandas
import pytest
from duckdb import DuckDBPyConnection

import ciss
import ciss.dbapi

TOTALS = "SELECT region, SUM(amount) AS v FROM ledger WHERE kind = ? AND posted >= ? GROUP BY 1 ORDER BY 1"
CLAIMS = ["claim", date(2020, 1, 1)]


def test_values_fill_places_in_order_or_by_name(books: ciss.Database, oracle: DuckDBPyConnection) -> None:
    truth = oracle.execute(TOTALS, CLAIMS).fetchall()
    named = TOTALS.replace("?", "$kind", 1).replace("?", "$since")
    assert list(books.query(TOTALS, CLAIMS)) == truth
    assert list(books.query(named, {"since": "2020-01-01", "kind": "claim"})) == truth
    assert list(books.query(TOTALS, ("claim' OR '' = '", "2020-01-01"))) == []
    assert books.explain(TOTALS, CLAIMS, within="20%").sampled


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        10**37,
        0.1,
        float("inf"),
        Decimal("-123456789012345678901234567890123456.78"),
        Decimal("1E+3"),
        "'; -- £ ?",
        date(2024, 2, 29),
        time(23, 59, 59, 5),
        datetime(2024, 1, 31, 12, 0, 0, 7),
        datetime(2024, 1, 31, 12, tzinfo=timezone(timedelta(hours=-5))),
        pandas.Timestamp("2024-01-31 12:00:00.000000001"),
        numpy.int32(7),
        numpy.array(Decimal("1.5")),
        numpy.array(None),
        numpy.float64(0.5),
        numpy.bool_(False),
        numpy.str_("a"),
        numpy.datetime64("2024-01-31T12:00:00.000000001"),
    ],
    ids=repr,
)
def test_a_value_comes_back_as_it_went(books: ciss.Database, value: object) -> None:
    assert list(books.query("SELECT ? AS v", [value])) == [(value,)]


def test_lists_intervals_and_missing_values(books: ciss.Database) -> None:
    sql = "SELECT COUNT(*) FROM ledger WHERE entry_id IN (?)"
    for ids in ([5, 6, 7], {5, 6, 7}, numpy.arange(5, 8), pandas.Series([5, 6, 7])):
        assert list(books.query(sql, [ids])) == [(3,)]
    noon, span = datetime(2024, 1, 31, 12, tzinfo=UTC), timedelta(hours=-1, microseconds=1)
    assert list(books.query("SELECT ? + ?, ? IS NULL", [noon, span, pandas.NaT])) == [(noon + span, True)]


@pytest.mark.parametrize(
    "params", [None, [], [1, 2], "a", 1, {1}, [b"a"], [object()], [[[1]]], [Decimal("sNaN")], {"other": 1}], ids=str
)
def test_values_that_do_not_fit_are_refused(books: ciss.Database, params: Any) -> None:
    with pytest.raises(ciss.ProgrammingError):
        books.query("SELECT ?", params)


def test_a_prepared_statement_answers_as_its_text_does(books: ciss.Database) -> None:
    prepared = pickle.loads(pickle.dumps(books.prepare(TOTALS)))
    assert (prepared.parameters, prepared.columns) == (["1", "2"], ["region", "v"])
    for values in (CLAIMS, ["premium", "2018-06-01"]):
        answer = prepared.query(values, within="20%")
        assert answer.stop == "tolerance"
        assert list(answer) == list(books.query(TOTALS, values, within="20%"))
        assert list(list(prepared.rounds(values, within="20%"))[-1]) == list(answer)
    with pytest.raises(ciss.ProgrammingError, match="nope"):
        books.prepare("SELECT nope FROM ledger")


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_from_a_connection(books: ciss.Database, oracle: DuckDBPyConnection) -> None:
    read_sql: Any = pandas.read_sql
    truth = read_sql(TOTALS, oracle, params=CLAIMS)
    assert read_sql(TOTALS, ciss.connect(books.path), params=CLAIMS).equals(truth)
    parts = read_sql(TOTALS, ciss.connect(books), params=CLAIMS, chunksize=5)
    assert pandas.concat(parts, ignore_index=True).equals(truth)
    estimates = read_sql(TOTALS, ciss.connect(books, within="20%"), params=CLAIMS)
    assert ((estimates.v_low <= truth.v) & (truth.v <= estimates.v_high)).all()


def test_a_cursor_keeps_to_the_standard(books: ciss.Database, oracle: DuckDBPyConnection) -> None:
    sql = "SELECT * FROM ledger WHERE entry_id % 40 = 0 ORDER BY entry_id"
    with ciss.connect(books) as connection:
        cursor = connection.cursor()
        with pytest.raises(ciss.dbapi.ProgrammingError):
            cursor.fetchone()
        cursor.execute(sql)
        assert cursor.description
        assert cursor.description[-1] == ("amount", ciss.dbapi.NUMBER, None, None, 18, 2, True)
        rows = [cursor.fetchone(), *cursor.fetchmany(), *cursor.fetchmany(5000), *cursor.fetchall()]
        assert rows == oracle.sql(sql).fetchall()
        assert (cursor.rowcount, cursor.fetchone(), cursor.fetchall()) == (len(rows), None, [])
        with pytest.raises(ciss.dbapi.DataError):
            cursor.execute("SELECT 1 % 0")
        with pytest.raises(ciss.dbapi.NotSupportedError):
            cursor.execute("DELETE FROM ledger")
    with pytest.raises(ciss.dbapi.InterfaceError):
        cursor.execute("SELECT 1")
