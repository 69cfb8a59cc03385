"""The web page, in headless Chromium."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pytest
from playwright.sync_api import Browser, Page, expect

from .browser import chromium, run
from .served import CISS, ciss, serve

SAMPLED = "SELECT SUM(amount) AS v FROM ledger WHERE kind = 'premium' AND policy_id % 10 < 7"
MARKUP = "<script>document.title='run'</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("page")
    ciss("generate", folder / "ledger.parquet", "--rows", "2M")
    (folder / "notes.csv").write_text(f'<b>note</b>,amount\n{MARKUP},12345678901234567.89\n"=1+1,""a""",-1.50\n,2\n')
    for file in ("ledger.parquet", "notes.csv"):
        ciss("load", folder / "db", folder / file, "--seed", 1)
    return folder


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(folder: Path, browser: Browser) -> Iterator[Page]:
    """The page, which must raise no error, break no content policy and ask no other server for anything."""
    with serve(folder / "db") as served, browser.new_page() as page:
        faults: list[object] = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: None if "status of 400" in line.text else faults.append(line.text))
        page.on("request", lambda request: None if served.url in request.url else faults.append(request.url))
        page.goto(served.url)
        expect(page.get_by_label("SQL")).to_have_value(re.compile("FROM ledger"))
        yield page
        assert faults == []


def test_a_typed_query_shows_its_interval_and_both_charts(page: Page, folder: Path) -> None:
    run(page, SAMPLED, "1%")
    expect(page.get_by_role("status")).to_have_text("Within tolerance")
    value, margin = (int(re.sub(r"\D", "", text)) for text in page.locator("#rows td").all_inner_texts()[:2])
    duckdb.read_parquet(str(folder / "ledger.parquet")).create_view("ledger")
    [(truth,)] = duckdb.execute(SAMPLED).fetchall()
    assert abs(value - truth) <= margin <= 0.011 * value
    expect(page.locator("#rows .whisker")).to_have_count(3)
    heights = [line.evaluate("line => line.getBBox().height") for line in page.locator("#convergence .range").all()]
    assert len(heights) > 1 and heights[0] > heights[-1] > 0
    expect(page.locator("#convergence .band")).to_be_visible()
    assert page.locator("#strata .stratum").count() > 10


def test_the_suggested_query_runs_and_a_click_picks_the_plotted_cell(page: Page) -> None:
    run(page, page.get_by_label("SQL").input_value(), "10%")
    page.get_by_role("row").filter(has_text="premium").locator(".value").click()
    expect(page.locator("#convergence figcaption")).to_contain_text("total · premium")


def test_bad_sql_shows_its_error_in_place_of_the_last_answer(page: Page) -> None:
    run(page, "SELECT 1", "")
    run(page, "SELECT SUM(amuont) FROM ledger", "1%")
    expect(page.get_by_role("alert")).to_contain_text('did you mean "amount"?')
    expect(page.locator("#answer")).to_be_hidden()


def test_markup_stays_text_and_decimals_keep_their_digits(page: Page) -> None:
    run(page, "SELECT * FROM notes ORDER BY amount DESC", "")
    assert page.locator("#rows td").all_inner_texts()[:2] == [MARKUP, "12,345,678,901,234,567.89"]
    assert page.locator("#rows th").first.inner_text() == "<b>note</b>"
    expect(page.get_by_role("navigation")).to_contain_text("<b>note</b>")
    assert (page.title(), page.locator("#rows script, #rows img, #rows b, nav b").count()) == ("CISS", 0)


@pytest.mark.parametrize("sql", ["SELECT * FROM notes ORDER BY amount", f"{SAMPLED} ERROR WITHIN 2%"])
def test_the_download_is_the_csv_of_the_command_line(page: Page, folder: Path, sql: str) -> None:
    run(page, sql, "")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    printed = subprocess.check_output([CISS, "query", folder / "db", sql, "--format", "csv"])
    assert download.value.path().read_bytes() == printed


def test_stop_ends_the_query_on_the_server(page: Page) -> None:
    def wait_for_queries(count: int) -> None:
        for _ in range(300):
            if f"ciss_queries_in_flight {count}\n" in page.request.get(f"{page.url}metrics").text():
                return
            page.wait_for_timeout(100)
        pytest.fail(f"the queries in flight never came to {count}")

    page.get_by_label("SQL").fill("SELECT MAX(a.entry_id - b.policy_id) FROM ledger a, ledger b")
    page.get_by_label("SQL").press("Control+Enter")
    wait_for_queries(1)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")
    wait_for_queries(0)


def test_the_page_asks_for_a_token(folder: Path, browser: Browser) -> None:
    with serve(folder / "db", "--token", "open-sesame") as served, browser.new_page() as page:
        page.goto(served.url)
        page.get_by_label("token").fill("open-sesame")
        page.get_by_role("button", name="Unlock").click()
        expect(page.get_by_role("navigation")).to_contain_text("ledger")
