#!/usr/bin/env python3
"""Measures loading beside DuckDB: time, peak memory and size, growth with rows, and queries after many appends.

Needs the `duckdb` package and a Unix system. Prints Markdown tables.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

DUCKDB_LOAD = """
import duckdb, sys
with duckdb.connect(sys.argv[1]) as db:
    db.execute("SET enable_progress_bar = false")
    db.execute(f"CREATE TABLE ledger AS FROM '{sys.argv[2]}'")
"""
DUCKDB_COPY = """
import duckdb, sys
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute(f"COPY ({sys.argv[1]}) TO '{sys.argv[2]}'")
"""
QUERIES = [
    "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND posted >= DATE '2020-01-01' ERROR WITHIN 5%",
    "SELECT region, SUM(amount) FROM ledger WHERE kind = 'claim' GROUP BY 1 ERROR WITHIN 10%",
    "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND posted >= DATE '2020-01-01'",
    "SELECT channel, SUM(amount) FROM ledger WHERE policy_id % 2 = 0 GROUP BY 1",
]


@dataclass
class Load:
    """What one load cost."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    disk_bytes: int

    def __str__(self) -> str:
        times = f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s)"
        return f"{times} | {self.peak_bytes / 1e6:,.0f} MB | {self.disk_bytes / 1e6:,.0f} MB"


class Bench:
    """Runs the binary in a scratch folder, where generated inputs are kept for the next run."""

    def __init__(self, binary: str, folder: Path, repeats: int) -> None:
        self.binary = binary
        self.folder = folder
        self.repeats = repeats

    def ciss(self, *arguments: str | Path, text: str | None = None) -> str:
        return subprocess.run(
            [self.binary, *arguments], input=text, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def ledger(self, rows: int, extension: str) -> Path:
        path = self.folder / f"ledger-{rows}.{extension}"
        if not path.exists():
            self.ciss("generate", path, "--rows", str(rows))
        return path

    def load(self, engine: str, source: Path) -> Load:
        with tempfile.TemporaryDirectory(dir=self.folder) as target:
            command = [self.binary, "load", target, str(source)]
            if engine == "DuckDB":
                command = [sys.executable, "-c", DUCKDB_LOAD, f"{target}/ledger.duckdb", str(source)]
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            seconds = time.perf_counter() - started
            if status != 0:
                sys.exit(f"{engine} failed to load {source}")
            size = sum(file.stat().st_size for file in Path(target).rglob("*") if file.is_file())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Load(seconds, usage.ru_utime + usage.ru_stime, peak, size)

    def compare(self, rows: int, extension: str) -> None:
        """Prints the fastest of each engine's loads, taken in turns, of the rows and of a tenth of them."""
        for count in (rows // 10, rows):
            source = self.ledger(count, extension)
            turns = [[self.load(engine, source) for engine in ("CISS", "DuckDB")] for _ in range(self.repeats)]
            ours, theirs = (min(loads, key=lambda load: load.seconds) for loads in zip(*turns, strict=True))
            speedup = theirs.seconds / ours.seconds
            print(f"| {count:,} rows of {extension} | {ours} | {theirs} | {speedup:.2f} |", flush=True)

    def extremes(self) -> None:
        """Prints the cost of inputs that strain memory, beside their size as Parquet."""
        wide = ", ".join(f"hash(range, {column}) % 1000 AS c{column}" for column in range(999))
        inputs = {
            "1,000 columns by 5,000 rows": f"SELECT hash(range) % 1000 AS amount, {wide} FROM range(5000)",
            "30,000 cells of 100 KB": "SELECT range AS amount, repeat(md5(range::TEXT), 3200) memo FROM range(30000)",
        }
        for name, rows in inputs.items():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                text, typed = (Path(scratch, f"input.{extension}") for extension in ("csv", "parquet"))
                # A process of its own, since a child's peak memory starts at its parent's.
                for path in (text, typed):
                    subprocess.run([sys.executable, "-c", DUCKDB_COPY, rows, path], check=True)
                print(f"| {name} | {self.load('CISS', text)} | {typed.stat().st_size / 1e6:,.0f} MB |", flush=True)

    def append(self, appends: int, rows: int) -> tuple[Path, Path]:
        """A table made by many appends, and one made of the same rows at once."""
        source = self.ledger(appends * rows, "parquet")
        parts = self.folder / "parts"
        appended, whole = (self.folder / f"{name}-{appends}x{rows}" for name in ("appended", "whole"))
        if whole.exists():
            return appended, whole
        for folder in (parts, appended):
            shutil.rmtree(folder, ignore_errors=True)
        parts.mkdir()
        with duckdb.connect() as db:
            db.execute(f"CREATE TABLE ledger AS FROM '{source}'")
            for part in range(appends):
                rows_of_part = f"FROM ledger WHERE rowid >= {part * rows} AND rowid < {(part + 1) * rows}"
                db.execute(f"COPY ({rows_of_part}) TO '{parts}/{part}.parquet'")
        for part in range(appends):
            mode = ["--append"] if part else ["--seed", "1"]
            self.ciss("load", appended, parts / f"{part}.parquet", "--table", "ledger", *mode)
        shutil.rmtree(parts)
        self.ciss("load", whole, source, "--table", "ledger", "--seed", "1")
        return appended, whole

    def milliseconds(self, database: Path, sql: str) -> tuple[float, float]:
        """The median time of a query as the first of a process, and when repeated in one."""

        def times(count: int) -> list[float]:
            answers = self.ciss("query", database, "--file", "-", "--format", "json", text=f"{sql};" * count)
            return [json.loads(line)["elapsed_ms"] for line in answers.splitlines()]

        return statistics.median(times(1)[0] for _ in range(11)), statistics.median(times(31))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a scratch folder with 8 GB free")
    parser.add_argument("--ciss", default=os.environ.get("CISS", "target/release/ciss"), help="the binary")
    parser.add_argument("--parquet-rows", type=int, default=100_000_000, help="0 to skip")
    parser.add_argument("--csv-rows", type=int, default=20_000_000, help="0 to skip")
    parser.add_argument("--appends", type=int, default=1000, help="0 to skip")
    parser.add_argument("--append-rows", type=int, default=10_000, help="the rows of each append")
    parser.add_argument("--extremes", action=argparse.BooleanOptionalAction, default=True, help="wide and long rows")
    parser.add_argument("--repeats", type=int, default=2, help="loads of each file by each engine")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.ciss, options.folder, options.repeats)

    print(f"DuckDB {duckdb.__version__}, {os.cpu_count()} cores\n")
    print("| Input | CISS (CPU) | Memory | Size | DuckDB (CPU) | Memory | Size | Times as fast |\n" + "|---" * 8 + "|")
    for rows, extension in ((options.parquet_rows, "parquet"), (options.csv_rows, "csv")):
        if rows:
            bench.compare(rows, extension)
    if options.extremes:
        print("\n| CSV | CISS (CPU) | Memory | Size | As Parquet |\n" + "|---" * 5 + "|")
        bench.extremes()
    if options.appends:
        appended, whole = bench.append(options.appends, options.append_rows)
        print("\n| Query | First: appended | loaded once | Repeated: appended | loaded once |\n|---|---|---|---|---|")
        for sql in QUERIES:
            pairs = zip(bench.milliseconds(appended, sql), bench.milliseconds(whole, sql), strict=True)
            print(f"| `{sql}` |", " | ".join(f"{ms:.2f} ms" for pair in pairs for ms in pair), "|", flush=True)


if __name__ == "__main__":
    main()
