"""The SQL tab."""

import codecs
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect

from .browser import address, button, run
from .screen import ENDLESS, MARKUP, ODD_NAME, Downloads, exactly, figures, wait_until
from .served import CISS, Served

SAMPLED = "SELECT SUM(amount) AS v FROM ledger WHERE kind = 'premium' AND policy_id % 10 < 7"
GROUPED = "SELECT channel, SUM(amount) AS v FROM ledger WHERE kind = 'premium' AND reconciled GROUP BY 1 ORDER BY 1"


@pytest.fixture(autouse=True)
def sql_tab(page: Page, served: Served) -> None:
    page.goto(address(served.url, tab="sql"))
    expect(page.locator("textarea")).to_have_value(re.compile("FROM ledger"))


def printed(folder: Path, sql: str, *flags: str) -> bytes:
    return subprocess.check_output([CISS, "query", folder / "db", sql, *flags])


def test_a_query_shows_the_margin_of_the_command_line_and_both_charts(page: Page, folder: Path) -> None:
    run(page, SAMPLED, "1%")
    expect(page.get_by_role("status")).to_have_text("Within 1%")
    [figure] = figures(page.locator("#rows"))
    assert figure.holds(exactly(SAMPLED)[0][0]) and 0 < figure.margin <= figure.value / 100
    assert page.locator("#rows .figure").inner_text() in printed(folder, SAMPLED, "--within", "1%").decode()
    heights = [line.evaluate("line => line.getBBox().height") for line in page.locator("#convergence .range").all()]
    assert len(heights) > 1 and heights[0] > heights[-1] > 0
    assert page.locator("#strata .stratum").count() > 10


def test_the_address_keeps_the_query_and_its_settings(page: Page, browser: Browser) -> None:
    page.get_by_label("Confidence").fill("99%")
    run(page, SAMPLED, "2%")
    with browser.new_page() as elsewhere:
        elsewhere.goto(page.url)
        page.reload()
        for tab in (page, elsewhere):
            expect(tab.locator("textarea")).to_have_value(SAMPLED)
            expect(tab.get_by_role("status")).to_have_text("Within 2%")
            expect(tab.locator("#summary")).to_contain_text("99% confidence")
    page.locator("textarea").fill("SELECT 'half typed")
    expect(page).to_have_url(re.compile("half"))


def test_the_badge_states_the_tolerance_in_force_until_the_form_is_edited(page: Page) -> None:
    run(page, f"{SAMPLED} ERROR WITHIN 5%", "1%")
    for field in (page.get_by_label("Within"), page.locator("textarea")):
        expect(page.get_by_role("status")).to_have_text("Within 5%")
        text = field.input_value()
        field.fill("3%")
        expect(page.get_by_role("status")).to_have_text("Edited since this answer")
        field.fill(text)


def test_errors_take_the_place_of_the_answer_and_give_advice_that_works(page: Page) -> None:
    run(page, "SELECT 1")
    run(page, "SELECT SUM(amuont) FROM ledger")
    expect(page.get_by_role("alert")).to_contain_text('did you mean "amount"?')
    expect(page.locator("#answer")).to_be_hidden()
    run(page, SAMPLED, "1")
    expect(page.get_by_role("alert")).to_contain_text("write 1% for a share")


def test_a_slow_query_shows_that_it_runs_and_stop_ends_it_on_the_server(page: Page, served: Served) -> None:
    page.locator("textarea").fill(ENDLESS)
    page.locator("textarea").press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Running…")
    wait_until(page, lambda: "ciss_queries_in_flight 1\n" in served.metrics())
    button(page, "Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")
    wait_until(page, lambda: "ciss_queries_in_flight 0\n" in served.metrics())


def test_stop_during_the_replay_shows_the_finished_answer(page: Page) -> None:
    # With no timers the replay stays at the first round, and the end of the stream is seen as `done`.
    page.evaluate("""() => {
        window.setInterval = () => {};
        const { read } = ReadableStreamDefaultReader.prototype;
        ReadableStreamDefaultReader.prototype.read = async function () {
            return (window.chunk = await read.call(this));
        };
    }""")
    page.locator("textarea").fill(SAMPLED)
    page.get_by_role("button", name="Run").click()
    page.wait_for_function("() => window.chunk?.done")
    expect(page.get_by_role("status")).to_have_text("Narrowing…")
    button(page, "Stop").click()
    expect(page.get_by_role("status")).to_have_text("Within 1%")


def test_the_csv_of_a_stopped_query_says_that_it_is_unfinished(page: Page, downloads: Downloads) -> None:
    # The first round is passed on, and the rest held back.
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = async (path, options) => {
            const reply = await send(path, options);
            if (path !== "query") return reply;
            const [round] = (await reply.text()).split("\\n");
            const start = (stream) => {
                stream.enqueue(new TextEncoder().encode(`${round}\\n\\n`));
                options.signal.onabort = () => stream.error(options.signal.reason);
            };
            return new Response(new ReadableStream({ start }));
        };
    }""")
    page.locator("textarea").fill(SAMPLED)
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("status")).to_have_text("Narrowing…")
    button(page, "Stop").click()
    expect(page.get_by_role("status")).to_have_text("Stopped")
    name, csv = downloads.take(page)
    heading, row = csv.decode("utf-8-sig").splitlines()
    assert (name, heading) == ("answer-unfinished.csv", "v,v_low,v_high,answer_status") and "unfinished" in row


@pytest.mark.parametrize("sql", ["SELECT * FROM odd ORDER BY total", f"{SAMPLED} ERROR WITHIN 2%"])
def test_the_download_is_the_csv_of_the_command_line_marked_as_utf8(
    page: Page, folder: Path, sql: str, downloads: Downloads
) -> None:
    run(page, sql)
    assert downloads.take(page) == ("answer.csv", codecs.BOM_UTF8 + printed(folder, sql, "--format", "csv"))


def test_a_long_listing_is_parsed_only_as_far_as_it_is_shown_and_downloads_whole(
    page: Page, folder: Path, downloads: Downloads
) -> None:
    page.evaluate("""() => {
        const { parse } = JSON;
        window.parsed = 0;
        JSON.parse = (text, reviver) => ((parsed += text.length), parse(text, reviver));
    }""")
    sql = "SELECT entry_id, amount FROM ledger WHERE entry_id % 40 = 0 ORDER BY 1"
    run(page, sql)
    expect(page.locator("#notes")).to_contain_text("The first 500 of 50,000 rows")
    assert page.evaluate("parsed") < 100_000
    assert downloads.take(page)[1] == codecs.BOM_UTF8 + printed(folder, sql, "--format", "csv")

    page.locator("#rows .scroll").evaluate("box => box.scrollTo(0, 2000)")
    run(page, f"{sql} DESC")
    assert page.locator("#rows .scroll").evaluate("box => box.scrollTop") == 0


def test_markup_stays_text_and_only_amounts_have_separators(page: Page) -> None:
    run(page, f'SELECT "{ODD_NAME}", total, year, year::DOUBLE, COUNT(*) * 1000 FROM odd GROUP BY ALL ORDER BY 2 DESC')
    cells = page.locator("#rows td").all_text_contents()
    assert cells[:5] == [MARKUP, "12,345,678,901,234,567.89", "2024", "2024.0", "1,000"]
    assert page.locator("#rows th").first.text_content() == ODD_NAME
    assert page.locator("#rows script, #rows img, #rows b").count() == 0


def test_a_list_of_quantiles_is_one_cell(page: Page, folder: Path, downloads: Downloads) -> None:
    sql = "SELECT channel, quantile_disc(amount, [0.25, 0.75]) AS q FROM ledger WHERE reconciled GROUP BY 1 ORDER BY 1"
    run(page, sql)
    lists = [f"[{low}, {high}]" for _, (low, high) in exactly(sql)]
    assert page.locator("#rows td:last-child").all_text_contents() == lists
    run(page, sql, "10%")
    expect(page.locator("#rows .figure")).to_have_text([re.compile(r"^\[[-\d., ]+\]")] * len(lists))
    assert downloads.take(page)[1] == codecs.BOM_UTF8 + printed(folder, sql, "--within", "10%", "--format", "csv")


def test_a_long_cell_leaves_room_for_the_others_and_can_be_read(page: Page) -> None:
    run(page, "SELECT repeat('long text ', 56) AS words, 42 AS number")
    expect(page.get_by_role("cell", name="42")).to_be_in_viewport(ratio=1)
    page.locator("#rows .long").click()
    assert page.locator("#rows .long").evaluate("text => text.scrollWidth <= text.clientWidth")
    run(page, "SELECT repeat('long text ', 100000)")
    expect(page.locator("#rows td .long")).to_have_text("long text " * 500 + "… (the CSV has the rest)")


def test_a_row_is_picked_by_its_label_or_by_keys_and_figures_can_be_selected(page: Page) -> None:
    page.locator("textarea").fill(GROUPED)
    page.get_by_role("button", name="Run").click()
    label = page.get_by_role("cell", name="direct")
    label.hover()
    page.mouse.down()
    expect(button(page, "Stop")).to_be_disabled()
    page.mouse.up()
    expect(page.locator("#convergence figcaption")).to_contain_text("v · direct")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("#convergence figcaption")).to_contain_text("v · broker")
    figure = page.locator("#rows .figure b").last
    box = figure.bounding_box()
    assert box
    page.mouse.move(box["x"] + 1, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()").strip() == figure.inner_text()


def test_a_clicked_column_is_set_apart_and_can_be_undone(page: Page) -> None:
    box = page.locator("textarea")
    box.fill("SELECT")
    page.get_by_role("button", name="kind text").click()
    expect(box).to_have_value("SELECT kind")
    box.press("Home")
    page.get_by_role("button", name="Columns of odd").click()
    long_name = page.get_by_role("button", name=ODD_NAME)
    assert long_name.locator("span").evaluate("name => name.scrollWidth <= name.clientWidth")
    long_name.click()
    expect(box).to_have_value(f'"{ODD_NAME}" SELECT kind')
    box.press("Control+z")
    expect(box).to_have_value("SELECT kind")


def test_the_starter_query_follows_the_table_and_gives_rows(page: Page) -> None:
    page.get_by_role("button", name="odd 6 rows").click()
    button(page, "SQL").click()
    page.locator("textarea").press("Control+Enter")
    expect(page.locator("#rows tbody tr")).to_have_count(5)
