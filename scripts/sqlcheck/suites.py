"""Fixed sets of queries: TPC-H, TPC-DS, and the ones that come with a folder of real tables."""

import subprocess
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import duckdb

from .compare import difference, miss
from .engines import Engines, RefusedError, open_engines

TOLERANCE = 0.05
TPCDS_MOST_REFUSED = 9
TPCH_ESTIMATED = [1, 6, 14, 19]
# Q19 sums 121 rows of six million, to 3.1 million, so only a loose tolerance leaves anything unread.
TPCH_FLOORS = {19: 2e6}


def fault_of(engines: Engines, sql: str, floor: float, must_estimate: bool) -> str | None:
    """Asks a query exactly and with a tolerance."""
    expected = engines.expected(sql)
    try:
        exact = engines.answer(sql)
        near = engines.answer(f"{sql} ERROR WITHIN {TOLERANCE:.0%}", floor)
    except RefusedError as error:
        return str(error)
    print(f"{near['stop']:>9} after {near['rows_read']:>10,} rows,", end=" ")
    if must_estimate and near["stop"] != "tolerance":
        return "it was not estimated"
    # The columns before the first that has an estimate tell the rows apart.
    keys = min((at for row in near["rows"] for at, cell in enumerate(row) if isinstance(cell, dict)), default=None)
    if keys is None:
        near_fault = difference(near, expected, ordered=False)
    else:
        near_fault = miss(near, expected, keys, TOLERANCE, floor)
    return difference(exact, expected, ordered="ORDER BY" in sql.upper()) or near_fault


def run(engines: Engines, script: Path, floors: dict[int, float], estimated: Collection[int]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for number, statement in enumerate(duckdb.extract_statements(script.read_text(encoding="utf-8")), 1):
        print(f"query {number:>2}:", end=" ")
        fault = fault_of(engines, statement.query.strip().rstrip(";"), floors.get(number, 0), number in estimated)
        print(fault or "agrees", flush=True)
        outcomes["disagreed" if fault else "agreed"] += 1
    return outcomes


def load_folder(engines: Engines, folder: Path) -> None:
    for file in sorted(folder.glob("*.parquet")):
        engines.load(file.stem, file, "--seed=1")


def real(binary: str, folder: Path) -> Counter[str]:
    with open_engines(binary) as engines:
        load_folder(engines, folder)
        return run(engines, folder / "queries.sql", {}, [])


def tpch(binary: str, scale: float) -> Counter[str]:
    """Below scale 1, sampling pays for Q6 alone."""
    with open_engines(binary) as engines:
        subprocess.run(
            ["tpchgen-cli", "parquet", f"--scale-factor={scale}", f"--output-dir={engines.folder}"], check=True
        )
        load_folder(engines, engines.folder)
        return run(engines, Path(__file__).with_name("tpch.sql"), TPCH_FLOORS, TPCH_ESTIMATED if scale >= 1 else [6])


def tpcds(binary: str, folder: Path) -> Counter[str]:
    """A refusal is no fault here, unless more than a tenth are refused."""
    outcomes: Counter[str] = Counter()
    with open_engines(binary) as engines:
        load_folder(engines, folder)
        for file in sorted(folder.glob("*.sql")):
            outcome = tpcds_outcome(engines, file.read_text(encoding="utf-8").strip().rstrip(";"))
            print(f"query {file.stem}: {outcome}", flush=True)
            outcomes.update(outcome.partition(":")[0].split(", "))
    if outcomes["refused"] > TPCDS_MOST_REFUSED:
        outcomes["disagreed"] += 1
    return outcomes


def tpcds_outcome(engines: Engines, sql: str) -> str:
    expected = engines.expected(sql)
    try:
        exact = engines.answer(sql)
        near = engines.answer(f"{sql}\nERROR WITHIN {TOLERANCE:.0%}")
    except RefusedError as error:
        return f"refused: {error}"
    fault = difference(exact, expected, ordered=False)
    if fault:
        return f"disagreed: {fault}"
    return "agreed" if near["stop"] == "exact" else "agreed, estimated"
