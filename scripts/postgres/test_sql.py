"""SQL on the catalogue, and Postgres's own spellings, against a real Postgres; and the forms that BI tools send."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg
import pytest

from .servers import Server


def statements(name: str) -> list[str]:
    return [line for line in Path(__file__).with_name(name).read_text().splitlines() if line and line[:2] != "--"]


def outcome(server: Server, sql: str) -> Any:
    """The names, types and rows of the answer, or else the SQLSTATE."""
    with psycopg.connect(server.url()) as connection:
        try:
            cursor = connection.execute(sql)
        except psycopg.Error as error:
            return {"sqlstate": error.sqlstate}
        return {"names": [column.name for column in cursor.description or []], "rows": cursor.fetchall()}


@pytest.mark.parametrize("sql", statements("catalogue.sql"))
def test_catalogue(server: Server, real: Server, sql: str) -> None:
    assert outcome(server, sql) == outcome(real, sql)


@pytest.mark.parametrize("sql", statements("dialect.sql"))
def test_dialect(server: Server, real: Server, sql: str) -> None:
    unnamed = {"names": None}
    assert outcome(server, sql) | unnamed == outcome(real, sql) | unnamed


@pytest.mark.parametrize("sql", statements("dashboards.sql"))
def test_a_tolerance_on_the_connection_makes_dashboards_estimates(server: Server, sql: str) -> None:
    truths = {row[:-1]: row[-1] for row in outcome(server, sql)["rows"]}
    notices: list[str | None] = []
    with psycopg.connect(server.url(), options="-c ciss.within=10% -c ciss.confidence=99.9%") as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        estimates = {row[:-1]: row[-1] for row in connection.execute(sql)}
    assert str(notices).startswith("['estimated within 10%")
    assert estimates.keys() == truths.keys()
    assert all(abs(estimates[key] - truth) <= abs(truth) * Decimal("0.1") for key, truth in truths.items())
