"""Answers as rows, pickles, charts and files, and on a terminal."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pyarrow.parquet
import pytest
from duckdb import DuckDBPyConnection

import ciss

from .conftest import SAMPLED, command

BY_REGION = "SELECT region, SUM(amount) AS v FROM ledger WHERE kind = 'claim' AND reconciled GROUP BY 1 ORDER BY 1"
QUANTILES = "SELECT kind, quantile_cont(amount, [0.5, 0.9]) AS q FROM ledger WHERE kind = 'premium' GROUP BY 1"
RARE_GROUPS = "SELECT broker_id % 300 AS b, SUM(amount) AS v FROM ledger WHERE reconciled GROUP BY 1 ERROR WITHIN 1B"
SVG = "{http://www.w3.org/2000/svg}"


def test_rows_hold_estimates_where_they_are_allowed(books: ciss.Database, oracle: DuckDBPyConnection) -> None:
    answer = books.query(BY_REGION, within="20%")
    for row, ((region, total), (name, truth)) in enumerate(zip(answer, oracle.sql(BY_REGION).fetchall(), strict=True)):
        assert region == name and total.low <= truth <= total.high
        assert total == pytest.approx(answer.estimate("v", row))
    [(_, [median, high])] = books.query(QUANTILES, within="5%")
    assert median.low <= median.value <= median.high < high.low


@pytest.mark.filterwarnings("ignore::ciss.AccuracyWarning")
@pytest.mark.parametrize("sql", [BY_REGION, QUANTILES, RARE_GROUPS, "FROM ledger LIMIT 0", "SELECT NULL, now()"])
def test_a_pickled_answer_is_whole(books: ciss.Database, sql: str) -> None:
    answer = books.query(sql, within="20%")
    copy = pickle.loads(pickle.dumps(answer))
    assert (copy.to_json(), repr(copy), copy.warnings) == (answer.to_json(), repr(answer), answer.warnings)
    assert copy.to_arrow().equals(answer.to_arrow(), check_metadata=True)
    with pytest.raises(ciss.OptionError, match="pickled"):
        copy.plot()


def test_frames_and_files_say_how_far_to_trust_them(books: ciss.Database, tmp_path: Path) -> None:
    answer = books.query(SAMPLED, within="5%", confidence=0.9)
    about = answer.to_pandas(floats=True).attrs["ciss"]
    assert (about["confidence"], about["tables"]) == (0.9, {"ledger": {"version": 1, "seed": 7}})
    answer.write(tmp_path / "v.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "v.parquet")
    assert table.equals(answer.to_arrow()) and json.loads(table.schema.metadata[b"ciss"]) == about
    with pytest.raises(ciss.StorageError, match="force=True"):
        answer.write(tmp_path / "v.parquet")


def test_the_command_writes_what_it_would_print(books: ciss.Database, tmp_path: Path) -> None:
    asking, path = ("query", books.path, BY_REGION, "--within", "20%"), tmp_path / "v.csv"
    assert "95% confidence" in command(*asking, "--out", path).stdout
    assert path.read_text() == command(*asking, "--format", "csv").stdout
    assert "--force" in command(*asking, "--out", path).stderr
    assert command("query", books.path, "SELECT 1 % 0", "--out", path, "--force").returncode == 1
    assert path.read_text().startswith("region,v,v_low,v_high\n")
    assert command(*asking, "--out", tmp_path / "v.txt").returncode == 1
    assert os.listdir(tmp_path) == ["v.csv"]


def test_a_workbook_rounds_nothing_and_runs_nothing(books: ciss.Database, tmp_path: Path) -> None:
    wide = "123456789012345678901234567890123456.78"
    sql = f"""FROM (VALUES
        ('=1+1', 1234567890123.45, {wide}, 9007199254740993, DATE '2024-02-29', DATE '1800-01-01', true),
        ('007', NULL, 1.5, 1, NULL, DATE '2024-01-01', false)) AS t ("=a", money, wide, id, day, old, flag)"""
    outcome = command("query", books.path, sql, "--out", tmp_path / "v.xlsx")
    assert [line.split('"')[1] for line in outcome.stderr.splitlines()] == ["wide", "id", "old"]
    sheet = openpyxl.load_workbook(tmp_path / "v.xlsx").worksheets[0]
    assert list(sheet.values)[1:] == [
        ("=1+1", 1234567890123.45, wide, "9007199254740993", datetime(2024, 2, 29), "1800-01-01", True),
        ("007", None, "1.50", "1", None, "2024-01-01", False),
    ]
    assert (sheet["A1"].data_type, sheet["A2"].data_type, sheet["B2"].number_format) == ("s", "s", "#,##0.00")


def test_a_workbook_loads_again(books: ciss.Database, empty: ciss.Database, tmp_path: Path) -> None:
    answer = books.query("FROM ledger ORDER BY entry_id LIMIT 3000")
    answer.write(tmp_path / "v.xlsx")
    empty.load("t", tmp_path / "v.xlsx")
    assert list(empty.query("FROM t ORDER BY entry_id")) == list(answer)
    assert isinstance(next(iter(answer))[-1], Decimal)


@pytest.mark.parametrize("sql", ["SELECT repeat('x', 40000)", "SELECT 1 FROM ledger, (VALUES (1), (2), (3))"])
def test_what_a_sheet_cannot_hold_is_refused(books: ciss.Database, tmp_path: Path, sql: str) -> None:
    with pytest.raises(ciss.StorageError, match=r"a cell's|a sheet holds"):
        books.query(sql).write(tmp_path / "v.xlsx")
    assert os.listdir(tmp_path) == []


def test_a_chart_has_error_bars_only_for_estimates(books: ciss.Database) -> None:
    estimated, exact = (ElementTree.fromstring(books.query(BY_REGION, within=x).chart().svg) for x in ("20%", None))
    regions = [region for region, _ in books.query(BY_REGION)]
    assert set(regions) < {(text.text or "").strip() for text in estimated.iter(f"{SVG}text")}
    strokes = [
        sum(line.get("stroke") == "#282828" for line in svg.iter(f"{SVG}polyline")) for svg in (estimated, exact)
    ]
    assert strokes == [3 * len(regions), 0]


def test_times_are_charted_as_lines_and_names_stay_text(books: ciss.Database) -> None:
    sql = "SELECT date_trunc('year', posted) AS y, kind || '<b>' AS k, SUM(amount) FROM ledger GROUP BY 1, 2"
    answer = books.query(sql)
    svg = ElementTree.fromstring(answer.chart().svg)
    assert len(list(svg.iter(f"{SVG}circle"))) == len(answer)
    assert "claim<b>" in {(text.text or "").strip() for text in svg.iter(f"{SVG}text")}
    with pytest.raises(ciss.OptionError, match="cannot be charted"):
        answer.chart(y="k")
    with pytest.raises(ciss.LimitError, match="100 bars"):
        books.query("SELECT entry_id, amount FROM ledger LIMIT 101").chart()


def on_a_terminal(*arguments: str, typed: str = "") -> list[str]:
    reader, writer = os.openpty()
    with subprocess.Popen([sys.executable, "-m", "ciss", *arguments], stdin=subprocess.PIPE, stdout=writer) as process:
        os.close(writer)
        assert process.stdin
        process.stdin.write(typed.encode())
        process.stdin.close()
        printed = b""
        with suppress(OSError):
            while more := os.read(reader, 1 << 16):
                printed += more
    os.close(reader)
    return printed.decode().splitlines()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_gets_the_first_rows_and_is_told_so(books: ciss.Database) -> None:
    sql = "SELECT entry_id, repeat('x', 300) FROM ledger LIMIT 1500"
    capped = on_a_terminal("query", books.path, sql)
    assert (len(capped), capped[-2]) == (
        104,
        "and 1,400 more rows; cells are cut at 200 letters; --show all shows everything",
    )
    assert len(on_a_terminal("query", books.path, sql, "--show", "all")) == 1503
    assert command("query", books.path, sql).stdout.count("x" * 300) == 1500
    shell = "\n".join(on_a_terminal("shell", books.path, typed=f".show 2\n{sql};\n"))
    assert "and 1,498 more rows" in shell and ".show all" in shell


def test_messages_name_keywords(empty: ciss.Database, tmp_path: Path) -> None:
    (tmp_path / "t.csv").write_text("day,amount\n03/04/2020,1.50\n")
    with pytest.raises(ciss.InputError, match='date_order="dmy"'):
        empty.load("t", tmp_path / "t.csv")
    empty.load("t", tmp_path / "t.csv", date_order="dmy")
    with pytest.raises(ciss.ConflictError, match="append=True"):
        empty.load("t", tmp_path / "t.csv", date_order="dmy")
