"""The Overview tab, against DuckDB."""

import json
import re
from decimal import Decimal
from pathlib import Path

from playwright.sync_api import Page, expect

from .browser import address, brush, button, settle, slots, view
from .screen import MARKUP, ODD_NAME, Downloads, Figure, assert_agree, bars, exactly, figures, write_parquet
from .served import Served, ciss, serve

CATEGORIES = ["kind", "product", "region", "channel"]
TIMELINE = "By month of posted"
IN_2017_AND_2018 = "posted BETWEEN '2017-01-01' AND '2018-12-31'"


def open_ledger(page: Page, served: Served, **state: object) -> None:
    page.goto(address(served.url, table="ledger", **{"tolerance": "10%", **state}))
    expect(page.locator(".view")).to_have_count(8)
    settle(page)


def assert_views_agree(page: Page, conditions: dict[str, str], tolerance: str) -> None:
    """Each view has every filter but that on its own column."""

    def source(own: str = "") -> str:
        return "FROM ledger WHERE " + " AND ".join(["true", *(conditions[name] for name in conditions if name != own)])

    [totals] = exactly(f"SELECT SUM(amount), COUNT(*) {source()}")
    assert figures(view(page, "Total amount")) == [Figure(total, Decimal(0)) for total in totals]
    for column in CATEGORIES:
        truths = dict(exactly(f"SELECT {column}, SUM(amount) {source(column)} GROUP BY 1"))
        assert_agree(bars(view(page, f"By {column}")), truths, tolerance)
    largest = [f"{amount:,}" for (amount,) in exactly(f"SELECT amount {source()} ORDER BY 1 DESC LIMIT 10")]
    assert view(page, "Largest entries").locator("td:first-child").all_text_contents() == largest


def test_a_table_opens_as_an_overview_with_no_typing(page: Page, served: Served) -> None:
    page.goto(served.url)
    titles = ["Total amount", TIMELINE, *(f"By {name}" for name in CATEGORIES), "By size of amount", "Largest entries"]
    expect(page.locator(".view h2")).to_have_text(titles)
    settle(page)
    assert_views_agree(page, {}, "0.01")


def test_a_brush_and_a_bar_filter_the_other_views_and_one_click_makes_them_exact(page: Page, served: Served) -> None:
    open_ledger(page, served)
    brush(view(page, TIMELINE), 24, 47)
    page.mouse.up()
    button(view(page, "By kind"), "premium").click()
    expect(page.locator(".chip")).to_have_text(["posted 2017 to 2018×", "kind premium×"])  # noqa: RUF001
    settle(page)
    conditions = {"posted": IN_2017_AND_2018, "kind": "kind = 'premium'"}
    assert_views_agree(page, conditions, "0.1")
    assert all(figure.margin > 0 for figure in bars(view(page, "By channel")).values())
    expect(view(page, "By channel")).to_contain_text("Within 10%")
    expect(view(page, "Total amount")).to_contain_text("Confirmed exactly. The estimate was")

    button(page, "Make exact").click()
    expect(page.locator(".view[data-state=exact]")).to_have_count(8)
    assert_views_agree(page, conditions, "0")

    page.reload()
    expect(page.locator(".view")).to_have_count(8)
    settle(page)
    assert_views_agree(page, conditions, "0.1")
    page.go_back()
    expect(page.locator(".chip")).to_have_count(1)


def test_each_month_and_band_tells_its_figure_and_can_be_picked_by_keys(page: Page, served: Served) -> None:
    open_ledger(page, served, filters=[{"column": "channel", "values": ["broker"]}])
    brokered = "SELECT SUM(amount) FROM ledger WHERE channel = 'broker' AND"
    page.mouse.move(*slots(view(page, TIMELINE))[14])
    expect(view(page, TIMELINE).locator(".readout")).to_contain_text("Mar 2016")
    [(truth,)] = exactly(f"{brokered} posted BETWEEN '2016-03-01' AND '2016-03-31'")
    assert figures(view(page, TIMELINE))[0].holds(truth)

    spread = view(page, "By size of amount")
    spread.get_by_role("slider").press("End")
    while "1,000 to under 10,000" not in spread.locator(".readout").inner_text().replace("-1,000", ""):
        page.keyboard.press("ArrowLeft")
    [(truth,)] = exactly(f"{brokered} amount >= 1000 AND amount < 10000")
    assert figures(spread)[0].holds(truth)
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator(".chip").last).to_contain_text("100 to under 10,000")
    settle(page)
    assert_views_agree(page, {"channel": "channel = 'broker'", "amount": "amount >= 100 AND amount < 10000"}, "0.1")


def test_a_moving_brush_is_time_limited_and_one_at_rest_narrows(page: Page, served: Served) -> None:
    open_ledger(page, served)
    page.evaluate("""() => {
        const send = fetch;
        window.sent = [];
        window.fetch = (path, options) => (options.body && sent.push(options.body), send(path, options));
    }""")
    brush(view(page, TIMELINE), 24, 47)
    expect(page.locator(".chip")).to_contain_text("2017 to 2018")
    settle(page)
    assert_views_agree(page, {"posted": IN_2017_AND_2018}, "0.1")
    first, *_ = map(json.loads, page.evaluate("sent"))
    assert len(first) == 6 and all("time_limit" in query for query in first)
    # Seven views can hold estimates, and one confidence is promised for all.
    assert all(7 * (1 - query["confidence"]) < 0.05001 for query in first)
    expect(page.locator("#promise")).to_contain_text("With 95% confidence")


def test_under_a_moving_brush_only_the_views_that_fall_behind_go_stale(page: Page, served: Served) -> None:
    open_ledger(page, served)
    # However busy the machine, the pointer never rests and every answer has kept up.
    page.evaluate("""() => {
        window.setTimeout = () => {};
        const send = fetch;
        window.fetch = async (path, options) => {
            const body = options.body?.replaceAll('"10ms"', '"10s"');
            const text = await (await send(path, { ...options, body })).text();
            return new Response(text.replace(/"elapsed_ms":[^,}]+/g, '"elapsed_ms":1'));
        };
    }""")
    total = view(page, "Total amount")
    brush(view(page, TIMELINE), 24, 35)
    expect(total).to_have_attribute("data-sql", re.compile("2017-12-31"))
    total.evaluate("""(card) => {
        window.changes = 0;
        new MutationObserver(() => changes++).observe(card, { attributeFilter: ["data-state"] });
    }""")
    page.mouse.move(*slots(view(page, TIMELINE))[47])
    expect(total).to_have_attribute("data-sql", re.compile("2018-12-31"))
    assert page.evaluate("changes") == 0
    expect(view(page, "Largest entries").locator(".badge")).to_have_text("Updating…")


def test_requests_for_an_earlier_filter_are_cancelled(page: Page, served: Served) -> None:
    open_ledger(page, served)
    page.evaluate("""() => {
        const send = fetch;
        window.held = [];
        window.fetch = (path, options) => {
            if (!options.body?.includes("'claim'")) return send(path, options);
            held.push(options.signal);
            return new Promise((_, fail) => options.signal.addEventListener("abort", fail));
        };
    }""")
    button(view(page, "By kind"), "claim").click()
    page.wait_for_function("() => held.length >= 6")
    expect(view(page, "By region")).to_have_attribute("data-state", "stale")
    button(page, "Clear all").click()
    assert page.evaluate("held.every((signal) => signal.aborted)")
    settle(page)
    assert_views_agree(page, {}, "0.1")


def test_a_view_drills_down_to_its_rows_and_opens_as_sql(page: Page, served: Served, downloads: Downloads) -> None:
    open_ledger(page, served, filters=[{"column": "kind", "values": ["claim"]}], largest="lowest")
    button(view(page, "By region"), "Rows").click()
    rows = page.get_by_role("dialog")
    expect(rows).to_contain_text("The first 500 rows, lowest amount first")
    lowest = exactly("SELECT amount FROM ledger WHERE kind = 'claim' ORDER BY 1 LIMIT 500")
    assert rows.locator("td:first-child").all_text_contents() == [f"{amount:,}" for (amount,) in lowest]
    name, csv = downloads.take(page)
    assert (name, csv.count(b",claim,")) == ("first-500-rows.csv", 500)
    button(rows, "Close").click()

    button(view(page, "By channel"), "Open as SQL").click()
    expect(page.get_by_role("status")).to_have_text("Within 10%")
    names = page.locator("#rows tbody td:first-child").all_text_contents()
    truths = dict(exactly("SELECT channel, SUM(amount) FROM ledger WHERE kind = 'claim' GROUP BY 1"))
    assert_agree(dict(zip(names, figures(page.locator("#rows")), strict=True)), truths, "0.1")


def test_odd_names_and_values_stay_text_and_filter_rightly(page: Page, served: Served) -> None:
    def assert_total(total: str) -> None:
        expect(view(page, "Total total").locator(".headline b")).to_have_text(total)

    page.goto(served.url)
    page.get_by_role("button", name="odd 6 rows").click()
    assert_total("12,345,678,901,238,888.39")
    notes = view(page, f"By {ODD_NAME}")
    button(notes, MARKUP).click()
    assert_total("12,345,678,901,234,567.89")
    assert (page.title(), page.locator("main script, main img, h2 b, .chip b, nav b").count()) == ("odd · CISS", 0)
    for value in (MARKUP, "Café d'Or £", "(none)"):
        button(notes, value).click()
    assert_total("322.00")
    button(page, "Clear all").click()
    days = view(page, "By day of when")
    expect(days).to_contain_text("With no when 300.00")
    brush(days, 1, 30)
    page.mouse.up()
    assert_total("-1.50")


def test_an_address_with_faulty_choices_shows_the_whole_table(page: Page, served: Served) -> None:
    faulty: list[object] = [
        None,
        {"column": "gone", "values": ["a"]},
        {"column": "amount", "from": "0 OR true", "to": None},
    ]
    faulty += [{"column": "posted", "from": "2020-02-31", "to": "2020-03-05"}, {"column": "kind", "from": 1, "to": 2}]
    open_ledger(page, served, filters=faulty, by=[*CATEGORIES, 7, "gone"], measure="kind", level="1", tab="none")
    assert_views_agree(page, {}, "0.1")
    page.goto(address(served.url, table="gone"))
    expect(page.get_by_text("There is no table called gone")).to_be_visible()


def test_a_table_with_no_measure_counts_rows_and_a_stand_in_date_keeps_the_axis_short(
    page: Page, tmp_path: Path
) -> None:
    rows = "SELECT (['2020-05-01', '2021-05-01', '9999-12-31'])[n % 3 + 1]::DATE AS ends FROM range(10) AS t (n)"
    write_parquet(rows, tmp_path / "terms.parquet")
    ciss("load", tmp_path / "db", tmp_path / "terms.parquet")
    with serve(tmp_path / "db") as served:
        page.goto(served.url)
        expect(view(page, "By year of ends").locator("text")).to_contain_text(["2020", "2021", "9999"])
        page.mouse.click(*slots(view(page, "By year of ends"))[2])
        expect(view(page, "Number of rows").locator(".headline b")).to_have_text("3")
        button(page, "What changed").click()
        expect(view(page, "Number of rows").locator("h3")).to_have_text(["2020", "2021", "Change"])
