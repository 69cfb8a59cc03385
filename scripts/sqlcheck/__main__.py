"""Compares CISS's answers with DuckDB's. Exits with 1 if they differ."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from . import estimates, fuzz, pairs, suites, using


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ciss", default=os.environ.get("CISS", "target/release/ciss"), help="the binary")
    checks = parser.add_subparsers(dest="check", required=True)
    exact = checks.add_parser("exact", help="random exact queries")
    exact.add_argument("--large", action="store_true", help="use tables with more text than a dictionary holds")
    estimated = checks.add_parser("estimates", help="random queries with a tolerance")
    for random in exact, estimated:
        random.add_argument("--seed", type=int, default=0, help="the seed of the first set of tables")
        random.add_argument("--tables", type=int, default=1, help="how many sets of tables")
    checks.add_parser("pairs", help="every pair of types, wherever two values meet")
    checks.add_parser("using", help="chains of joins with USING")
    checks.add_parser("tpch", help="the 22 queries of TPC-H").add_argument("--scale", type=float, default=1)
    checks.add_parser("tpcds", help="TPC-DS, as scripts/make_tpcds.py writes it").add_argument("folder", type=Path)
    real = checks.add_parser("real", help="the queries.sql of a folder, on its Parquet files")
    real.add_argument("folder", type=Path)
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> Counter[str]:
    match arguments.check:
        case "tpch":
            return suites.tpch(arguments.ciss, arguments.scale)
        case "tpcds":
            return suites.tpcds(arguments.ciss, arguments.folder)
        case "pairs":
            return pairs.run(arguments.ciss)
        case "using":
            return using.run(arguments.ciss)
        case "real":
            return suites.real(arguments.ciss, arguments.folder)
    seeds = range(arguments.seed, arguments.seed + arguments.tables)
    if arguments.check == "exact":
        return fuzz.run(arguments.ciss, seeds, arguments.large)
    return estimates.run(arguments.ciss, seeds)


def main() -> int:
    arguments = parse_arguments()
    outcomes = run(arguments)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))

    too_many_missed = outcomes["missed"] > (1 - estimates.CONFIDENCE) * (outcomes["held"] + outcomes["missed"])
    # A run that estimates or compares next to nothing proves nothing.
    wanted = "held" if arguments.check == "estimates" else "agreed"
    return int(outcomes["disagreed"] > 0 or too_many_missed or outcomes[wanted] < outcomes.total() / 5)


if __name__ == "__main__":
    sys.exit(main())
