#!/usr/bin/env python3
"""Measures what history costs: restating a day, querying an earlier version, and thousands of small appends.

Needs a Unix system. Prints a Markdown table.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DAY = "posted = DATE '2019-06-12'"
QUERIES = [
    "SELECT SUM(amount) FROM {} WHERE kind = 'premium' AND posted BETWEEN DATE '2015-05-07' AND DATE '2020-12-23'",
    "SELECT SUM(amount) FROM {} WHERE kind = 'claim' AND policy_id % 10 < 7",
    "SELECT SUM(amount) FROM {} WHERE amount < 0 AND reconciled AND broker_id BETWEEN 349 AND 804",
    "SELECT product, SUM(amount) FROM {} WHERE kind = 'premium' GROUP BY 1",
]


class Seconds(NamedTuple):
    clock: float
    processor: float


class Bench:
    """Runs the binary in a scratch folder."""

    def __init__(self, binary: str, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def ciss(self, *arguments: str | Path, text: str | None = None) -> str:
        return subprocess.run([self.binary, *arguments], input=text, check=True, capture_output=True, text=True).stdout

    def load(self, database: Path, source: Path, *flags: str) -> Seconds:
        started = time.perf_counter()
        command = [self.binary, "load", str(database), str(source), "--table", "ledger", *flags]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status != 0:
            sys.exit(f"{source} was not loaded")
        return Seconds(time.perf_counter() - started, usage.ru_utime + usage.ru_stime)

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def milliseconds(self, tables: list[tuple[Path, str]], repeats: int) -> list[float]:
        """For each table, the geometric mean over the queries of the best time at 1%. The tables take turns."""

        def best(sql: str, database: Path, table: str) -> float:
            script = f"{sql.format(table)};" * repeats
            answers = self.ciss("query", database, "--file", "-", "--within", "1%", "--format", "json", text=script)
            return float(min(json.loads(line)["elapsed_ms"] for line in answers.splitlines()))

        turns = {sql: [[best(sql, *table) for table in tables] for _ in range(15)] for sql in QUERIES}
        return [
            statistics.geometric_mean(min(turn[place] for turn in turns[sql]) for sql in QUERIES)
            for place in range(len(tables))
        ]

    def restatement(self, source: Path) -> None:
        database = self.fresh("restated")
        day = self.folder / "day.csv"
        load = self.load(database, source, "--seed", "1")
        before = sizes(database)
        day.write_text(self.ciss("query", database, f"SELECT * FROM ledger WHERE {DAY}", "--format", "csv"))
        restating = self.load(database, day, "--replace-where", DAY)
        written = sum(size for name, size in sizes(database).items() if name not in before)
        report("Restating a day: MB written, and the table's", written / 1e6, sum(before.values()) / 1e6)
        report("Its seconds, and the load's", restating.clock, load.clock)
        report("The same on the processor", restating.processor, load.processor)
        self.compare_versions(database, "the version before it")
        self.load(database, source, "--append", "--allow-duplicate")
        self.compare_versions(database, "a version with half the rows")
        shutil.rmtree(database)

    def compare_versions(self, database: Path, label: str) -> None:
        times = self.milliseconds([(database, "ledger AT (VERSION => 1)"), (database, "ledger")], 15)
        report(f"Milliseconds at ±1%: {label}, and the present", *times)

    def appends(self, count: int, rows: int) -> None:
        source, part = self.folder / "all.csv", self.folder / "part.csv"
        source.unlink(missing_ok=True)
        self.ciss("generate", source, "--rows", str(count * rows))
        appended, early, whole = (self.fresh(name) for name in ("appended", "early", "whole"))
        header, *lines = source.read_text().splitlines(keepends=True)

        def append(database: Path, number: int) -> Seconds:
            part.write_text(header + "".join(lines[number * rows : (number + 1) * rows]))
            seed = ["--seed", "1"] if number == 0 else []
            return self.load(database, part, "--append", *seed)

        for number in range(count - 100):
            append(appended, number)
        for number in range(50):
            append(early, number)
        # The two tables take turns, so that the machine's other work slows both alike.
        turns = [(append(appended, count - 100 + turn), append(early, 50 + turn)) for turn in range(100)]
        for clock, label in enumerate(("on the clock", "on the processor")):
            medians = [1e3 * statistics.median(turn[table][clock] for turn in turns) for table in (0, 1)]
            report(
                f"Median milliseconds {label}: the last hundred of {count:,} appends, and around the 100th", *medians
            )
        self.load(whole, source, "--seed", "1")
        firsts = self.milliseconds([(appended, "ledger"), (whole, "ledger")], 1)
        report("Milliseconds of a process's first query after them, and on the rows loaded at once", *firsts)
        report("MB of those tables", *(sum(sizes(database).values()) / 1e6 for database in (appended, whole)))


def sizes(database: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in (database / "ledger").iterdir()}


def report(label: str, cost: float, beside: float) -> None:
    print(f"| {label} | {cost:,.2f} | {beside:,.2f} | {cost / beside:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a scratch folder with 3 GB free")
    parser.add_argument("--ciss", default=os.environ.get("CISS", "target/release/ciss"), help="the binary")
    parser.add_argument("--ledger", type=Path, help="a file from `ciss generate`, to restate a day of")
    parser.add_argument("--appends", type=int, default=5000, help="at least 150, or 0 to skip")
    parser.add_argument("--append-rows", type=int, default=200, help="the rows of each append")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.ciss, options.folder)
    print("| What | Cost | Beside | Ratio |\n|---|--:|--:|--:|")
    if options.ledger:
        bench.restatement(options.ledger)
    if options.appends:
        bench.appends(options.appends, options.append_rows)


if __name__ == "__main__":
    main()
