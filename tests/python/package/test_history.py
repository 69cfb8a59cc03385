"""Earlier versions, undo, tags and vacuum."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow
import pytest
from duckdb import DuckDBPyConnection

import ciss


def month(number: int, *amounts: int) -> pyarrow.Table:
    return pyarrow.table({"month": [number] * len(amounts), "amount": amounts})


def total(database: ciss.Database, at: str = "") -> object:
    return database.query(f"SELECT SUM(amount) FROM t {at}").to_dict()["rows"][0][0]


def test_a_restatement_is_recorded_undone_and_erased(tmp_path: Path) -> None:
    books = ciss.open(tmp_path, user="books")
    books.load("t", month(1, 5, 7), append=True, measure="amount")
    assert books.tag("t", "close", message="audited").version == 1
    then = datetime.now(UTC)
    books.load("t", month(1, 30), replace_where="month = 1", message="restated")
    assert [total(books, at) for at in ("", "AT (TAG => 'close')", f"AT (TIMESTAMP => '{then}')")] == [30, 12, 12]
    version = books.version("t", 2)
    assert (version.user, version.message, version.condition) == ("books", "restated", "month = 1")

    undo = books.undo("t", message="by mistake")
    assert (undo.undone["version"], undo.commit["message"], total(books)) == (2, "by mistake", 12)
    with pytest.raises(ciss.ConflictError, match="undone it already"):
        books.undo("t", 2)
    with pytest.raises(ciss.ConflictError, match="has tags"):
        books.drop("t")
    assert [done.rows_erased for done in books.vacuum()] == [0]
    assert [done.rows_erased for done in books.vacuum("t", keep=timedelta(0))] == [1]
    assert [version["kept"] for version in books.history("t").versions] == [True, False, True]
    with pytest.raises(ciss.QueryError, match="no longer kept"):
        total(books, "AT (VERSION => 2)")
    books.untag("t", "close")
    assert (books.vacuum(keep="0")[0].rows_erased, books.info("t").history_bytes) == (2, 0)


def test_a_restatement_that_matches_nothing_warns(empty: ciss.Database) -> None:
    empty.load("t", month(1, 5))
    with pytest.warns(ciss.LoadWarning, match="no row of the table meets"):
        empty.load("t", month(2, 1), replace_where="month = 2")


def test_an_earlier_version_has_the_rows_that_were_loaded(
    empty: ciss.Database, ledger_file: Path, oracle: DuckDBPyConnection
) -> None:
    empty.load("ledger", ledger_file, seed=1)
    condition = "year(posted) = 2024"
    empty.load("ledger", oracle.sql(f"FROM ledger WHERE {condition} AND entry_id % 9 = 0"), replace_where=condition)
    empty.compact("ledger", reshuffle=True, message="a new sample")
    oracle.register("earlier", empty.query("SELECT * FROM ledger AT (VERSION => 1)").to_arrow())
    assert (
        oracle.sql("(FROM ledger EXCEPT ALL FROM earlier) UNION (FROM earlier EXCEPT ALL FROM ledger)").fetchall() == []
    )
