"""Checks of CISS's SQL against DuckDB. Run `python -m scripts.sqlcheck --help`."""
