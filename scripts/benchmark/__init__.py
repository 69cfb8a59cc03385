"""CISS beside DuckDB and ClickHouse, in one run on the same cores."""
