"""What Python and HTTP add to the same statements."""

import http.client
import json
import statistics
from pathlib import Path

from ..service.served import serve
from .engines import timed


def through_python(database: Path, statements: list[str]) -> list[float]:
    import ciss  # Only this needs the package.

    opened = ciss.open(database)
    return timed(lambda sql: opened.query(sql, within="1%").to_arrow(), statements)


def through_http(database: Path, statements: list[str]) -> list[float]:
    with serve(database) as served:
        connection = http.client.HTTPConnection("127.0.0.1", served.port)

        def ask(sql: str) -> None:
            connection.request("POST", "/query", json.dumps({"sql": sql, "within": "1%"}).encode())
            response = connection.getresponse()
            body = response.read()
            if response.status != 200:
                raise SystemExit(f"{sql}: {body.decode()}")

        return timed(ask, statements)


def comparison(database: Path, templates: list[str], statements: list[str], own_times: list[float]) -> str:
    """The geometric mean through each interface, and the template that it adds most to."""
    own_mean = statistics.geometric_mean(own_times)
    lines = ["| At ±1% | ms | Largest addition |", "|---|--:|---|", f"| Engine | {own_mean:.2f} | |"]
    for name, through in [("Python, as an Arrow table", through_python), ("HTTP, as JSON", through_http)]:
        times = through(database, statements)
        additions = [time - own for time, own in zip(times, own_times, strict=True)]
        added, template = max(zip(additions, templates, strict=True))
        lines.append(f"| {name} | {statistics.geometric_mean(times):.2f} | {added:.1f} ms, for {template} |")
    return "\n".join([*lines, ""])
