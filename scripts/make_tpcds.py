"""Writes the tables and queries of TPC-DS into a folder, for `python -m scripts.sqlcheck tpcds`.

DuckDB's generator is on PyPI only for older releases, so run this in an environment of its own:

    pip install duckdb==1.5.5 duckdb-extensions==1.5.5 duckdb-extension-tpcds==1.5.5
"""

import argparse
from pathlib import Path

import duckdb
from duckdb_extensions import import_extension  # type: ignore[import-not-found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as maker:
        import_extension("tpcds", con=maker)
        maker.execute("LOAD tpcds")
        maker.execute(f"CALL dsdgen(sf = {options.scale})")
        for (table,) in maker.execute("SHOW TABLES").fetchall():
            maker.table(table).write_parquet(str(options.folder / f"{table}.parquet"))
        for number, sql in maker.execute("FROM tpcds_queries()").fetchall():
            (options.folder / f"{number:02}.sql").write_text(sql, encoding="utf-8")


if __name__ == "__main__":
    main()
