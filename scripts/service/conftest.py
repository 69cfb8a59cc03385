"""The database, browsers and pages that the tests of the page share."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import pytest
from playwright.sync_api import Browser, Page

from .browser import BROWSERS, launch
from .screen import MARKUP, ODD_NAME, Downloads, write_parquet
from .served import Served, ciss, serve

ODD_ROWS = f"""
    SELECT * FROM (VALUES
        ('{MARKUP}', TIMESTAMP '2024-01-01 00:00', 2024, 12345678901234567.89),
        ('=1+1,"a"', TIMESTAMP '2024-01-31 23:59:59', 2024, -1.50),
        ('Café d''Or £', TIMESTAMP '2024-02-01 00:00', 2023, 20.00),
        ('Café d''Or £', NULL, 2023, 300.00),
        ('"]],"stop":[\\', TIMESTAMP '2024-02-03 12:00', 2023, 4000.00),
        (NULL, TIMESTAMP '2024-02-02 08:00', 2023, 2.00)
    ) AS odd ("{ODD_NAME}", "when", year, total)"""


@pytest.fixture(scope="session")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The database `db`, with the files that it was loaded from."""
    folder = tmp_path_factory.mktemp("page")
    ciss("generate", folder / "ledger.parquet", "--rows", "2M")
    write_parquet(ODD_ROWS, folder / "odd.parquet")
    ciss("load", folder / "db", folder / "ledger.parquet", "--seed", 1)
    ciss("load", folder / "db", folder / "odd.parquet", "--seed", 1, "--measure", "total")
    duckdb.read_parquet(str(folder / "ledger.parquet")).create_view("ledger")
    return folder


@pytest.fixture(scope="session")
def served(folder: Path) -> Iterator[Served]:
    with serve(folder / "db") as served:
        yield served


@pytest.fixture(scope="session")
def downloads(tmp_path_factory: pytest.TempPathFactory) -> Downloads:
    return Downloads(tmp_path_factory.mktemp("downloads"))


@pytest.fixture(scope="session", params=BROWSERS)
def browser(request: pytest.FixtureRequest, downloads: Downloads) -> Iterator[Browser]:
    with launch(request.param, downloads.folder) as browser:
        yield browser


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A tab, in which the page must raise no error, break no content policy and ask no other server for anything."""
    with browser.new_page(viewport={"width": 1440, "height": 1100}) as page:
        faults: list[object] = []
        own = ("http://127.0.0.1:", "blob:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: faults.append(line.text) if "Security" in line.text else None)
        page.on("request", lambda request: None if request.url.startswith(own) else faults.append(request.url))
        yield page
        assert faults == []
