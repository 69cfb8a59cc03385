"""Headless Chromium. Run as a script, it takes the README's picture of the page.

    python -m scripts.service.browser docs/images/page.png DB

DB holds `ledger` and `policies`, as `ciss generate --policies` writes them.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page, expect, sync_playwright

from .served import serve

PICTURED = """SELECT kind, SUM(amount) AS total
FROM ledger
WHERE kind IN ('premium', 'claim', 'expense', 'commission', 'recovery') AND reconciled AND policy_id % 10 < 7
GROUP BY kind ORDER BY total DESC"""


@contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def run(page: Page, sql: str, within: str) -> None:
    """Types a query into the page, and waits for its end."""
    page.get_by_label("SQL").fill(sql)
    page.get_by_label("Within").fill(within)
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("button", name="Stop")).to_be_disabled()


def main() -> None:
    picture, database = map(Path, sys.argv[1:])
    with serve(database) as served, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=1.5)
        page.goto(served.url)
        # The first run maps the table's pages.
        for _ in range(3):
            run(page, PICTURED, "1%")
        page.mouse.move(0, 0)
        page.screenshot(path=picture, full_page=True)
    Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(picture, optimize=True)


if __name__ == "__main__":
    main()
