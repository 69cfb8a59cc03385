"""Living inside a Python process: threads, signals, forks, and the command."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest

import ciss

from .conftest import ENDLESS, SAMPLED, command

ON_DATAFUSION = "SELECT MAX(amount) FROM ledger WHERE policy_id % 2 = 0"


@contextmanager
def interrupted_soon() -> Iterator[None]:
    """Sends Ctrl-C from a Python thread, which can only run if the call has released the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_a_query_and_the_next_one_works(books: ciss.Database) -> None:
    with interrupted_soon():
        books.query(ENDLESS)
    # This needs the threads that the join had, so it would run out of time if that still held them.
    assert books.query(ON_DATAFUSION, time_limit="20s").stop == "exact"


def test_ctrl_c_stops_a_load_which_leaves_nothing(empty: ciss.Database) -> None:
    with duckdb.connect() as connection, interrupted_soon():
        empty.load("t", connection.sql("SELECT range % 1000 AS amount FROM range(1_000_000_000_000)"))
    assert not Path(empty.path).exists()


def test_threads_share_a_database(books: ciss.Database) -> None:
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: books.query(SAMPLED, within="5%").estimate(), range(40)))
    assert found == {books.query(SAMPLED, within="5%").estimate()}


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_or_pickled_database_answers(books: ciss.Database) -> None:
    expected = books.query(ON_DATAFUSION).estimate()
    assert pickle.loads(pickle.dumps(books)).query(ON_DATAFUSION).estimate() == expected
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(books.query(ON_DATAFUSION).estimate() != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_database_stays_put_when_the_working_directory_changes(
    books: ciss.Database, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(Path(books.path).parent)
    relative = ciss.open(Path(books.path).name)
    monkeypatch.chdir("/")
    assert relative.tables() == ["ledger"]


def test_the_command_has_its_exit_statuses(books: ciss.Database) -> None:
    assert command("--version").stdout == f"ciss {ciss.__version__}\n"
    statuses = [command("query", books.path, *more).returncode for more in (["SELECT 1"], ["SELECT nothing"], [])]
    assert statuses == [0, 1, 2]


def test_importing_loads_no_heavy_library() -> None:
    check = "import sys, ciss; sys.exit(bool({'pandas', 'polars', 'pyarrow', 'pyspark'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)
