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


def prepare(name: str, options: argparse.Namespace, folder: Path) -> Suite:
    """Makes or finds the suite's Parquet files."""
    if name in REAL:
        mix, columns, sort_key = REAL[name]
        return Suite(name, [Source(name, options.real / f"{name}.parquet", sort_key)], columns, mix)
    is_indexed = options.day and not options.no_index
    if name == "lineitem":
        file = folder / "lineitem.parquet"
        if not file.exists():
            generator = Path(sys.executable).with_name("tpchgen-cli")
            line = [
                str(generator),
                "parquet",
                "-s",
                str(options.scale),
                "--tables",
                "lineitem",
                "--output-dir",
                str(folder),
            ]
            subprocess.run(line, check=True, stdout=sys.stderr)
        source = Source(name, file, "l_shipdate", indexes=("l_partkey",) * is_indexed)
        return Suite(name, [source], ["l_shipmode"], LINEITEM_DAY if options.day else templates.LINEITEM)
    ledger, policies = folder / "ledger.parquet", folder / "policies.parquet"
    if not ledger.exists():
        line = [str(options.ciss), "generate", str(ledger), "--rows", name, "--policies", str(policies), "--force"]
        subprocess.run(line, check=True, stdout=sys.stderr)
    indexes = ("policy_id", "entry_id") * is_indexed
    sources = [Source("ledger", ledger, "kind, posted", indexes), Source("policies", policies, "policy_id")]
    if options.pack or options.day:
        return Suite(name, sources, ["region", "product", "channel"], DAY if options.day else PACK)
    extras = templates.LEDGER_EXTRAS if SIZES[name] <= 10**8 else {}
    return Suite(name, sources[: 1 + bool(extras)], ["region", "product", "channel"], templates.LEDGER, extras)


def draw_for(suite: Suite, seed: int) -> templates.Draw:
    table = duckdb.read_parquet(str(suite.sources[0].file))
    first_rows = table.limit(10**6)

    def commonest(column: str) -> list[str]:
        counts = (
            first_rows.filter(f"{column} IS NOT NULL").aggregate(f"{column}, count(*) AS n").order(f"n DESC, {column}")
        )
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
        estimates, exact = ciss.timed(statements, "--within", "1%"), ciss.timed(statements)
        times["process"] = ciss.process_times(statements, "--within", "1%")
        if options.interfaces:
            own_times = [answer["elapsed_ms"] for answer in estimates]
            print(interfaces.comparison(database, [query.template for query in queries], statements, own_times))
        if options.cold and suite.name in SIZES:
            print(storage.cold_reads(ciss, [query.sql for query in queries if query.template in suite.mix]))
        if options.recluster and suite.name in SIZES:
            seen, unseen = (
                [query.sql for query in templates.queries(templates.LEDGER_UNSORTED, draw, 8)] for _ in range(2)
            )
            print(storage.reclustering(ciss, seen, unseen))
    times["CISS ±1%"], times["CISS exact"] = ([answer["elapsed_ms"] for answer in some] for some in (estimates, exact))

    results = []
    for at, query in enumerate(queries):
        if not agrees(exact[at], truths[at]):
            raise SystemExit(f"the exact answer differs from DuckDB's: {query.sql}\n{exact[at]['rows']}\n{truths[at]}")
        milliseconds = {engine: some[at] for engine, some in times.items()}
        rows_read, covered = estimates[at]["rows_read"], agrees(estimates[at], truths[at])
        is_estimated = estimates[at]["stop"] == "tolerance"
        in_mean = query.template in suite.mix and (rows_read > 0 or options.day)
        results.append(Result(query.template, query.sql, milliseconds, rows_read, covered, in_mean, is_estimated))
    return results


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
        files = {size: options.out / f"{name}.json" for name, size in SIZES.items()}
        by_size = {
            size: [Result(**row) for row in json.loads(file.read_text())]
            for size, file in files.items()
            if file.exists()
        }
        if len(by_size) > 1:
            report.plot(by_size, options.out / "time-by-size.svg")


if __name__ == "__main__":
    main()
