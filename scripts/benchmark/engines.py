"""Each engine with its own native copy of the data, timed in the same way."""

import json
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

# Every engine runs the whole list once to warm up, and then this many times. Between two runs of a query all the
# others run, so that the processor's caches do not hold its rows.
PASSES = 3

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Source:
    """A table, the order that suits it in ClickHouse, and the columns that CISS is to index."""

    table: str
    file: Path
    sort_key: str
    indexes: tuple[str, ...] = ()


def timed(run: Callable[[str], object], statements: list[str]) -> list[float]:
    """The median milliseconds of each statement."""

    def once(sql: str) -> float:
        start = time.perf_counter()
        run(sql)
        return 1e3 * (time.perf_counter() - start)

    passes = [[once(sql) for sql in statements] for _ in range(1 + PASSES)]
    return [statistics.median(times) for times in zip(*passes[1:], strict=True)]


@contextmanager
def scratch(folder: Path, keep: bool) -> Iterator[bool]:
    """Says whether `folder` has yet to be filled. Unless it is kept, only one engine's copy is on disk at a time."""
    filled = folder.with_suffix(".filled")
    fresh = not (keep and filled.exists())
    if fresh:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    try:
        yield fresh
        filled.touch()
    finally:
        if not keep:
            shutil.rmtree(folder)
            filled.unlink(missing_ok=True)


def run_duckdb(
    folder: Path, fresh: bool, sources: list[Source], statements: list[str]
) -> tuple[list[float], list[Rows]]:
    with duckdb.connect(folder / "data.duckdb") as connection:
        connection.execute("SET enable_progress_bar = false")
        for source in sources if fresh else []:
            connection.execute(f"CREATE TABLE {source.table} AS FROM read_parquet(?)", [str(source.file)])
        connection.execute("CHECKPOINT")
        answers: dict[str, Rows] = {}

        def run(sql: str) -> None:
            answers[sql] = connection.execute(sql).fetchall()

        times = timed(run, statements)
        return times, [answers[sql] for sql in statements]


def for_clickhouse(sql: str) -> str:
    """Its own `median` and `quantile` are approximate, with no interval."""
    sql = re.sub(r"median\((\w+)\)", r"quantile_cont(\1, 0.5)", sql)
    sql = re.sub(r"quantile_(?:cont|disc)\((\w+), ([\d.]+)\)", r"quantileExact(\2)(\1)", sql)
    return sql.replace("arg_max(", "argMax(").replace("stddev_samp(", "stddevSamp(")


def load_clickhouse(session: Any, source: Source) -> None:
    """Loads a table with the types that are fastest there: nullable only where needed, and text in dictionaries."""
    path = str(source.file.resolve()).replace("\\", "\\\\").replace("'", "\\'")
    file = f"file('{path}', Parquet)"
    described = session.query(f"DESCRIBE {file} SETTINGS schema_inference_make_columns_nullable = 0", "TSVRaw")
    columns = []
    for line in str(described).splitlines():
        name, kind, *_ = line.split("\t")
        has_nulls = str(session.query(f"SELECT 1 FROM {file} WHERE {name} IS NULL LIMIT 1", "TSV"))
        if has_nulls:
            kind = f"Nullable({kind})"
        if "String" in kind and name != "l_comment":
            kind = f"LowCardinality({kind})"
        columns.append(f"{name} {kind}")
    session.query(
        f"CREATE TABLE {source.table} ({', '.join(columns)}) ENGINE = MergeTree ORDER BY ({source.sort_key}) "
        "SETTINGS allow_nullable_key = 1, old_parts_lifetime = 0"
    )
    session.query(f"INSERT INTO {source.table} SELECT * FROM {file}")
    session.query(f"OPTIMIZE TABLE {source.table} FINAL")


def run_clickhouse(folder: Path, fresh: bool, sources: list[Source], statements: list[str]) -> list[float]:
    from chdb.session import Session  # Slow to import, and not wanted by every run.

    with Session(str(folder)) as session:
        session.query("CREATE DATABASE IF NOT EXISTS bench")
        session.query("USE bench")
        for source in sources if fresh else []:
            load_clickhouse(session, source)
        # This cache remembers which rows a repeated query matched, which neither of the others does.
        session.query("SET use_query_condition_cache = 0")
        return timed(lambda sql: session.query(sql, "CSV"), [for_clickhouse(sql) for sql in statements])


@dataclass(frozen=True)
class Ciss:
    binary: Path
    database: Path

    def command(self, name: str, *arguments: str, script: str | None = None) -> str:
        line = [str(self.binary), name, str(self.database), *arguments]
        return subprocess.run(line, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout

    def load(self, sources: list[Source]) -> None:
        for source in sources:
            indexes = [f"--index={column}" for column in source.indexes]
            self.command("load", str(source.file), "--table", source.table, *indexes)

    def answers(self, statements: list[str], *options: str) -> list[dict[str, Any]]:
        script = "".join(f"{sql};\n" for sql in statements)
        lines = self.command("query", "--file", "-", "--format", "json", *options, script=script).splitlines()
        return [json.loads(line) for line in lines]

    def timed(self, statements: list[str], *options: str) -> list[dict[str, Any]]:
        """Each statement's answer, with the median of its times from SQL text to answer."""
        count = len(statements)
        answers = self.answers(statements * (1 + PASSES), *options)
        warm_up, later = answers[:count], answers[count:]
        times = [answer["elapsed_ms"] for answer in later]
        return [answer | {"elapsed_ms": statistics.median(times[at::count])} for at, answer in enumerate(warm_up)]

    def process_times(self, statements: list[str], *options: str) -> list[float]:
        """The milliseconds of a whole `ciss query` process for each statement."""
        return timed(lambda sql: self.command("query", sql, *options), statements)
