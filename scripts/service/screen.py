"""Reading figures off the page, and checking them against DuckDB."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb
from playwright.sync_api import Locator, Page

from .browser import button
from .served import Served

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


def assert_agree(shown: Mapping[Any, Figure], truths: Mapping[Any, Decimal], tolerance: str) -> None:
    assert shown.keys() == truths.keys()
    for key, figure in shown.items():
        assert figure.holds(truths[key]), (key, figure, truths[key])
        assert figure.margin <= Decimal(tolerance) * abs(truths[key]), (key, figure)


def downloaded(within: Page | Locator) -> tuple[str, bytes]:
    """The name and bytes of the file that Download CSV saves."""
    page = within if isinstance(within, Page) else within.page
    with page.expect_download() as download:
        button(within, "Download CSV").click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def wait_for_metric(page: Page, served: Served, line: str) -> None:
    for _ in range(600):
        if re.search(f"^{line}$", served.metrics(), re.MULTILINE):
            return
        page.wait_for_timeout(100)
    raise AssertionError(f"the metrics never had {line}")
