"""Reading figures off the page, and checking them against DuckDB."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
from playwright.sync_api import Locator, Page

from .browser import button

MARKUP = "<script>document.title=1</script><img src=x onerror=alert(1)>"
ODD_NAME = "<b>note</b> of a length that no list of columns has room for"
#: It would take days.
ENDLESS = "SELECT MAX(a.entry_id - b.policy_id) FROM ledger a, ledger b"


@dataclass
class Figure:
    value: Decimal
    margin: Decimal

    @classmethod
    def read(cls, text: str) -> "Figure":
        found = re.fullmatch(r"([-+]?[\d,.]+)\s*(?:± ([\d,.]+)|exact)?", text.strip())
        assert found, text
        return cls(*(Decimal(number.replace(",", "")) for number in found.groups("0")))

    def holds(self, truth: Decimal) -> bool:
        return abs(self.value - truth) <= self.margin


def figures(within: Locator) -> list[Figure]:
    return [Figure.read(text) for text in within.locator(".figure").all_text_contents()]


def bars(card: Locator) -> dict[str, Figure]:
    return dict(zip(card.locator("li button").all_text_contents(), figures(card), strict=True))


def exactly(sql: str) -> list[Any]:
    return duckdb.execute(sql).fetchall()


def write_parquet(sql: str, file: Path) -> None:
    duckdb.execute(f"COPY ({sql}) TO '{file}'")


def assert_agree(shown: Mapping[Any, Figure], truths: Mapping[Any, Decimal], tolerance: str) -> None:
    assert shown.keys() == truths.keys()
    for key, figure in shown.items():
        assert figure.holds(truths[key]), (key, figure, truths[key])
        assert figure.margin <= Decimal(tolerance) * abs(truths[key]), (key, figure)


@dataclass
class Downloads:
    #: Where Firefox saves files. It does not tell Playwright of them.
    folder: Path

    def take(self, page: Page) -> tuple[str, bytes]:
        """Clicks Download CSV, and gives the name and bytes of the file."""
        if page.context.browser and page.context.browser.browser_type.name == "chromium":
            with page.expect_download() as download:
                button(page, "Download CSV").click()
            return download.value.suggested_filename, download.value.path().read_bytes()
        button(page, "Download CSV").click()
        # The file is empty until its `.part` takes its place.
        wait_until(page, lambda: any(file.stat().st_size for file in self.folder.glob("*.csv")))
        [file] = self.folder.glob("*.csv")
        content = file.read_bytes()
        file.unlink()
        return file.name, content


def wait_until(page: Page, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)
