"""Headless Chromium and Firefox, and the page as a user works it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

BROWSERS = ["chromium", "firefox"]


@contextmanager
def launch(name: str = "chromium", downloads: Path | None = None) -> Iterator[Browser]:
    """The system's own browser. Playwright drives a stock Firefox by WebDriver BiDi."""
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        if name == "chromium":
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        else:
            program = shutil.which("firefox-esr") or shutil.which("firefox")
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=program, downloads_path=downloads)


def address(url: str, **state: object) -> str:
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in state.items()}
    return f"{url}/#{urlencode(texts)}"


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def view(page: Page, title: str) -> Locator:
    return page.get_by_role("region", name=title, exact=True)


def settle(page: Page) -> None:
    """Waits until every view of the explorer has its last answer."""
    expect(page.locator(".view:is(.total, .totals)")).to_have_attribute("data-state", "exact")
    expect(page.locator(".view:not([data-state=exact], [data-state=tolerance])")).to_have_count(0)


def slots(card: Locator) -> list[tuple[float, float]]:
    """The middle of each slot of a chart that can be brushed."""
    plot = card.get_by_role("slider")
    plot.scroll_into_view_if_needed()
    count = int(plot.get_attribute("aria-valuemax") or 0) + 1
    box = plot.bounding_box()
    assert box
    return [(box["x"] + box["width"] * (slot + 0.5) / count, box["y"] + box["height"] / 2) for slot in range(count)]


def brush(card: Locator, first: int, last: int) -> None:
    """Drags across a chart, and keeps the button down."""
    points = slots(card)
    card.page.mouse.move(*points[first])
    card.page.mouse.down()
    card.page.mouse.move(*points[last], steps=4)


def run(page: Page, sql: str, within: str = "") -> None:
    """Types a query into the SQL tab, and waits for its end."""
    page.get_by_role("textbox", name="SQL").fill(sql)
    page.get_by_label("Within").fill(within)
    page.get_by_role("button", name="Run").click()
    expect(button(page, "Stop")).to_be_disabled()
