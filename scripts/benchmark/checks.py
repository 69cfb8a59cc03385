"""Whether an answer agrees with the exact rows."""

import math
from decimal import Decimal
from typing import Any

from .engines import Rows


def holds(cell: Any, truth: Any) -> bool:
    if isinstance(cell, dict):
        return truth is not None and cell["low"] <= float(truth) <= cell["high"]
    if isinstance(truth, int | float | Decimal) and cell is not None:
        return math.isclose(cell, truth, rel_tol=1e-10)
    return bool(cell == truth)


def count_keys(exact: Rows) -> int:
    """The columns before the first that holds amounts."""
    has_amounts = (any(isinstance(cell, float | Decimal) for cell in column) for column in zip(*exact, strict=True))
    return next((at for at, is_amount in enumerate(has_amounts) if is_amount), 0)


def agrees(answer: dict[str, Any], exact: Rows) -> bool:
    """Every cell holds its true value, and every group is listed or else within the bounds for unlisted ones."""
    keys = count_keys(exact)
    listed = {tuple(row[:keys]): row[keys:] for row in answer["rows"]}
    unlisted = list((answer["unlisted_groups"] or {}).values())
    for row in exact:
        cells = listed.pop(tuple(row[:keys]), unlisted)
        if not cells or not all(holds(cell, truth) for cell, truth in zip(cells, row[keys:], strict=True)):
            return False
    return not listed
