"""A synthetic ledger, and DuckDB's view of it as the oracle."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pytest

import ciss

ROWS = 400_000
SAMPLED = "SELECT SUM(amount) AS v FROM ledger WHERE kind = 'claim' AND policy_id % 2 = 0"
ENDLESS = "SELECT MAX(a.entry_id % (b.policy_id + 1)) FROM ledger a, ledger b"


def command(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Run the `ciss` command of the package."""
    return subprocess.run([sys.executable, "-m", "ciss", *arguments], capture_output=True, text=True, check=False)


@pytest.fixture(scope="session")
def ledger_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("source") / "ledger.parquet"
    command("generate", path, "--rows", str(ROWS), "--seed", "1").check_returncode()
    return path


@pytest.fixture
def oracle(ledger_file: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect() as connection:
        connection.read_parquet(str(ledger_file)).create_view("ledger")
        yield connection


@pytest.fixture(scope="session")
def books(tmp_path_factory: pytest.TempPathFactory, ledger_file: Path) -> ciss.Database:
    """A database with the ledger, which tests leave as it is."""
    database = ciss.open(tmp_path_factory.mktemp("books"))
    database.load("ledger", ledger_file, seed=7)
    return database


@pytest.fixture
def empty(tmp_path: Path) -> ciss.Database:
    return ciss.open(tmp_path / "books")
