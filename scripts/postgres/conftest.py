"""One database, served by CISS, with the same tables in a real Postgres."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ..service.served import ciss
from .samples import KINDS, KINDS_SCHEMA, KINDS_TABLE, LEDGER_TABLE, VIEW
from .servers import Server, real_postgres, serve


@pytest.fixture(scope="session")
def database(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("postgres")
    rows = [dict(zip(KINDS_SCHEMA.names, row, strict=True)) for row in KINDS]
    pq.write_table(pa.Table.from_pylist(rows, KINDS_SCHEMA), folder / "kinds.parquet")
    ciss("generate", folder / "ledger.parquet", "--rows", "3M")
    for table in ("kinds", "ledger"):
        ciss("load", folder / "db", folder / f"{table}.parquet", "--seed", 1)
    ciss("view", folder / "db", "flagged", VIEW)
    return folder / "db"


@pytest.fixture(scope="session")
def server(database: Path) -> Iterator[Server]:
    with serve(database, token="sesame") as served:
        yield served


@pytest.fixture(scope="session")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """It signs itself, and its key is beside it."""
    path = tmp_path_factory.mktemp("tls") / "server.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-out", path, "-keyout", path.with_suffix(".key")], check=True, capture_output=True
    )
    return path


@pytest.fixture(scope="session")
def secure(database: Path, certificate: Path) -> Iterator[Server]:
    flags = ["--postgres-cert", str(certificate), "--postgres-key", str(certificate.with_suffix(".key"))]
    with serve(database, *flags, token="sesame") as served:
        yield served


@pytest.fixture(scope="session")
def real() -> Iterator[Server]:
    """It has `kinds` and `flagged`, and an empty `ledger`."""
    with real_postgres() as postgres, psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"{KINDS_TABLE}; {LEDGER_TABLE}; CREATE VIEW flagged AS {VIEW}")
        connection.cursor().executemany(f"INSERT INTO kinds VALUES ({', '.join(['%s'] * len(KINDS[0]))})", KINDS)
        yield postgres
