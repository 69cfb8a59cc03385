"""The `ciss` command against SeaweedFS, whose `weed` must be on the PATH. DuckDB gives the true answers."""

import itertools
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pytest
from scripts.object_storage.proxy import Exchange, Proxy, round_trips
from scripts.object_storage.seaweed import ACCESS_KEY, BUCKET, SECRET_KEY, Seaweed, environment

SCAN = "SELECT COUNT(*), SUM(amount) FROM ledger WHERE policy_id % 3 = 1"


@dataclass
class Lake:
    """One test's database."""

    server: Seaweed
    proxy: Proxy
    folder: Path

    @property
    def url(self) -> str:
        return f"s3://{BUCKET}/{self.folder.name}"

    def run(self, command: str, *arguments: object, cache: str = "cache", **variables: str) -> Any:
        line = [os.environ["CISS"], command, self.url, *map(str, arguments)]
        variables = environment(self.proxy.port, self.folder / cache) | variables
        return subprocess.run(line, env=variables, capture_output=True, text=True, check=False, timeout=200)

    def succeed(self, command: str, *arguments: object, cache: str = "cache") -> str:
        done = self.run(command, *arguments, cache=cache)
        assert done.returncode == 0, done.stderr
        return str(done.stdout)

    def rows(self, sql: str, cache: str = "cache") -> Any:
        return json.loads(self.succeed("query", sql, "--format", "json", cache=cache), parse_float=Decimal)["rows"]


def truth(sql: str, *files: Path) -> list[list[Any]]:
    with duckdb.connect() as oracle:
        oracle.read_parquet(list(map(str, files))).create_view("ledger")
        return [list(row) for row in oracle.execute(sql).fetchall()]


def generate(file: Path, rows: str, seed: int) -> Path:
    subprocess.run([os.environ["CISS"], "generate", file, "--rows", rows, "--seed", str(seed)], check=True)
    return file


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Seaweed]:
    with Seaweed(tmp_path_factory.mktemp("weed")) as running:
        yield running


@pytest.fixture(scope="module")
def ledger(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Enough rows for a head and a body, and for an upload in parts."""
    return generate(tmp_path_factory.mktemp("data") / "ledger.parquet", "4M", 1)


@pytest.fixture
def lake(server: Seaweed, tmp_path: Path) -> Iterator[Lake]:
    with Proxy(server.port) as proxy:
        yield Lake(server, proxy, tmp_path)


def test_round_trips_are_the_longest_chain() -> None:
    times = [(0, 1), (1, 9), (1.1, 2), (1.2, 2.1), (3, 4)]
    assert round_trips([Exchange(began, ended, 0) for began, ended in times]) == 3


def test_every_command_works_and_a_cold_estimate_takes_few_round_trips(lake: Lake, ledger: Path) -> None:
    lake.succeed("load", ledger, "--seed", 1)
    assert lake.rows(SCAN) == truth(SCAN, ledger)

    sql = "SELECT SUM(amount) FROM ledger WHERE kind = 'premium' AND posted > DATE '2019-05-01'"
    lake.proxy.delay, lake.proxy.exchanges = 0.5, []
    [[cell]] = lake.rows(sql + " ERROR WITHIN 2%", cache="empty")
    assert cell["low"] <= truth(sql, ledger)[0][0] <= cell["high"]
    assert round_trips(lake.proxy.exchanges) <= 8
    lake.proxy.delay, lake.proxy.exchanges = 0, []
    assert lake.rows(sql + " ERROR WITHIN 2%", cache="empty") == [[cell]]
    assert len(lake.proxy.exchanges) == 1

    lake.succeed("compact", "ledger", "--recluster", "region")
    lake.succeed("verify")
    lake.succeed("export", "ledger", lake.folder / "out.parquet")
    assert truth(SCAN, lake.folder / "out.parquet") == truth(SCAN, ledger)
    assert "ledger" in lake.succeed("info")
    lake.succeed("drop", "ledger")
    assert "there is no" in lake.run("query", SCAN).stderr


def test_processes_that_append_at_once_lose_no_rows_and_load_no_file_twice(lake: Lake) -> None:
    files = [generate(lake.folder / f"{seed}.parquet", "2000", seed) for seed in range(7)]
    lake.succeed("load", files[0], "--table", "ledger")
    lake.proxy.delay = 0.02
    with ThreadPoolExecutor(8) as pool:
        runs = list(
            pool.map(lambda file: lake.run("load", file, "--table", "ledger", "--append"), files[1:] + files[-1:])
        )
    [refusal] = [run.stderr for run in runs if run.returncode]
    assert "has the same content" in refusal
    assert lake.rows(SCAN) == truth(SCAN, *files)
    lake.succeed("verify")


def test_wrong_or_missing_credentials_are_named_and_not_shown(lake: Lake) -> None:
    wrong = lake.run("query", SCAN, AWS_SECRET_ACCESS_KEY=SECRET_KEY + "x")
    assert wrong.returncode == 1
    assert "SignatureDoesNotMatch" in wrong.stderr
    assert ACCESS_KEY not in wrong.stderr and SECRET_KEY not in wrong.stderr
    # The machine's role is asked of our own server, which has none to give.
    metadata = f"http://127.0.0.1:{lake.proxy.port}"
    missing = lake.run("query", SCAN, AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="", AWS_METADATA_ENDPOINT=metadata)
    assert missing.returncode == 1
    assert "AWS_ACCESS_KEY_ID is not set" in missing.stderr


def test_a_server_killed_in_the_middle_gives_a_clear_error_and_leaves_the_table_whole(lake: Lake, ledger: Path) -> None:
    def interrupt(is_middle: Callable[[str], bool], command: str, *arguments: object) -> None:
        lake.proxy.watch = lambda path: lake.server.kill() if is_middle(path) else None
        failed = lake.run(command, *arguments, cache="interrupted")
        assert (failed.returncode, failed.stdout) == (1, "")
        assert lake.url in failed.stderr and "check that the server is up" in failed.stderr
        lake.proxy.watch = lambda path: None
        lake.server.start()

    lake.succeed("load", ledger)
    interrupt(lambda path: "partNumber=2" in path, "load", ledger, "--append", "--allow-duplicate")
    requests = itertools.count()
    interrupt(lambda path: next(requests) == 6, "query", SCAN)
    assert lake.rows(SCAN, cache="interrupted") == truth(SCAN, ledger)
    lake.succeed("verify")
