"""Answers as CSV and Arrow, parameters, and pages of other sites."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from http.client import HTTPConnection, HTTPResponse
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import duckdb
import pyarrow
import pytest
from playwright.sync_api import Browser

from .served import CISS, Served, parse, serve

ARROW = "application/vnd.apache.arrow.stream"
SAMPLED = "SELECT region, SUM(amount) AS v FROM ledger WHERE kind = 'claim' AND reconciled GROUP BY 1 ORDER BY 1"
LONG = "SELECT * FROM ledger WHERE entry_id % 50 = 0 ORDER BY entry_id"
# Its cost has no known bound, so a worker answers it.
IN_A_WORKER = "SELECT repeat(?, 2) AS twice, ? AS n"


def ask(served: Served, body: object, accept: str = "*/*", **headers: str) -> HTTPResponse:
    connection = HTTPConnection("127.0.0.1", served.port)
    text = body if isinstance(body, str) else json.dumps(body)
    connection.request("POST", "/query", text, {"Accept": accept, **headers})
    return connection.getresponse()


@pytest.mark.parametrize("sql", [LONG, f"{SAMPLED} ERROR WITHIN 5%", "FROM odd ORDER BY total", "FROM odd LIMIT 0"])
def test_csv_is_the_commands(served: Served, folder: Path, sql: str) -> None:
    reply = ask(served, {"sql": sql}, "text/csv")
    assert (reply.headers["content-type"], reply.chunked) == ("text/csv; charset=utf-8", True)
    assert reply.read() == subprocess.check_output([CISS, "query", folder / "db", sql, "--format", "csv"])


def test_arrow_comes_in_batches_and_equals_duckdb(served: Served) -> None:
    batches = list(pyarrow.ipc.open_stream(ask(served, {"sql": LONG}, ARROW)))
    assert len(batches) > 1
    assert [tuple(row.values()) for batch in batches for row in batch.to_pylist()] == duckdb.execute(LONG).fetchall()


def test_rows_come_with_what_they_cannot_say(served: Served) -> None:
    reply = ask(served, {"sql": SAMPLED, "within": "5%", "confidence": 0.9}, ARROW)
    table, about = pyarrow.ipc.open_stream(reply).read_all(), json.loads(reply.headers["ciss-answer"])
    assert table.column_names == ["region", "v", "v_low", "v_high"]
    assert about == json.loads(table.schema.metadata[b"ciss"])
    assert (about["stop"], about["confidence"]) == ("tolerance", 0.9)
    assert about["tables"] == {"ledger": {"version": 1, "seed": 1}}


@pytest.mark.parametrize(
    ("accept", "given"),
    [
        ("text/html, */*", "application/json"),
        ("application/json, text/csv", "application/json"),
        ("application/json;q=0.5, TEXT/CSV", "text/csv"),
        (f"text/csv;q=0, {ARROW}", ARROW),
    ],
)
def test_the_best_rated_form_is_given(served: Served, accept: str, given: str) -> None:
    assert ask(served, {"sql": "SELECT 1"}, accept).headers.get_content_type() == given


def test_errors_and_limits_are_those_of_json(folder: Path) -> None:
    with serve(folder / "db", "--max-answer", "100K") as served:
        assert parse(ask(served, {"sql": "SELECT nope"}, "text/csv").read())["code"] == "bad_sql"
        assert ask(served, {"sql": "SELECT 1", "explain": True}, ARROW).status == 400
        assert ask(served, {"sql": LONG}, "text/csv").status == 413


def test_parameters_stay_values_with_all_their_digits(served: Served) -> None:
    sql = "SELECT COUNT(*) FROM ledger WHERE kind = $kind AND posted >= $since AND region IN ($regions)"
    values = {"kind": "claim", "since": "2020-01-01", "regions": ["Wales", "Scotland"]}
    [(truth,)] = duckdb.execute(sql.replace("($regions)", "$regions"), values).fetchall()
    assert parse(ask(served, {"sql": sql, "params": values}).read())["rows"] == [[truth]]
    assert parse(ask(served, {"sql": sql, "params": values | {"kind": "' OR ''='"}}).read())["rows"] == [[0]]
    digits = "123456789012345678901234567890123456.78"
    reply = ask(served, f'{{"sql": "{IN_A_WORKER}", "params": [\n"a\\n",\n{digits}\n]}}')
    assert parse(reply.read())["rows"] == [["a\na\n", Decimal(digits)]]


@pytest.mark.parametrize("params", [None, [], [1, 2], {"other": 1}, [{"a": 1}], [[[1]]], "1"])
def test_parameters_that_do_not_fit_are_refused(served: Served, params: object) -> None:
    assert ask(served, {"sql": "SELECT ?", "params": params}).status == 400


@contextmanager
def site(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


FETCH = """async ([url, token]) => {
    const headers = { Authorization: `Bearer ${token}`, Accept: "text/csv", "Content-Type": "application/json" };
    const reply = await fetch(url, { method: "POST", headers, body: '{"sql": "SELECT 1 AS n"}' }).catch(() => null);
    return reply && (reply.ok ? [await reply.text(), JSON.parse(reply.headers.get("CISS-Answer")).stop] : reply.status);
}"""


def test_only_the_named_site_can_ask_and_it_needs_the_token(browser: Browser, folder: Path, tmp_path: Path) -> None:
    with (
        site(tmp_path) as dashboard,
        site(tmp_path) as stranger,
        serve(folder / "db", "--allow-origin", f"{dashboard}/", "--token", "open-sesame") as served,
        browser.new_page() as page,
    ):
        page.goto(dashboard)
        assert page.evaluate(FETCH, [f"{served.url}/query", "open-sesame"]) == ["n\n1\n", "exact"]
        assert page.evaluate(FETCH, [f"{served.url}/query", "wrong"]) == 401
        page.goto(stranger)
        assert page.evaluate(FETCH, [f"{served.url}/query", "open-sesame"]) is None
        assert ask(served, {"sql": "SELECT 1"}, Origin=stranger, Authorization="Bearer open-sesame").status == 403


@pytest.mark.parametrize("origin", ["*", "null", "https://*.example.com", "example.com", "https://example.com/app"])
def test_an_origin_is_one_site(folder: Path, origin: str) -> None:
    command = [CISS, "serve", str(folder / "db"), "--listen", "127.0.0.1:0", "--allow-origin", origin]
    assert subprocess.run(command, capture_output=True, timeout=60, check=False).returncode == 2
