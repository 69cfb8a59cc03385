"""Arrow's rows as tuples of Python values."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow

Row = tuple[Any, ...]

# Rows are converted this many at a time, so that the first come at once and few are held.
_BATCH_ROWS = 4096
_EPOCH = date(1970, 1, 1).toordinal()


def rows_of(table: pyarrow.Table) -> Iterator[Row]:
    """Each row, with decimals as `Decimal`."""
    batches = table.to_batches(_BATCH_ROWS)
    return chain.from_iterable(zip(*map(_values_of, batch.columns), strict=True) for batch in batches)


def _values_of(column: pyarrow.Array) -> list[Any]:
    import pyarrow

    # PyArrow makes an object of its own for each date or decimal, which takes several times as long as these do.
    if pyarrow.types.is_date32(column.type):
        return [None if day is None else date.fromordinal(_EPOCH + day) for day in column.cast("int32").to_pylist()]
    if pyarrow.types.is_decimal(column.type):
        return [None if digits is None else Decimal(digits) for digits in column.cast("string").to_pylist()]
    values: list[Any] = column.to_pylist()
    return values
