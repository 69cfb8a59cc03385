"""Takes the README's picture of the page.

    python -m scripts.service.picture docs/images/page.png DB

DB holds `ledger` and `policies`, as `ciss generate --policies` writes them.
"""

import sys
from pathlib import Path

from PIL import Image

from .browser import address, launch, settle, view
from .served import serve

FILTERS = [
    {"column": "posted", "from": "2021-01-01", "to": "2023-06-30"},
    {"column": "channel", "values": ["broker", "agent"]},
]


def main() -> None:
    picture, database = map(Path, sys.argv[1:])
    with serve(database) as served, launch() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 1000}, device_scale_factor=1.5)
        page.goto(address(served.url, table="ledger", filters=FILTERS, tolerance="2%"))
        view(page, "By channel").wait_for()
        settle(page)
        page.screenshot(path=picture, full_page=True)
    Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(picture, optimize=True)


if __name__ == "__main__":
    main()
