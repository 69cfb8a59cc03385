"""Times CISS beside DuckDB and ClickHouse, and checks each answer. Run it from the repository's root."""

import argparse
import dataclasses
import json
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from . import interfaces, report, storage, templates
from .checks import agrees
from .day import DAY, LINEITEM_DAY
from .engines import Ciss, Source, run_clickhouse, run_duckdb, scratch
from .pack import PACK
from .report import Result

SIZES = {"1M": 10**6, "10M": 10**7, "100M": 10**8, "1B": 10**9}
REAL = {
    "tfl_spend": (templates.TFL_SPEND, ["entity"], "entity, clearing_date"),
    "online_retail": (templates.ONLINE_RETAIL, ["country"], "country, invoice_date"),
}
# Text values are drawn from this many of each column's commonest.
COMMON_VALUES = 12


@dataclass(frozen=True)
class Suite:
    name: str
    sources: list[Source]
    text_columns: list[str]
    mix: templates.Templates
    extras: templates.Templates = field(default_factory=dict)


def lineitem_suite(options: argparse.Namespace, folder: Path, is_indexed: bool) -> Suite:
    file = folder / "lineitem.parquet"
    if not file.exists():
        generator = str(Path(sys.executable).with_name("tpchgen-cli"))
        line = [generator, "parquet", "-s", str(options.scale), "--tables", "lineitem", "--output-dir", str(folder)]
        subprocess.run(line, check=True, stdout=sys.stderr)
    source = Source("lineitem", file, "l_shipdate", indexes=("l_partkey",) if is_indexed else ())
    return Suite("lineitem", [source], ["l_shipmode"], LINEITEM_DAY if options.day else templates.LINEITEM)


def ledger_suite(size: str, options: argparse.Namespace, folder: Path, is_indexed: bool) -> Suite:
    indexes = ("policy_id", "entry_id") if is_indexed else ()
    ledger = Source("ledger", folder / "ledger.parquet", "kind, posted", indexes)
    policies = Source("policies", folder / "policies.parquet", "policy_id")
    if not ledger.file.exists():
        flags = ["--rows", size, "--policies", str(policies.file), "--force"]
        subprocess.run([str(options.ciss), "generate", str(ledger.file), *flags], check=True, stdout=sys.stderr)
    text_columns = ["region", "product", "channel"]
    if options.pack or options.day:
        return Suite(size, [ledger, policies], text_columns, DAY if options.day else PACK)
    if SIZES[size] > 10**8:
        return Suite(size, [ledger], text_columns, templates.LEDGER)
    return Suite(size, [ledger, policies], text_columns, templates.LEDGER, templates.LEDGER_EXTRAS)


def prepare(name: str, options: argparse.Namespace, folder: Path) -> Suite:
    """Makes or finds the suite's Parquet files."""
    if name in REAL:
        mix, columns, sort_key = REAL[name]
        return Suite(name, [Source(name, options.real / f"{name}.parquet", sort_key)], columns, mix)
    is_indexed = options.day and not options.no_index
    if name == "lineitem":
        return lineitem_suite(options, folder, is_indexed)
    return ledger_suite(name, options, folder, is_indexed)


def draw_for(suite: Suite, seed: int) -> templates.Draw:
    table = duckdb.read_parquet(str(suite.sources[0].file))
    first_rows = table.limit(10**6)

    def commonest(column: str) -> list[str]:
        present = first_rows.filter(f"{column} IS NOT NULL")
        counts = present.aggregate(f"{column}, count(*) AS n").order(f"n DESC, {column}")
        return sorted(value for value, _ in counts.limit(COMMON_VALUES).fetchall())

    values = {column: commonest(column) for column in suite.text_columns}
    return templates.Draw(random.Random(seed), values, SIZES.get(suite.name, 0))


def measure(suite: Suite, options: argparse.Namespace, folder: Path) -> list[Result]:
    draw = draw_for(suite, options.seed)
    queries = templates.queries(suite.mix | suite.extras, draw, options.each)
    statements = [query.sql for query in queries]
    times: dict[str, list[float]] = {}
    with scratch(folder / "duckdb", options.keep) as fresh:
        times["DuckDB"], truths = run_duckdb(folder / "duckdb", fresh, suite.sources, statements)
    if not options.no_clickhouse:
        with scratch(folder / "clickhouse", options.keep) as fresh:
            times["ClickHouse"] = run_clickhouse(folder / "clickhouse", fresh, suite.sources, statements)
    database = folder / ("ciss-indexed" if suite.sources[0].indexes else "ciss")
    with scratch(database, options.keep) as fresh:
        ciss = Ciss(options.ciss, database)
        ciss.load(suite.sources if fresh else [])
        estimates = ciss.timed(statements, "--within", "1%")
        exact = ciss.timed(statements)
        times["process"] = ciss.process_times(statements, "--within", "1%")
        times[report.ESTIMATED] = [answer["elapsed_ms"] for answer in estimates]
        times[report.EXACT] = [answer["elapsed_ms"] for answer in exact]
        if options.interfaces:
            names = [query.template for query in queries]
            print(interfaces.comparison(database, names, statements, times[report.ESTIMATED]))
        if options.cold and suite.name in SIZES:
            print(storage.cold_reads(ciss, [query.sql for query in queries if query.template in suite.mix]))
        if options.recluster and suite.name in SIZES:
            seen = [query.sql for query in templates.queries(templates.LEDGER_UNSORTED, draw, 8)]
            unseen = [query.sql for query in templates.queries(templates.LEDGER_UNSORTED, draw, 8)]
            print(storage.reclustering(ciss, seen, unseen))

    results = []
    for at, query in enumerate(queries):
        if not agrees(exact[at], truths[at]):
            raise SystemExit(f"the exact answer differs from DuckDB's: {query.sql}\n{exact[at]['rows']}\n{truths[at]}")
        milliseconds = {engine: some[at] for engine, some in times.items()}
        rows_read = estimates[at]["rows_read"]
        covered = agrees(estimates[at], truths[at])
        is_estimated = estimates[at]["stop"] == "tolerance"
        in_mean = query.template in suite.mix and (rows_read > 0 or options.day)
        results.append(Result(query.template, query.sql, milliseconds, rows_read, covered, in_mean, is_estimated))
    return results


def plot_sizes(folder: Path) -> None:
    """Plots the ledgers whose results are in the folder, if there are several."""
    by_size = {}
    for name, size in SIZES.items():
        file = folder / f"{name}.json"
        if file.exists():
            by_size[size] = [Result(**row) for row in json.loads(file.read_text())]
    if len(by_size) > 1:
        report.plot(by_size, folder / "time-by-size.svg")


def arguments() -> argparse.Namespace:
    names = [*SIZES, "lineitem", *REAL]
    parser = argparse.ArgumentParser(prog="python -m scripts.benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(names)}; by default 1M 100M 1B lineitem, and --real")
    parser.add_argument("--ciss", type=Path, default=Path("target/release/ciss"), help="the binary")
    parser.add_argument("--real", type=Path, help="the folder of tfl_spend.parquet and online_retail.parquet")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the queries; random by default")
    parser.add_argument("--each", type=int, default=3, help="queries from each template")
    parser.add_argument("--scale", type=float, default=10, help="of TPC-H")
    parser.add_argument("--pack", action="store_true", help="on a ledger, ask for subtotals, shares, ranks and so on")
    parser.add_argument(
        "--day", action="store_true", help="ask an analyst's day: also quantiles, look-ups, many groups"
    )
    parser.add_argument("--no-index", action="store_true", help="with --day, give CISS no indexes")
    parser.add_argument("--no-clickhouse", action="store_true")
    parser.add_argument("--interfaces", action="store_true", help="also time Python, and the server that $CISS names")
    parser.add_argument("--cold", action="store_true", help="also measure the bytes that a cold query reads")
    parser.add_argument("--recluster", action="store_true", help="also measure what re-sorting saves")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the data here, and use what is there already")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="add each suite's JSON here, and plot all that is there"
    )
    options = parser.parse_args()
    options.suites = options.suites or ["1M", "100M", "1B", "lineitem", *(REAL if options.real else [])]
    for name in options.suites:
        if name not in names or (name in REAL and not options.real):
            parser.error(f"{name} is not a suite, or needs --real")
    return options


def main() -> None:
    options = arguments()
    print(f"Queries drawn with seed {options.seed}.\n")
    for name in options.suites:
        with tempfile.TemporaryDirectory() as temporary:
            folder = (options.keep or Path(temporary)) / name
            folder.mkdir(parents=True, exist_ok=True)
            results = measure(prepare(name, options, folder), options, folder)
        print(report.table(name, results), flush=True)
        if options.day:
            print(report.classes(results), flush=True)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            (options.out / f"{name}.json").write_text(json.dumps([dataclasses.asdict(result) for result in results]))
    if options.out:
        plot_sizes(options.out)


if __name__ == "__main__":
    main()
