"""Counts what the benchmark's queries fetch from object storage, each in a new process with an empty cache.

Run `python -m scripts.object_storage --help` from the repository's root, with SeaweedFS's `weed` on the PATH.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from ..benchmark import templates
from .proxy import Proxy, round_trips
from .seaweed import BUCKET, Seaweed, environment

DATABASE = f"s3://{BUCKET}/books"
HEADINGS = ["MB fetched", "% of table", "requests", "round trips", "% of rows read", "ms"]


def in_a_directory(options: argparse.Namespace, folder: Path, ledger: Path, queries: list[templates.Query]) -> None:
    """The same load and queries without object storage. Each query is timed on its second run in one process."""
    began = time.monotonic()
    line = [options.ciss, "load", folder, ledger, "--table", "ledger", "--seed", str(options.seed)]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - began
    line = [options.ciss, "query", folder, "--file", "-", "--within", options.within, "--format", "json"]
    output = subprocess.check_output(line, input="".join(f"{query.sql};\n" for query in 2 * queries), text=True)
    answers = [json.loads(answer) for answer in output.splitlines()[len(queries) :]]
    time_ms, rows = (statistics.median(answer[field] for answer in answers) for field in ("elapsed_ms", "rows_read"))
    print(f"\nIn a directory: loaded in {seconds:.1f} s; the median query reads {rows:,.0f} rows in {time_ms:.2f} ms")


def measure(options: argparse.Namespace, folder: Path, server: Seaweed, proxy: Proxy) -> None:
    def ciss(port: int, *arguments: str) -> Any:
        line = [str(options.ciss), *arguments, "--format", "json"]
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return json.loads(subprocess.check_output(line, env=environment(port, folder / "cache")))

    def commonest(column: str) -> list[str]:
        sql = f"SELECT {column}, COUNT(*) FROM ledger GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 12"
        return [row[0] for row in ciss(server.port, "query", DATABASE, sql)["rows"]]

    ledger = options.ledger or folder / "ledger.parquet"
    if options.ledger is None:
        subprocess.run([options.ciss, "generate", ledger, "--rows", options.rows, "--seed", "1"], check=True)
    began = time.monotonic()
    ciss(server.port, "load", DATABASE, str(ledger), "--table", "ledger", "--seed", str(options.seed))
    seconds = time.monotonic() - began
    table = ciss(server.port, "info", DATABASE, "ledger")
    rows, size, head = table["rows"], table["bytes"], table["head_bytes"]
    values = {column: commonest(column) for column in ("region", "product", "channel")}
    draw = templates.Draw(random.Random(options.seed), values, rows)
    queries = templates.queries(templates.LEDGER, draw, options.each)

    print(f"{rows:,} rows in {len(table['strata'])} strata, loaded in {seconds:.1f} s")
    print(f"{size / 1e6:,.0f} MB, with a head of {head / 1e6:,.0f} MB; {options.delay:g} ms added to each request\n")
    print("| query | " + " | ".join(HEADINGS) + " |\n|---|" + "--:|" * len(HEADINGS))
    proxy.delay = options.delay / 1000
    results = []
    for query in queries:
        proxy.exchanges = []
        answer = ciss(proxy.port, "query", DATABASE, query.sql, "--within", options.within)
        fetched = sum(exchange.bytes for exchange in proxy.exchanges)
        counts = [fetched / 1e6, 100 * fetched / size, len(proxy.exchanges), round_trips(proxy.exchanges)]
        results.append([*counts, 100 * answer["rows_read"] / rows, answer["elapsed_ms"]])
        show(query.template, results[-1])
    show("**median**", [statistics.median(column) for column in zip(*results, strict=True)])
    show("**largest**", [max(column) for column in zip(*results, strict=True)])
    in_a_directory(options, folder / "local", ledger, queries)


def show(name: str, figures: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{round(figure, 2):g}" for figure in figures) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.object_storage", description=__doc__)
    parser.add_argument("--ciss", type=Path, default=Path("target/release/ciss"), help="the binary")
    parser.add_argument("--rows", default="100M", help="the size of the ledger to generate")
    parser.add_argument("--ledger", type=Path, help="a file from `ciss generate` to use instead")
    parser.add_argument("--each", type=int, default=3, help="the queries drawn from each template")
    parser.add_argument("--within", default="1%", help="their tolerance")
    parser.add_argument("--seed", type=int, default=1, help="the seed of the sample and of the queries")
    # Without a delay, requests that are sent together can be answered one by one, and would count as a chain.
    parser.add_argument("--delay", type=float, default=100, help="the milliseconds added to each request")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Seaweed(Path(folder, "server")) as server,
        Proxy(server.port) as proxy,
    ):
        measure(options, Path(folder), server, proxy)


if __name__ == "__main__":
    main()
