"""Many clients query `ciss serve` while uploads are appended and another process compacts. Linux only.

    python -m scripts.service.soak [--rows 100M] [--clients 64] [--seconds 300]

Every append adds the same file, so an answer's `rows_total` says how many it has seen, and DuckDB's sums over the
ledger and that file give its true value. The run fails on a wrong answer, an error but 429, or growing memory.
"""

import argparse
import asyncio
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from .served import CISS, Client, Served, ciss, parse, post, query, serve

APPENDED_ROWS = 5_000
# So high that a miss in a whole run points to a fault, not to chance.
CONFIDENCE = 1 - 1e-7
QUERIES = [
    *(
        f"SELECT kind, SUM(amount) FROM ledger WHERE kind = '{kind}' AND posted >= DATE '{year}-03-01' GROUP BY kind"
        for kind in ("premium", "claim", "expense")
        for year in (2016, 2019, 2022)
    ),
    "SELECT channel, SUM(amount) FROM ledger WHERE kind = 'premium' AND reconciled GROUP BY channel",
    "SELECT kind, SUM(amount) FROM ledger GROUP BY kind",
]
EXACT_SHARE = 0.01


def sums(file: Path, sql: str) -> dict[str, Decimal]:
    with duckdb.connect() as duck:
        duck.read_parquet(str(file)).create_view("ledger")
        return dict(duck.execute(sql).fetchall())


@dataclass
class Soak:
    served: Served
    end: float
    base_rows: int
    truths: dict[str, tuple[dict[str, Decimal], dict[str, Decimal]]]
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)

    def running(self) -> bool:
        return time.monotonic() < self.end

    def succeeded(self, status: int, body: bytes) -> bool:
        if status == 429:
            self.counts["refused with 429"] += 1
        elif status != 200:
            self.faults.append(f"{status}: {body!r}")
        return status == 200

    def is_right(self, sql: str, answer: Any, least_appends: int) -> bool:
        appends, part = divmod(answer["rows_total"] - self.base_rows, APPENDED_ROWS)
        base, added = self.truths[sql]

        def holds(key: str, cell: Any) -> bool:
            truth = base[key] + appends * added.get(key, 0)
            return bool(cell["low"] <= truth <= cell["high"] if isinstance(cell, dict) else cell == truth)

        whole = part == 0 and appends >= least_appends and {key for key, _ in answer["rows"]} == set(base)
        return whole and all(holds(key, cell) for key, cell in answer["rows"])

    async def ask(self, seed: int) -> None:
        client = await Client.connect(self.served)
        draw = random.Random(seed)
        while self.running():
            sql = draw.choice(QUERIES)
            exact = draw.random() < EXACT_SHARE
            committed = self.counts["appends"]
            request = query(sql) if exact else query(sql, within="1%", confidence=CONFIDENCE)
            status, body = await client.send(request)
            if self.succeeded(status, body):
                answer = parse(body)
                self.counts[f"answers ({answer['stop']})"] += 1
                if not self.is_right(sql, answer, committed) or (exact and answer["stop"] != "exact"):
                    self.faults.append(f"{sql}: {body!r}")

    async def append(self, file: Path) -> None:
        client = await Client.connect(self.served)
        request = post("/tables/ledger/append?allow_duplicate=true", file.read_bytes())
        while self.running():
            status, body = await client.send(request)
            self.counts["appends"] += self.succeeded(status, body)
            await asyncio.sleep(0.5)

    async def compact(self, database: Path) -> None:
        while self.running():
            flags = ["--reshuffle"] if self.counts["compactions"] % 2 else []
            command = [CISS, "compact", str(database), "ledger", *flags]
            process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL)
            if await process.wait():
                self.faults.append("a compaction failed")
            self.counts["compactions"] += 1
            await asyncio.sleep(min(20, max(0, self.end - time.monotonic())))

    async def watch_memory(self) -> None:
        """Notes the heap; the pages of mapped tables belong to the file cache."""
        while self.running():
            [kilobytes] = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{self.served.pid}/status").read_text())
            self.megabytes.append(int(kilobytes) / 1e3)
            await asyncio.sleep(0.5)

    async def run(self, clients: int, database: Path, more: Path) -> None:
        await asyncio.gather(
            self.append(more), self.compact(database), self.watch_memory(), *map(self.ask, range(clients))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="100M")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        database, ledger, more = (Path(folder, name) for name in ("db", "ledger.parquet", "more.parquet"))
        ciss("generate", ledger, "--rows", arguments.rows)
        ciss("generate", more, "--rows", APPENDED_ROWS, "--seed", 2)
        ciss("load", database, ledger, "--seed", 1)
        truths = {sql: (sums(ledger, sql), sums(more, sql)) for sql in QUERIES}
        rows = int(sums(ledger, "SELECT 'all', COUNT(*) FROM ledger")["all"])
        with serve(database, "--allow-writes") as served:
            soak = Soak(served, time.monotonic() + arguments.seconds, rows, truths)
            asyncio.run(soak.run(arguments.clients, database, more))

    size = len(soak.megabytes) // 5
    fifths = [statistics.median(soak.megabytes[part * size : (part + 1) * size]) for part in range(5)]
    if fifths[4] > 1.25 * max(fifths[:3]) + 20:
        soak.faults.append("memory grew")
    soak.faults += [f"no {name}" for name in ("appends", "answers (tolerance)") if not soak.counts[name]]
    for name, count in sorted(soak.counts.items()):
        print(f"{name}: {count:,}")
    print("median heap in each fifth of the run:", ", ".join(f"{each:.0f} MB" for each in fifths))
    print(f"faults: {len(soak.faults)}", *soak.faults[:10], sep="\n")
    sys.exit(bool(soak.faults))


if __name__ == "__main__":
    main()
