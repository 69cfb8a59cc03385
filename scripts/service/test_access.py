"""The page under axe-core, and at a phone's width. `AXE` is the path of axe.min.js."""

import os
from pathlib import Path
from typing import Literal

import pytest
from playwright.sync_api import Page, expect

from .browser import address, button, run, settle, view
from .served import Served

PHONE = 360
CLAIMS = [{"column": "kind", "values": ["claim"]}, {"column": "posted", "from": "2020-01-01", "to": "2020-12-31"}]
GROUPED = "SELECT region, SUM(amount) FROM ledger WHERE kind = 'premium' AND reconciled GROUP BY 1"


def assert_nothing_serious(page: Page) -> None:
    page.evaluate(Path(os.environ["AXE"]).read_text() + "; null")
    violations = page.evaluate("async () => (await axe.run()).violations")
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    assert [(found["id"], node["html"], node["failureSummary"]) for found in serious for node in found["nodes"]] == []


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", PHONE)])
def test_axe_finds_nothing_serious(page: Page, served: Served, scheme: Literal["light", "dark"], width: int) -> None:
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(address(served.url, filters=CLAIMS, tolerance="10%"))
    page.evaluate("scheme => document.documentElement.style.colorScheme = scheme", scheme)
    expect(page.locator(".view")).to_have_count(8)
    settle(page)
    assert_nothing_serious(page)
    button(view(page, "By kind"), "Rows").click()
    expect(page.get_by_role("dialog")).to_contain_text("The first 500 rows")
    # Five rows show any fault that 500 do, in far less time.
    page.evaluate("document.querySelectorAll('dialog tr:nth-child(n + 6)').forEach((row) => row.remove())")
    assert_nothing_serious(page)
    page.keyboard.press("Escape")
    button(page, "What changed").click()
    expect(page.locator(".view")).to_have_count(2)
    settle(page)
    assert_nothing_serious(page)
    button(page, "SQL").click()
    for sql in (GROUPED, "SELECT * FROM odd", "SELECT nothing"):
        run(page, sql, "10%")
        assert_nothing_serious(page)


def test_on_a_phone_amounts_and_errors_are_on_screen(page: Page, served: Served) -> None:
    page.set_viewport_size({"width": PHONE, "height": 560})
    page.goto(address(served.url, filters=CLAIMS, tolerance="10%"))
    for tab, views in (("Overview", 8), ("What changed", 2)):
        button(page, tab).click()
        expect(page.locator(".view")).to_have_count(views)
        settle(page)
        edges = page.locator(".figure").evaluate_all("all => all.map((one) => one.getBoundingClientRect().right)")
        assert max(*edges, page.evaluate("document.documentElement.scrollWidth")) <= PHONE
    button(page, "SQL").click()
    run(page, GROUPED, "10%")
    expect(page.locator("#rows .figure").first).to_be_in_viewport(ratio=1)
    run(page, "SELECT * FROM ledger ORDER BY amount LIMIT 1")
    expect(page.locator("#rows td").last).to_be_in_viewport(ratio=0.9)
    page.evaluate("scrollTo(0, 0)")
    run(page, "SELECT nothing")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=0.9)
