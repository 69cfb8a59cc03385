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
    """The names and rows of the answer, or else the SQLSTATE."""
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


@pytest.mark.parametrize("sql", statements("superset.sql"))
def test_superset(server: Server, real: Server, sql: str) -> None:
    def rows(server: Server) -> list[str]:
        [(oid,)] = outcome(server, "SELECT 'kinds'::regclass::oid")["rows"]
        answer = outcome(server, sql.replace("$OID", str(oid)))
        return sorted(repr(row).replace(str(oid), "$OID") for row in answer["rows"])

    assert rows(server) == rows(real)


def test_similar_to_is_refused_since_the_engine_reads_it_otherwise(server: Server) -> None:
    assert outcome(server, "SELECT COUNT(*) FROM ledger WHERE kind SIMILAR TO 'prem%'") == {"sqlstate": "0A000"}


@pytest.mark.parametrize("template", ["SSSS", "IDDD", "%Y"])
def test_a_template_that_would_be_misread_is_refused(server: Server, template: str) -> None:
    assert outcome(server, f"SELECT to_char(posted, '{template}') FROM ledger LIMIT 1") == {"sqlstate": "0A000"}


def test_a_zone_of_the_session_that_a_column_does_not_follow_is_pointed_out(server: Server) -> None:
    with psycopg.connect(server.url(), options="-c timezone=Asia/Tokyo") as connection:
        notices: list[str | None] = []
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        connection.execute("SELECT COUNT(*) FROM ledger")
        assert not notices
        connection.execute("SELECT COUNT(*) FROM kinds")
        assert "AT TIME ZONE 'Asia/Tokyo'" in str(notices[0])


def notices_of_close_answer(server: Server, sql: str) -> list[str | None]:
    """Checks that a connection with a tolerance gets the true groups, each with its last column within that."""
    truths = {row[:-1]: row[-1] for row in outcome(server, sql)["rows"]}
    notices: list[str | None] = []
    with psycopg.connect(server.url(), options="-c ciss.within=10% -c ciss.confidence=99.9%") as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        estimates = {row[:-1]: row[-1] for row in connection.execute(sql)}
    assert truths and estimates.keys() == truths.keys()
    assert all(abs(estimates[key] - truth) <= abs(truth) * Decimal("0.1") for key, truth in truths.items())
    return notices


@pytest.mark.parametrize("sql", statements("dashboards.sql"))
def test_a_tolerance_on_the_connection_makes_dashboards_estimates(server: Server, sql: str) -> None:
    assert str(notices_of_close_answer(server, sql)).startswith("['estimated within 10%")


@pytest.mark.parametrize("sql", statements("small_groups.sql"))
def test_small_groups_keep_the_tolerance(server: Server, sql: str) -> None:
    notices_of_close_answer(server, sql)
