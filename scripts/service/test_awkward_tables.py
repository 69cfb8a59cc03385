"""The explorer on tables that are unlike a ledger, or that change under it."""

from pathlib import Path

from playwright.sync_api import Page, expect

from .browser import address, button, settle, slots, view
from .screen import write_parquet
from .served import ciss, serve

MOVERS = "The groups that moved most"


def load(folder: Path, rows: str, *flags: str) -> Path:
    """Loads the table `books`, and gives its database."""
    write_parquet(rows, folder / "books.parquet")
    ciss("load", folder / "db", folder / "books.parquet", "--measure", "amount", *flags)
    return folder / "db"


def test_values_that_look_alike_are_told_apart_and_each_filters_on_itself(page: Page, tmp_path: Path) -> None:
    rows = """FROM (VALUES ('a' || chr(10) || '  AND b', 64), ('a AND b', 32), ('a AND b ', 16), (' ', 8), ('', 4),
        ('(none)', 2), (NULL, 1)) AS notes (note, amount), (VALUES (DATE '2024-01-01'), ('2024-01-02')) AS days (day)"""
    with serve(load(tmp_path, rows)) as served:
        page.goto(served.url)
        names = ["“a···AND b”", "a AND b", "“a AND b·”", "“·”", "(blank)", "“(none)”", "(none)"]
        expect(view(page, "By note").locator("li button")).to_have_text(names)
        button(page, names[0]).click()
        button(page, "What changed").click()
        expect(view(page, "Total amount").locator(".headline b")).to_have_text(["64", "64", "0"])


def test_versions_with_different_columns_are_compared_on_those_they_share(page: Page, tmp_path: Path) -> None:
    load(tmp_path, "FROM (VALUES ('a', 1), ('b', 2)) AS books (kind, amount)")
    wider = "FROM (VALUES ('a', 'east', 11, 5), ('b', 'west', 2, 5)) AS books (kind, region, amount, fee)"
    with serve(load(tmp_path, wider, "--replace")) as served:
        page.goto(address(served.url, tab="changes"))
        expect(view(page, MOVERS).locator("tbody :is(th, b)")).to_have_text(["kind a", "1", "11", "+10"])
        expect(page.locator("#comparison")).to_contain_text("not ranked: region")
        button(view(page, MOVERS), "Rows of Version 1").click()
        expect(page.get_by_role("dialog").locator("td")).to_have_text(["2", "b", "1", "a"])
        page.keyboard.press("Escape")
        page.get_by_label("Measure").select_option("fee")
        expect(page.locator("#comparison")).to_contain_text("Version 1 has no column of numbers called fee")
        page.goto(address(served.url, tab="changes", filters=[{"column": "region", "values": ["east"]}]))
        expect(page.locator("#comparison")).to_contain_text("Version 1 has no column region")


def test_a_table_that_is_dropped_and_loaded_again_is_asked_again(page: Page, tmp_path: Path) -> None:
    with serve(load(tmp_path, "SELECT 1 AS amount")) as served:
        page.goto(served.url)
        settle(page)
        # A hidden page does not poll, so it never sees that the table was gone.
        page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true }) && null")
        ciss("drop", tmp_path / "db", "books")
        load(tmp_path, "SELECT unnest([20, 300]) AS amount")
        page.evaluate("delete document.hidden")
        expect(view(page, "Total amount").locator(".headline b")).to_have_text("320")


def test_floats_are_summed_without_noise_and_a_nan_does_not_stretch_the_bands(page: Page, tmp_path: Path) -> None:
    rows = "SELECT unnest(['a', 'a', 'b', 'c']) AS kind, unnest(['0.1', '0.2', '50', 'nan'])::DOUBLE AS amount"
    with serve(load(tmp_path, rows)) as served:
        page.goto(served.url)
        expect(view(page, "By kind").locator(".figure")).to_have_text(["NaN", "50", "0.3"])
        expect(view(page, "By size of amount").locator("svg:last-child text")).to_have_text(["1", "10"])


def test_huge_amounts_leave_names_and_axes_readable(page: Page, tmp_path: Path) -> None:
    rows = "SELECT 'kind ' || n AS kind, (n || repeat('1', 29))::DECIMAL(38, 6) AS amount FROM range(1, 3) AS t (n)"
    page.set_viewport_size({"width": 360, "height": 900})
    with serve(load(tmp_path, rows)) as served:
        page.goto(served.url)
        expect(view(page, "By kind").locator("li")).to_have_count(2)
        expect(view(page, "By size of amount").locator("text")).to_contain_text(["2E29"])
        for part in view(page, "By kind").locator("li, li button").all():
            assert part.evaluate("part => part.scrollWidth <= part.clientWidth")


def test_timestamps_with_a_zone_fall_into_days_by_utc(page: Page, tmp_path: Path) -> None:
    rows = """FROM (VALUES (TIMESTAMPTZ '2024-03-02 01:00+02', 1), ('2024-03-01 23:00-02', 20))
        AS books (paid, amount)"""
    with serve(load(tmp_path, rows)) as served:
        page.goto(served.url)
        page.mouse.click(*slots(view(page, "By day of paid (UTC)"))[1])
        expect(page.locator(".chip")).to_contain_text("2 Mar 2024")
        expect(view(page, "Total amount").locator(".headline b")).to_have_text("20")
