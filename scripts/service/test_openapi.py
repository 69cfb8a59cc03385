"""schemathesis, against the server's own OpenAPI document."""

import subprocess
from pathlib import Path

from .served import ciss, serve

# No schema can say which texts are SQL, table names or ledgers, so 400 is a right answer to well-shaped input.
CONFIG = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "409"]
"""


def test_schemathesis_finds_no_fault(tmp_path: Path) -> None:
    ciss("generate", tmp_path / "ledger.parquet", "--rows", "300K")
    ciss("load", tmp_path / "db", tmp_path / "ledger.parquet")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    with serve(tmp_path / "db", "--allow-writes", "--token", "open-sesame") as served:
        flags = ["--checks", "all", "--seed", "1", "--header", "Authorization: Bearer open-sesame"]
        subprocess.run(["schemathesis", "run", f"{served.url}/openapi.json", *flags], cwd=tmp_path, check=True)
