"""Measures the Python package and the Spark writer on a ledger from `ciss generate`. docs/python.md has results."""

import argparse
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import ciss

QUERIES = [
    "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND posted >= DATE '2020-01-01'",
    "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND region IN ('Scotland', 'Wales', 'North West')",
    "SELECT SUM(amount) FROM ledger WHERE kind = 'premium' AND product IN ('P00', 'P06') AND channel = 'partner'",
    "SELECT SUM(amount) FROM ledger WHERE kind = 'premium' AND reconciled",
    "SELECT SUM(amount) FROM ledger WHERE kind = 'claim' AND policy_id % 2 = 0",
    "SELECT SUM(amount * fx_rate) FROM ledger WHERE kind = 'premium'",
    "SELECT channel, SUM(amount) FROM ledger WHERE kind = 'premium' GROUP BY channel",
    "SELECT AVG(amount) FROM ledger WHERE kind = 'claim' AND broker_id IS NOT NULL",
]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def overhead(source: Path, folder: Path) -> None:
    """The time of a call to `query` beyond the engine's own."""
    database = ciss.open(folder)
    database.load("ledger", source, replace=True)
    added, engine = [], []
    for sql in QUERIES * 300:
        started = time.perf_counter()
        engine.append(database.query(sql, within="1%").elapsed_ms)
        added.append((time.perf_counter() - started) * 1e3 - engine[-1])
    print(f"median: {median(engine):.3f} ms in the engine, {median(added):.3f} ms added")


def answers(source: Path, folder: Path) -> None:
    """Taking a short answer and a long one in each form."""
    database = ciss.open(folder / "db")
    database.load("ledger", source, replace=True)
    forms: dict[str, Callable[[ciss.Answer], object]] = {
        "to_arrow": ciss.Answer.to_arrow,
        "to_pandas": ciss.Answer.to_pandas,
        "tuples": list,
        "pickle and back": lambda answer: pickle.loads(pickle.dumps(answer)),
        "Parquet": lambda answer: answer.write(folder / "out.parquet", force=True),
        "CSV": lambda answer: answer.write(folder / "out.csv", force=True),
        "xlsx": lambda answer: answer.write(folder / "out.xlsx", force=True),
    }
    for rows, repeats in [(10, 50), (200_000, 3)]:
        answer = database.query("FROM ledger LIMIT ?", [rows])
        for name, form in forms.items():
            best = min(seconds(partial(form, answer)) for _ in range(repeats))
            print(f"{rows} rows, {name}: {1e3 * best:.2f} ms")


def frames(source: Path, folder: Path) -> None:
    """Loading the file, and loading frames that already hold its rows."""
    import pandas
    import polars
    import pyarrow.parquet

    readers: dict[str, Callable[[Path], Any]] = {
        "Parquet file": Path,
        "PyArrow": pyarrow.parquet.read_table,
        "Polars": polars.read_parquet,
        "pandas, Arrow types": partial(pandas.read_parquet, dtype_backend="pyarrow"),
        "pandas, NumPy types": lambda path: (
            polars.read_parquet(path).cast({polars.selectors.decimal(): polars.Float64}).to_pandas()
        ),
        "pandas, Decimal and date objects": pandas.read_parquet,
    }
    for name, read in readers.items():
        load = partial(ciss.open(folder).load, "ledger", read(source), replace=True)
        best = min(seconds(load) for _ in range(3))
        print(f"{name}: {best:.2f} s", flush=True)


def write(source: Path, folder: Path, partitions: list[int]) -> None:
    """Writes the ledger directly and from Spark, each into a database in the folder, for `compare`."""
    import pyspark
    from pyspark.sql import SparkSession

    load = partial(ciss.open(folder / "direct").load, "ledger", source, replace=True)
    print(f"direct: {seconds(load):.1f} s")
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_WORKER_DIR=str(folder / "executors"),
        PYSPARK_PYTHON=sys.executable,
    )
    spark = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false").getOrCreate()
    ciss.spark.register(spark)
    for count in partitions:
        rows = spark.read.parquet(str(source)).repartitionByRange(count, "entry_id")
        save = rows.write.format("ciss").option("table", "ledger").mode("overwrite").save
        taken = seconds(partial(save, str(folder / f"spark-{count}")))
        print(f"{count} partitions: {taken:.1f} s", flush=True)
    spark.stop()


def compare(folder: Path) -> None:
    """Each query's median time in each database of the folder, taking turns."""
    databases = {path.parent.name: ciss.open(path.parent) for path in sorted(folder.glob("*/ledger"))}
    times: dict[str, dict[str, list[float]]] = {name: {sql: [] for sql in QUERIES} for name in databases}
    for sql in QUERIES * 50:
        for name, database in databases.items():
            times[name][sql].append(database.query(sql, within="1%").elapsed_ms)
    for name, database in databases.items():
        medians = [median(runs) for runs in times[name].values()]
        each = " ".join(f"{one:.2f}" for one in medians)
        print(f"{name}: {database.info('ledger').segments} segments, median {median(medians):.2f} ms ({each})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "answers", "frames", "write", "compare"])
    parser.add_argument("--source", type=Path, default=Path("ledger.parquet"))
    parser.add_argument("--folder", type=Path, help="where the databases are kept [default: a temporary folder]")
    parser.add_argument("--partitions", type=int, nargs="+", default=[8, 200])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source = arguments.source.resolve()
        folder = (arguments.folder or Path(scratch)).resolve()
        match arguments.what:
            case "overhead":
                overhead(source, folder)
            case "answers":
                answers(source, folder)
            case "frames":
                frames(source, folder)
            case "write":
                write(source, folder, arguments.partitions)
            case "compare":
                compare(folder)


if __name__ == "__main__":
    main()
