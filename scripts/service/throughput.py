"""Queries a second from `ciss serve` at ±1%, beside DuckDB's exact ones, and what HTTP adds to a query.

    python -m scripts.service.throughput WORK_FOLDER [--rows 100M]

The first run fills the folder with a ledger, loaded into both engines; later runs reuse it.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from .served import Client, Served, ciss, parse, query, serve

SUM = "SELECT SUM(amount) FROM ledger WHERE"
# Stored totals answer none of these, so each one is sampled.
QUERIES = {
    "kind and dates": f"{SUM} kind = 'premium' AND posted >= DATE '2020-01-01'",
    "kind and flag": f"{SUM} kind = 'claim' AND reconciled",
    "arithmetic": f"{SUM} kind = 'claim' AND policy_id % 10 < 7",
    "both signs": f"{SUM} broker_id > 20 AND posted < DATE '2023-01-01'",
}
LONG = "SELECT SUM(amount * fx_rate) FROM ledger WHERE policy_id % 7 < 5"
CORES = len(os.sched_getaffinity(0))


def prepare(folder: Path, rows: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    ledger = folder / "ledger.parquet"
    if not ledger.exists():
        ciss("generate", ledger, "--rows", rows)
    if not (folder / "db").exists():
        ciss("load", folder / "db", ledger, "--seed", 1)
    with duckdb.connect(folder / "ledger.duckdb") as duck:
        duck.execute("CREATE TABLE IF NOT EXISTS ledger AS FROM read_parquet(?)", [str(ledger)])


def duckdb_rate(duck: duckdb.DuckDBPyConnection, sql: str, clients: int, seconds: float) -> float:
    def client(_: int) -> float:
        cursor = duck.cursor()
        started = time.perf_counter()
        count = 0
        while time.perf_counter() - started < seconds:
            cursor.execute(sql).fetchall()
            count += 1
        return count / (time.perf_counter() - started)

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, range(clients)))


def best_duckdb_rate(duck: duckdb.DuckDBPyConnection, sql: str, seconds: float) -> float:
    """With one client, or with one for each core."""
    return max(duckdb_rate(duck, sql, clients, seconds) for clients in (1, CORES))


async def ask(served: Served, request: bytes, seconds: float) -> list[tuple[float, bytes]]:
    """One client's answers, back to back, each with its round trip in milliseconds."""
    client = await Client.connect(served)
    answers = []
    end = time.perf_counter() + seconds
    while (started := time.perf_counter()) < end:
        status, body = await client.send(request)
        answers.append((1e3 * (time.perf_counter() - started), body))
        assert status == 200, body
    client.writer.close()
    return answers


async def measure(served: Served, duck: duckdb.DuckDBPyConnection, seconds: float) -> None:
    print("| Query | CISS, a second | DuckDB, a second | Ratio | Median round trip | Added by HTTP |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, sql in QUERIES.items():
        request = query(sql, within="1%")
        [(truth,)] = duck.execute(sql).fetchall()
        await ask(served, request, 0.3)
        alone = await ask(served, request, seconds)
        [[cell]] = parse(alone[0][1])["rows"]
        assert abs(cell["estimate"] / truth - 1) <= 0.01, (cell, truth)
        trip = statistics.median(ms for ms, _ in alone)
        added = statistics.median(ms - float(parse(body)["elapsed_ms"]) for ms, body in alone)
        started = time.perf_counter()
        together = await asyncio.gather(*(ask(served, request, seconds) for _ in range(8 * CORES)))
        rate = sum(map(len, together)) / (time.perf_counter() - started)
        exact = best_duckdb_rate(duck, sql, seconds)
        print(f"| {name} | {rate:,.0f} | {exact:.1f} | {rate / exact:.0f} | {trip:.2f} ms | {added:.2f} ms |")

    short = query(next(iter(QUERIES.values())), within="1%")
    requests = [short] + [query(LONG)] * 16
    beside, *long = await asyncio.gather(*(ask(served, request, 3 * seconds) for request in requests))
    cuts = statistics.quantiles([ms for ms, _ in beside], n=100)
    waited = statistics.median(ms for ms, _ in itertools.chain(*long))
    print(f"\nBeside 16 clients whose exact queries take {waited:,.0f} ms, the first query takes", end=" ")
    print(f"{cuts[49]:.2f} ms at the median and {cuts[98]:.1f} ms at the 99th percentile.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", default="100M")
    parser.add_argument("--seconds", type=float, default=3, help="for each measurement; 0 only fills the folder")
    arguments = parser.parse_args()
    prepare(arguments.folder, arguments.rows)
    if arguments.seconds:
        print(f"{CORES} cores, DuckDB {duckdb.__version__}\n")
        with serve(arguments.folder / "db") as served, duckdb.connect(arguments.folder / "ledger.duckdb") as duck:
            asyncio.run(measure(served, duck, arguments.seconds))


if __name__ == "__main__":
    main()
