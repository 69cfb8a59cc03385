"""Whether an answer of CISS agrees with DuckDB's rows."""

import math
from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from .engines import Answer, Row

# Floats are added in another order, so their last digits differ.
FLOAT_SLACK = 1e-9


def typed(answer: Answer) -> list[Row]:
    """The rows with plain cells as the Python values that DuckDB gives."""

    def value(cell: Any, kind: str) -> Any:
        if cell is None or isinstance(cell, dict):
            return cell
        if kind == "float":
            return float(cell)
        if kind == "date":
            return date.fromisoformat(cell)
        return datetime.fromisoformat(cell) if kind == "timestamp" else cell

    kinds = [column["type"] for column in answer["columns"]]
    return [[value(cell, kind) for cell, kind in zip(row, kinds, strict=True)] for row in answer["rows"]]


def in_utc(cell: Any) -> Any:
    return cell.astimezone(UTC) if isinstance(cell, datetime) and cell.tzinfo else cell


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def same(ours: Any, theirs: Any) -> bool:
    """Whether two plain cells are equal. Integers and decimals must be so to the last digit."""
    if not (is_number(ours) and is_number(theirs)):
        return type(ours) is type(theirs) and bool(in_utc(ours) == in_utc(theirs))
    if isinstance(ours, float) or isinstance(theirs, float):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=FLOAT_SLACK, abs_tol=FLOAT_SLACK)
    return bool(ours == theirs)


def same_row(ours: Row, theirs: Row) -> bool:
    return len(ours) == len(theirs) and all(map(same, ours, theirs))


def rough(row: Row) -> tuple[str, ...]:
    """A key on which equal rows mostly sort together."""
    return tuple(f"{float(cell) + 0.0:.6g}" if is_number(cell) else str(in_utc(cell)) for cell in row)


def difference(answer: Answer, expected: Sequence[Row], ordered: bool) -> str | None:
    """How an exact answer differs from the expected rows, if it does."""
    rows = typed(answer)
    if answer["stop"] != "exact":
        return f"it stopped at {answer['stop']}"
    if len(rows) != len(expected):
        return f"{len(rows)} rows for {len(expected)}: {rows[:3]} for {expected[:3]}"
    if not ordered:
        rows, expected = sorted(rows, key=rough), sorted(expected, key=rough)
    unequal = [(ours, theirs) for ours, theirs in zip(rows, expected, strict=True) if not same_row(ours, theirs)]
    unclaimed = [] if ordered else [theirs for _, theirs in unequal]
    for ours, theirs in unequal:
        partner = next((at for at, other in enumerate(unclaimed) if same_row(ours, other)), None)
        if partner is None:
            return f"{ours} for {theirs}"
        del unclaimed[partner]
    return None


def holds(cell: Any, truth: Any) -> bool:
    """Whether a cell is the true value, or an interval around it."""
    if not isinstance(cell, dict):
        return same(cell, truth)
    low, high = cell["low"], cell["high"]
    if truth is None or math.isnan(truth):
        return low is None and high is None
    return (low is None or low <= truth or same(low, truth)) and (high is None or truth <= high or same(high, truth))


def is_within(cell: Any, truth: Any, share: float, floor: float) -> bool:
    """Whether a cell is plain, or an estimate as near the true value as was asked."""
    if not isinstance(cell, dict):
        return True
    allowed = max(share * abs(float(truth)), floor) * (1 + FLOAT_SLACK)
    return cell["estimate"] is not None and abs(float(cell["estimate"]) - float(truth)) <= allowed


def miss(answer: Answer, expected: Sequence[Row], keys: int, share: float, floor: float = 0) -> str | None:
    """Which promise of an estimated answer is broken, if any. Its first `keys` columns tell its rows apart."""
    finished = answer["stop"] in ("tolerance", "exact")
    unlisted = {rough(row[:keys]): row for row in expected}
    for row in typed(answer):
        truth = unlisted.pop(rough(row[:keys]), None)
        if truth is None:
            return f"{row} is not a row of the result"
        for cell, value in zip(row, truth, strict=True):
            if value is None and isinstance(cell, dict) and not finished:
                continue
            if not holds(cell, value) or (finished and not is_within(cell, value, share, floor)):
                return f"{cell} for {value} in {truth}"
    bounds = answer["unlisted_groups"]
    for truth in unlisted.values():
        if bounds is None:
            return f"{truth} is missing without a word"
        for column, value in zip(answer["columns"], truth, strict=True):
            if column["name"] in bounds and value is not None and not holds(bounds[column["name"]], value):
                return f"{truth} is missing, and outside {bounds}"
    return None
