"""Frames and readers as Arrow streams that are safe to load."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .errors import InputError

if TYPE_CHECKING:
    import pyarrow


@contextmanager
def as_stream(source: object) -> Iterator[object]:
    """The stream to load. A stream passes on only the text of what its source raises, so the rest is restored here."""
    raised: list[BaseException] = []
    try:
        yield _stream_of(source, raised)
    except InputError as error:
        if not raised:
            raise
        if isinstance(raised[0], Exception):
            raise error from raised[0]
        # Such as Ctrl-C, which must not pass for bad input.
        raise raised[0] from None


def _stream_of(source: object, raised: list[BaseException]) -> object:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        # A named index is data. An unnamed one is data too unless it is row numbers, which a filter leaves behind.
        index = source.index
        is_row_numbers = index.names == [None] and index.dtype.kind in "iu"
        return source.reset_index(drop=is_row_numbers)
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(
            f"cannot load a {type(source).__name__}: give a path, or an object with an Arrow stream, such as a "
            "pandas or Polars DataFrame, a DuckDB relation or a PyArrow table"
        )
    polars = sys.modules.get("polars")
    if polars and isinstance(source, polars.DataFrame) and polars.Null in source.dtypes:
        # Polars gives such a column a buffer, which only PyArrow overlooks.
        return source.to_arrow()
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(source, arrow.RecordBatchReader):
        return arrow.RecordBatchReader.from_batches(source.schema, _noting(raised, _checked_batches(source)))
    return source


def _checked_batches(reader: pyarrow.RecordBatchReader) -> Iterator[pyarrow.RecordBatch]:
    """A reader may give batches of any schema, and a stream would pass their bytes off as the declared types."""
    declared = [(field.name, field.type) for field in reader.schema]
    for number, batch in enumerate(reader, 1):
        if [(field.name, field.type) for field in batch.schema] != declared:
            raise ValueError(f"batch {number} has other columns or types than the reader's schema")
        yield batch


def _noting(raised: list[BaseException], batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    try:
        yield from batches
    except BaseException as error:
        if not isinstance(error, GeneratorExit):
            raised.append(error)
        raise
