"""Times the explorer's redrawing while a range of months is dragged.

    python -m scripts.service.brush_speed DB [--browser firefox]

DB holds `ledger`, as `ciss generate` writes it.
"""

import argparse
import statistics
import time
from pathlib import Path

from playwright.sync_api import Page

from .browser import BROWSERS, address, brush, launch, settle, slots, view
from .served import serve

CLOCK = Path(__file__).with_name("brush_clock.js")
MONTHS_BRUSHED = 24
#: The month by which the selection is held.
HELD = 12
SWEEP = [*range(HELD + 1, 107), *range(105, HELD - 1, -1)]


def sweep(page: Page, moves_a_second: float) -> str:
    """Slides a selection to the end of the chart and back, a month at each move."""
    timeline = view(page, "By month of posted")
    brush(timeline, 0, MONTHS_BRUSHED - 1)
    page.mouse.up()
    settle(page)
    points = slots(timeline)
    page.mouse.move(*points[HELD])
    page.mouse.down()
    first_days = [f"BETWEEN DATE '{2015 + month // 12}-{month % 12 + 1:02}-01'" for month in range(len(points))]
    stops = [{"x": x, "filter": day} for (x, _), day in zip(points[HELD:], first_days, strict=False)]
    page.evaluate(CLOCK.read_text(), stops)
    started = time.monotonic()
    for count, slot in enumerate(SWEEP):
        time.sleep(max(started + count / moves_a_second - time.monotonic(), 0))
        page.mouse.move(*points[slot])
    rate = len(SWEEP) / (time.monotonic() - started)
    page.wait_for_function("() => clock.waiting.length === 0")
    page.mouse.up()
    clock = page.evaluate("clock")
    twentieths = statistics.quantiles(clock["latencies"], n=20)
    median, tail = twentieths[9], twentieths[18]
    return (
        f"{clock['views']} views, {len(clock['latencies'])} moves at {rate:.0f} a second: "
        f"median {median:.0f} ms, 95th percentile {tail:.0f} ms, "
        f"median margin of the total {statistics.median(clock['margins']):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("--browser", choices=BROWSERS, default="chromium")
    options = parser.parse_args()
    with serve(options.database) as served, launch(options.browser) as browser:
        for moves_a_second in (15, 60, 15, 60):
            with browser.new_page(viewport={"width": 1440, "height": 1100}) as page:
                page.goto(address(served.url, table="ledger"))
                settle(page)
                print(sweep(page, moves_a_second))


if __name__ == "__main__":
    main()
