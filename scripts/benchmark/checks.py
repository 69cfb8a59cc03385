"""Whether an answer agrees with the exact rows."""

import datetime
import math
from decimal import Decimal
from typing import Any

from .engines import Rows


def holds(cell: Any, truth: Any) -> bool:
    if isinstance(cell, dict):
        return truth is not None and cell["low"] <= float(truth) <= cell["high"]
    if isinstance(truth, int | float | Decimal) and cell is not None:
        return math.isclose(cell, truth, rel_tol=1e-10)
    return bool(spelled(cell) == spelled(truth))


def spelled(value: Any) -> Any:
    """Dates as JSON has them. DuckDB's `date_trunc` gives a date a time."""
    return str(value).replace("T", " ").removesuffix(" 00:00:00") if isinstance(value, str | datetime.date) else value


def count_keys(exact: Rows) -> int:
    """The columns before the first that holds amounts. Rows with no amounts are told apart by all their columns."""
    for at, column in enumerate(zip(*exact, strict=True)):
        if any(isinstance(cell, float | Decimal) for cell in column):
            return at
    return len(exact[0]) if len(exact) > 1 else 0


def agrees(answer: dict[str, Any], exact: Rows) -> bool:
    """Every cell holds its true value, and every group is listed or else within the bounds for unlisted ones."""
    keys = count_keys(exact)

    def key_of(row: Any) -> tuple[Any, ...]:
        return tuple(map(spelled, row[:keys]))

    listed: dict[tuple[Any, ...], list[Any]] = {}
    for row in answer["rows"]:
        listed.setdefault(key_of(row), []).append(row[keys:])
    unlisted = list((answer["unlisted_groups"] or {}).values())
    for row in exact:
        candidates = listed.get(key_of(row)) or ([unlisted] if unlisted else [])
        matching = next((cells for cells in candidates if all(map(holds, cells, row[keys:]))), None)
        if matching is None:
            return False
        candidates.remove(matching)
    return not any(listed.values())
