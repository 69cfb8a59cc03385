"""psycopg 3, asyncpg, SQLAlchemy, pandas and JDBC get the command's values."""

import asyncio
import os
import subprocess
import threading
from decimal import Decimal
from pathlib import Path
from typing import Any

import asyncpg
import pandas as pd
import psycopg
import pytest
import sqlalchemy

from .samples import ALL_DIGITS, EXACT, HOSTILE, KINDS, KINDS_SCHEMA, SAMPLED, assert_equal, command
from .servers import Server

ENDLESS = "SELECT MAX(a.entry_id - b.policy_id) FROM ledger a, ledger b"
JDBC = os.environ.get("JDBC_JAR", "/usr/share/java/postgresql.jar")


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg_before_and_after_it_prepares(server: Server, database: Path, binary: bool) -> None:
    with psycopg.connect(server.url()) as connection:
        cursor = connection.cursor(binary=binary)
        for sql in EXACT:
            printed = command(database, sql)
            for _ in range(7):
                assert_equal(cursor.execute(sql), printed)
        assert cursor.execute(EXACT[0]).fetchall() == KINDS
        with connection.cursor("portions", binary=binary) as portions:
            portions.itersize = 3
            assert list(portions.execute(EXACT[0])) == KINDS


def test_psycopg_with_tls_and_scram(secure: Server, certificate: Path, database: Path) -> None:
    demands = f"?sslmode=verify-full&sslrootcert={certificate}&require_auth=scram-sha-256"
    with psycopg.connect(secure.url() + demands) as connection:
        assert connection.pgconn.ssl_in_use
        assert_equal(connection.execute(EXACT[2]), command(database, EXACT[2]))


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_psycopg_parameters_of_each_type_stay_values(server: Server, mark: str) -> None:
    with psycopg.connect(server.url()) as connection:
        for name, value in zip(KINDS_SCHEMA.names, KINDS[1], strict=True):
            for test, given in [(mark, value), (f"ANY({mark})", [value])]:
                assert connection.execute(f'SELECT id FROM kinds WHERE "{name}" = {test}', [given]).fetchall() == [(2,)]
        given = [Decimal(ALL_DIGITS), HOSTILE, None]
        assert connection.execute(f"SELECT {mark}, {mark}, {mark}", given).fetchall() == [tuple(given)]


def test_psycopg_estimates_on_request(server: Server, database: Path) -> None:
    estimated = command(database, SAMPLED, "--within", "1%", "--confidence", "99%")
    notices: list[str | None] = []
    with psycopg.connect(server.url(), options="-c ciss.within=1% -c ciss.confidence=99%") as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        for _ in range(7):
            assert_equal(connection.execute(SAMPLED), [estimated[0][:1]])
        connection.execute("SET ciss.bounds = on")
        cursor = connection.execute(SAMPLED)
        assert [column.name for column in cursor.description or []] == ["total", "total_low", "total_high"]
        assert_equal(cursor, estimated)
        connection.rollback()
        connection.execute("SET ciss.within = off")
        assert_equal(connection.execute(SAMPLED), command(database, SAMPLED))
    assert len(notices) == 8 and all("within 1% at 99%" in str(notice) for notice in notices)


def test_psycopg_cancels(server: Server) -> None:
    with psycopg.connect(server.url(), autocommit=True) as connection:
        threading.Timer(1, connection.cancel_safe).start()
        with pytest.raises(psycopg.errors.QueryCanceled, match="user request"):
            connection.execute(ENDLESS)
        assert connection.execute("SELECT COUNT(*) FROM kinds").fetchall() == [(4,)]


def test_asyncpg(server: Server, database: Path) -> None:
    async def ask(connection: Any) -> None:
        for sql in EXACT:
            assert_equal(await connection.fetch(sql), command(database, sql))
        for name, value in zip(KINDS_SCHEMA.names, KINDS[1], strict=True):
            assert await connection.fetchval(f'SELECT id FROM kinds WHERE "{name}" = $1', value) == 2
        assert await connection.fetchval(
            "SELECT SUM(amount) FROM kinds WHERE id = ANY($1::bigint[])", [2, 3]
        ) == Decimal("9999.99")
        assert await connection.fetchval("SELECT $1::numeric", Decimal(ALL_DIGITS)) == Decimal(ALL_DIGITS)
        async with connection.transaction(readonly=True):
            assert [tuple(row) async for row in connection.cursor(EXACT[0], prefetch=3)] == KINDS
        with pytest.raises(asyncpg.UndefinedColumnError):
            await connection.fetch("SELECT nothing FROM kinds")
        estimated = command(database, SAMPLED, "--within", "1%")
        await connection.execute("SET ciss.within = '1%'")
        assert_equal(await connection.fetch(SAMPLED), [estimated[0][:1]])
        await connection.execute("SET ciss.bounds = on")
        assert_equal(await connection.fetch(SAMPLED), estimated)

    async def twice_through_a_pool() -> None:
        async with asyncpg.create_pool(server.url(), min_size=1, max_size=1) as pool:
            for _ in range(2):
                async with pool.acquire() as connection:
                    await ask(connection)

    asyncio.run(twice_through_a_pool())


def test_asyncpg_with_tls_and_scram(secure: Server, certificate: Path) -> None:
    async def rows(server: Server) -> list[tuple[Any, ...]]:
        connection = await asyncpg.connect(f"{server.url()}?sslmode=verify-full&sslrootcert={certificate}")
        found = await connection.fetch(EXACT[0])
        await connection.close()
        return [tuple(row) for row in found]

    assert asyncio.run(rows(secure)) == KINDS
    with pytest.raises(asyncpg.InvalidPasswordError):
        asyncio.run(rows(Server(secure.port, "wrong")))


def reflection(server: Server, driver: str) -> dict[str, Any]:
    inspector = sqlalchemy.inspect(sqlalchemy.create_engine(server.url(f"postgresql+{driver}")))
    about_table = ["get_columns", "get_pk_constraint", "get_foreign_keys", "get_indexes", "get_unique_constraints"]
    about_table += ["get_check_constraints", "get_table_comment", "has_table"]
    about_all = ["get_schema_names", "get_table_names", "get_view_names", "get_sequence_names", "get_temp_table_names"]
    found = {name: sorted(getattr(inspector, name)()) for name in about_all}
    return found | {
        name: repr([getattr(inspector, name)(table) for table in ("kinds", "flagged")]) for name in about_table
    }


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_and_pandas(server: Server, real: Server, database: Path, driver: str) -> None:
    assert reflection(server, driver) == reflection(real, driver)
    engine, tables = sqlalchemy.create_engine(server.url(f"postgresql+{driver}")), sqlalchemy.MetaData()
    tables.reflect(engine, schema="public", views=True)
    kinds = tables.tables["public.kinds"]
    with engine.connect() as connection:
        assert [tuple(row) for row in connection.execute(kinds.select().order_by(kinds.c.id))] == KINDS
        note = kinds.c["Note Text"]
        for test in (note == HOSTILE, note.contains("'); DROP")):
            assert connection.scalars(sqlalchemy.select(kinds.c.id).where(test).limit(5)).all() == [2]
    frame = pd.read_sql(EXACT[2], engine, coerce_float=False)
    assert_equal(frame.itertuples(index=False), command(database, EXACT[2]))
    assert sorted(pd.read_sql("flagged", engine)["id"]) == [1, 3]


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_escapes_a_pattern(server: Server, driver: str) -> None:
    kinds = sqlalchemy.table("kinds", sqlalchemy.column("id"), sqlalchemy.column("Note Text"))
    with sqlalchemy.create_engine(server.url(f"postgresql+{driver}")).connect() as connection:
        for part, expected in [("_b%", [3]), ("\\' $1", [2]), ("/", [])]:
            test = kinds.c["Note Text"].contains(part, autoescape=True)
            assert connection.scalars(sqlalchemy.select(kinds.c.id).where(test)).all() == expected


def jdbc(server: Server, *statements: str, options: str = "") -> list[str]:
    url = f"jdbc:postgresql://127.0.0.1:{server.port}/books?user=ann&password={server.password}{options}"
    line = ["java", "-Duser.timezone=UTC", "-cp", JDBC, str(Path(__file__).with_name("Client.java")), url, *statements]
    return subprocess.check_output(line, text=True).splitlines()


def test_jdbc_past_its_sixth_execution(server: Server, real: Server, database: Path) -> None:
    described = jdbc(real)
    sums = "SELECT kind, COUNT(*), SUM(amount) FROM ledger GROUP BY 1 ORDER BY 1"
    expected = ["|".join(row) for sql in (EXACT[1], sums) for row in 8 * command(database, sql)]
    assert jdbc(server, EXACT[1], sums) == described + expected


def test_jdbc_estimates_over_tls(secure: Server, certificate: Path, database: Path) -> None:
    options = f"&sslmode=verify-full&sslrootcert={certificate}&options=-c%20ciss.within%3D1%25"
    [[estimate, _, _]] = command(database, SAMPLED, "--within", "1%")
    assert [[estimate]] != command(database, SAMPLED)
    assert jdbc(secure, SAMPLED, options=options)[-8:] == 8 * [estimate]
