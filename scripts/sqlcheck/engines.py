"""The same tables in CISS and in DuckDB."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

Row = Sequence[Any]
Answer = dict[str, Any]

# Asked after each entry, so that the end of the entry's output can be told.
MARKER = "end of entry"


class RefusedError(Exception):
    """CISS gave an error in place of an answer."""


class Engines:
    """A CISS database behind one `ciss shell`, and a DuckDB connection."""

    def __init__(self, binary: str, folder: Path, zone: str) -> None:
        self.binary = binary
        self.folder = folder
        self.duckdb = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.zone = zone
        self.duckdb.execute("SET TimeZone = ?", [zone])
        self.shell: subprocess.Popen[str] | None = None

    def load(self, table: str, file: Path, *options: str) -> None:
        """Loads a Parquet file into both."""
        command = [self.binary, "load", str(self.folder / "db"), str(file), "--table", table, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        rows = self.duckdb.read_parquet(str(file))
        if "--append" in options:
            rows.insert_into(table)
        else:
            rows.create(table)

    def expected(self, sql: str) -> list[Row]:
        """DuckDB's rows."""
        return list(self.duckdb.execute(sql).fetchall())

    def answer(self, sql: str, floor: float | None = None) -> Answer:
        """CISS's JSON answer, with every number as a Decimal or an int."""
        if self.shell is None or self.shell.poll() is not None:
            command = [self.binary, "shell", str(self.folder / "db"), "--format", "json"]
            pipe = subprocess.PIPE
            self.shell = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, encoding="utf-8")
        assert self.shell.stdin and self.shell.stdout
        self.shell.stdin.write(f".floor {floor or 'off'}\n{sql.strip().rstrip(';')};\nSELECT '{MARKER}';\n")
        self.shell.stdin.flush()
        lines: list[str] = []
        while MARKER not in (line := self.shell.stdout.readline()):
            if not line:
                raise RefusedError(f"the process died with status {self.shell.wait()}: {''.join(lines)}")
            lines.append(line)
        if len(lines) != 1 or not lines[0].startswith("{"):
            raise RefusedError("".join(lines).strip())
        answer: Answer = json.loads(lines[0], parse_float=Decimal)
        return answer


@contextmanager
def open_engines(binary: str, zone: str = "UTC") -> Iterator[Engines]:
    """Empty engines in a temporary folder. DuckDB's session is in `zone`, which zoned columns should have."""
    with tempfile.TemporaryDirectory() as folder:
        engines = Engines(binary, Path(folder), zone)
        try:
            yield engines
        finally:
            engines.duckdb.close()
            if engines.shell:
                engines.shell.communicate()
