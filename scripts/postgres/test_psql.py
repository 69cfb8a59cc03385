"""psql prints what it prints for a real Postgres with the same tables."""

import subprocess
from pathlib import Path

import pytest

from .samples import EXACT, SAMPLED, command
from .servers import Server

ALIKE = [
    r"\dt",
    r"\d",
    r"\dv",
    r"\di",
    r"\ds",
    r"\df",
    r"\dT",
    r"\dD",
    r"\dp",
    r"\dt public.k*",
    r"\d ledger",
    r"\d kinds",
    r"\d+ kinds",
    r"\d flagged",
    r"\copy (SELECT * FROM kinds ORDER BY id) TO STDOUT",
    r"\copy (SELECT * FROM kinds ORDER BY id) TO STDOUT CSV HEADER",
    EXACT[0],
    "SELECT day - DATE '2000-01-01' AS days, INTERVAL '14 months 3 days' AS span FROM kinds ORDER BY id",
    "SET TIME ZONE 'Asia/Kolkata'; SELECT instant FROM kinds ORDER BY id",
    "BEGIN; SET application_name = a; SAVEPOINT s; SET application_name = b; ROLLBACK TO s; SHOW application_name",
    "BEGIN; SET LOCAL application_name = a; COMMIT; SHOW application_name",
    "PREPARE p (numeric) AS SELECT id FROM kinds WHERE amount = $1; EXECUTE p (-0.01); DEALLOCATE p",
    "BEGIN; DECLARE c CURSOR FOR SELECT id FROM kinds ORDER BY 1; FETCH 2 c; MOVE c; FETCH ALL FROM c; CLOSE c",
]


@pytest.mark.parametrize("line", ALIKE)
def test_as_postgres(server: Server, real: Server, line: str) -> None:
    assert server.psql(line) == real.psql(line)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (r"\l", "books"),
        (r"\dn+", "public"),
        (r"\du", "ann"),
        (r"\dt+", "MB"),
        (r"\dx", "0 rows"),
        (r"\d+ flagged", "WHERE flag"),
        (r"\dconfig ciss.*", "ciss.within"),
        ("SHOW TABLES", "flagged"),
        (f"EXPLAIN {SAMPLED}", "ledger"),
    ],
)
def test_what_differs_from_postgres(server: Server, line: str, shown: str) -> None:
    assert shown in server.psql(line)


def test_values_are_the_commands(server: Server, database: Path) -> None:
    printed = server.psql(EXACT[1], "SET ciss.within = '1%'", SAMPLED, flags="--csv --tuples-only --quiet")
    [exact], [[estimate, _, _]] = command(database, EXACT[1]), command(database, SAMPLED, "--within", "1%")
    assert printed.split() == [",".join(exact), estimate]


def test_passwords_and_tls(secure: Server, certificate: Path) -> None:
    def attempt(server: Server, options: str) -> str:
        line = ["psql", f"{server.url()}?{options}", "-XwAtc", "SELECT COUNT(*) FROM kinds"]
        return subprocess.run(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    assert attempt(secure, f"sslmode=verify-full&sslrootcert={certificate}") == "4\n"
    assert "takes only TLS" in attempt(secure, "sslmode=disable")
    assert "password authentication failed" in attempt(Server(secure.port, "wrong"), "sslmode=require")
