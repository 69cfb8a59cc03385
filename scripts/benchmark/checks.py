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


def agrees(answer: dict[str, Any], exact: Rows, grouped: bool) -> bool:
    """Every cell holds its true value, and every group is listed or else within the bounds for unlisted ones."""
    keys = int(grouped)
    listed = {tuple(row[:keys]): row[keys:] for row in answer["rows"]}
    unlisted = list((answer["unlisted_groups"] or {}).values())
    for row in exact:
        cells = listed.pop(tuple(row[:keys]), unlisted)
        if not cells or not all(holds(cell, truth) for cell, truth in zip(cells, row[keys:], strict=True)):
            return False
    return not listed
