"""Queries, and the forms that their answers take."""

import json
import re
from datetime import timedelta
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow
import pytest
from duckdb import DuckDBPyConnection

import ciss

from .conftest import ENDLESS, ROWS, SAMPLED, command


def test_plain_sql_is_exact_in_every_form(books: ciss.Database, oracle: DuckDBPyConnection) -> None:
    sql = "SELECT kind, SUM(amount) AS v, COUNT(*) AS n, MIN(posted) AS since FROM ledger GROUP BY 1 ORDER BY 1"
    answer, truth = books.query(sql), oracle.sql(sql).fetchall()
    assert (answer.stop, answer.columns, len(answer)) == ("exact", ["kind", "v", "n", "since"], len(truth))
    assert list(answer.to_pandas().itertuples(index=False, name=None)) == truth
    assert answer.to_polars().rows() == truth
    assert oracle.from_arrow(answer).fetchall() == truth
    assert [row[1] for row in answer.to_dict()["rows"]] == [row[1] for row in truth]
    assert list(answer.to_pandas(floats=True).v) == pytest.approx([float(row[1]) for row in truth], rel=1e-15)


def test_an_estimate_is_the_commands_and_holds_the_truth(books: ciss.Database, oracle: DuckDBPyConnection) -> None:
    answer = books.query(SAMPLED, within="5%", confidence=0.99)
    frame, [(truth,)] = answer.to_pandas(), oracle.sql(SAMPLED).fetchall()
    assert list(frame.columns) == ["v", "v_low", "v_high"]
    assert frame.v_low[0] < truth < frame.v_high[0]
    assert answer.estimate("v") == pytest.approx(tuple(map(float, frame.iloc[0])))
    assert (answer.stop, answer.confidence, answer.rows_total) == ("tolerance", 0.99, ROWS)
    assert answer.rows_read < ROWS / 2

    printed = command("query", books.path, SAMPLED, "--within", "5%", "--confidence", "99%", "--format", "json")
    assert json.loads(printed.stdout) | {"elapsed_ms": 0} == json.loads(answer.to_json()) | {"elapsed_ms": 0}


def test_amounts_may_be_numbers_or_text(books: ciss.Database) -> None:
    same: list[ciss.Accuracy] = [{"within": "5M"}, {"within": 5e6}, {"width": Decimal(10_000_000), "within": None}]
    found = {books.query(SAMPLED, **accuracy).estimate() for accuracy in same}
    (estimate,) = found
    assert estimate and 0 < estimate.high - estimate.low <= 10e6


def test_rounds_narrow_to_the_answer(books: ciss.Database) -> None:
    rounds = list(books.rounds(SAMPLED, within="2%"))
    assert [step.stop for step in rounds] == [None] * (len(rounds) - 1) + ["tolerance"]
    widths = [found.high - found.low for step in rounds if (found := step.estimate())]
    assert len(widths) > 1 and all(later <= earlier for earlier, later in pairwise(widths))
    assert rounds[-1].estimate() == books.query(SAMPLED, within="2%").estimate()


@pytest.mark.parametrize("limit", ["1us", 1e-6, timedelta(microseconds=1)])
def test_a_missed_tolerance_is_a_warning_at_the_callers_line(books: ciss.Database, limit: Any) -> None:
    with pytest.warns(ciss.AccuracyWarning, match="time limit") as caught:
        assert books.query(SAMPLED, within="0.01%", time_limit=limit).stop == "time_limit"
    assert caught[0].filename == __file__


def test_another_method_says_that_it_rests_on_a_model(books: ciss.Database) -> None:
    with pytest.warns(ciss.AccuracyWarning, match="model"):
        assert books.query(SAMPLED, within="20%", method="pooled").method == "pooled"


@pytest.mark.parametrize(
    ("sql", "options", "error", "message"),
    [
        ("SELECT SUM(amonut) FROM ledger", {}, ciss.QueryError, 'did you mean "amount"'),
        ("DELETE FROM ledger", {}, ciss.QueryError, "SELECT"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, {}, ciss.LimitError, "nest"),
        (ENDLESS, {"time_limit": "20ms"}, TimeoutError, "no estimate"),
        (SAMPLED, {"within": 0.01}, ValueError, "write 1%"),
        (SAMPLED, {"within": "1%", "width": 5}, ciss.OptionError, "not both"),
        (SAMPLED, {"confidence": 95}, ciss.OptionError, "between 0 and 1"),
        (SAMPLED, {"tolerance": "1%"}, TypeError, "tolerance"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_raise_exceptions_that_say_what_is_wrong(
    books: ciss.Database, sql: str, options: dict[str, Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        books.query(sql, **options)


def test_a_notebook_shows_intervals_and_a_bounded_number_of_rows(books: ciss.Database) -> None:
    estimate = books.query(SAMPLED, within="5%")
    for shown in repr(estimate), estimate._repr_html_():
        assert re.search(r"[\d,]+000 ± [\d,]+000", shown) and "95% confidence" in shown
    long = books.query("SELECT entry_id FROM ledger LIMIT 5000")
    assert long._repr_html_().count("<td") == 50 and "4,950 more rows" in repr(long)


def test_users_text_stays_text_in_a_notebook_and_a_plot(empty: ciss.Database) -> None:
    text = "<script>&</script>"
    empty.load("t", pyarrow.table({"kind": [text], "amount": [1.5]}))
    answer = empty.query(f'SELECT kind, SUM(amount) AS "{text}" FROM t GROUP BY 1', within="1%")
    for markup in answer._repr_html_(), answer.plot().svg:
        page = ElementTree.fromstring(markup)
        assert "".join(page.itertext()).count(text) == 2
        assert not [element for element in page.iter() if "script" in element.tag]


def test_a_plot_is_of_the_sample_that_gave_the_answer(empty: ciss.Database, ledger_file: Path, tmp_path: Path) -> None:
    empty.load("ledger", ledger_file, seed=1)
    answer = empty.query(SAMPLED, within="2%")
    answer.plot(tmp_path / "ours.svg")
    command("query", empty.path, SAMPLED, "--within", "2%", "--plot", tmp_path / "commands.svg").check_returncode()
    assert (tmp_path / "ours.svg").read_bytes() == (tmp_path / "commands.svg").read_bytes()
    empty.compact("ledger", reshuffle=True)
    with pytest.raises(ciss.ConflictError, match="changed"):
        answer.plot()
