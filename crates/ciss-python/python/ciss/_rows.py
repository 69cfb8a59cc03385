"""Arrow's rows as tuples of Python values."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow

Row = tuple[Any, ...]

# Rows are converted this many at a time, so that the first come at once and few are held.
_BATCH_ROWS = 4096


def rows_of(table: pyarrow.Table) -> Iterator[Row]:
    """Each row, with decimals as `Decimal`."""
    batches = table.to_batches(_BATCH_ROWS)
    return chain.from_iterable(zip(*map(_values_of, batch.columns), strict=True) for batch in batches)


def _values_of(column: pyarrow.Array) -> list[Any]:
    values: list[Any] = column.to_pylist()
    return values
