"""What psycopg adds to a prepared query at ±1%, and queries a second beside DuckDB's exact ones.

    python -m scripts.postgres.speed CISS_DATABASE DUCKDB_FILE

Both hold the same generated `ledger`, as `python -m scripts.service.throughput FOLDER --seconds 0` leaves it in
FOLDER/db and FOLDER/ledger.duckdb. It needs psycopg, duckdb, the ciss package, and Postgres's `pgbench`.
"""

import argparse
import math
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import psycopg

import ciss

from ..service.throughput import CORES, QUERIES, best_duckdb_rate
from .servers import Server, serve

OPTIONS = "-c ciss.within=1%"


def median_ms(call: Callable[[], object], times: int = 200) -> float:
    def once() -> float:
        started = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - started)

    return statistics.median(once() for _ in range(times))


def check_estimate(server: Server, duck: duckdb.DuckDBPyConnection, sql: str) -> None:
    """The times mean nothing unless the answer is sampled, and right."""
    [(truth,)] = duck.execute(sql).fetchall()
    notices: list[str | None] = []
    with psycopg.connect(server.url(), options=OPTIONS) as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        [(estimate,)] = connection.execute(sql).fetchall()
    assert any(str(notice).startswith("estimated within 1%") for notice in notices), f"not estimated: {sql}"
    assert abs(estimate / truth - 1) <= 0.01, (estimate, truth)


def round_trips(server: Server, database: ciss.Database, sql: str) -> tuple[float, float]:
    """The library's time and psycopg's. They take turns, so that both meet the same noise."""
    prepared = database.prepare(sql)
    with psycopg.connect(server.url(), options=OPTIONS, autocommit=True) as connection:
        cursor = connection.cursor()

        def direct() -> object:
            return prepared.query(within="1%")

        def served() -> object:
            return cursor.execute(sql, prepare=True).fetchall()

        estimate = prepared.query(within="1%").estimate()
        [(total,)] = cursor.execute(sql).fetchall()
        assert estimate and math.isclose(estimate.value, total), "the two must do the same work"
        turns = [(median_ms(direct), median_ms(served)) for _ in range(9)]
    return statistics.median(own for own, _ in turns), statistics.median(through for _, through in turns)


def rate(server: Server, sql: str, seconds: int) -> float:
    url = f"{server.url()}?options=-c%20ciss.within%3D1%25"
    flags = ["--no-vacuum", "--protocol=prepared", f"--client={4 * CORES}", f"--time={seconds}", "--file=-"]
    run = subprocess.run(["pgbench", *flags, url], input=sql, capture_output=True, text=True, check=True)
    return float(re.findall(r"tps = ([0-9.]+)", run.stdout)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("duckdb", type=Path)
    parser.add_argument("--seconds", type=int, default=2, help="for each rate")
    arguments = parser.parse_args()
    print(f"{CORES} cores, DuckDB {duckdb.__version__}, psycopg {psycopg.__version__}\n")
    print("| `SUM(amount)` filtered by | Library | psycopg | Added | CISS, a second | DuckDB, a second | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with serve(arguments.database) as server, duckdb.connect(arguments.duckdb, read_only=True) as duck:
        for name, sql in QUERIES.items():
            check_estimate(server, duck, sql)
            own, through = round_trips(server, ciss.open(arguments.database), sql)
            served = rate(server, sql, arguments.seconds)
            exact = best_duckdb_rate(duck, sql, arguments.seconds)
            times = f"{own:.2f} ms | {through:.2f} ms | {through - own:.2f} ms"
            print(f"| {name} | {times} | {served:,.0f} | {exact:.1f} | {served / exact:,.0f} |")


if __name__ == "__main__":
    main()
