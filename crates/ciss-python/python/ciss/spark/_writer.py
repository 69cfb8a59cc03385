"""Writing a DataFrame: each task writes segments that count for nothing until the driver commits them."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import pyarrow
from pyspark import TaskContext
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.types import StructType

from .. import _ciss
from .._reports import Receipt
from ..errors import InternalError, LoadWarning, OptionError
from ._place import Place
from ._schemas import arrow_schema

_LISTS = ("measure", "cluster_by", "index", "bounds")
_NUMBERS = ("seed", "expect_rows", "expect_total")


@dataclass(frozen=True)
class Part(WriterCommitMessage):
    """What one attempt at a task wrote. Spark hands the driver that of one attempt for each partition."""

    json: str


class Writer(DataSourceArrowWriter):
    """Made on the driver, and sent to each task."""

    def __init__(self, options: Mapping[str, str], schema: StructType, overwrite: bool) -> None:
        self.place = Place.of(options, *_LISTS, *_NUMBERS, "replace_where", "message")
        condition = options.get("replace_where")
        if condition is not None and not overwrite:
            raise OptionError('replace_where removes rows, so it needs .mode("overwrite")')
        loading = {
            "append": not overwrite,
            "replace": overwrite and condition is None,
            "replace_where": condition,
            "message": options.get("message"),
            **{name: options.get(name) for name in _NUMBERS},
            **{name: options[name].split(",") if name in options else [] for name in _LISTS},
        }
        self.columns = arrow_schema(schema)
        self.plan = _ciss.plan_load(self.place.open(), self.place.table, self.columns.empty_table(), loading)

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> Part:
        task = TaskContext.get()
        if task is None:
            raise InternalError("a partition can be written only inside a Spark task")
        # The session's settings decide the batches' time zone and form of text, so only a batch knows its schema.
        first = next(iterator, None)
        if first is None:
            rows = self.columns.empty_table()
        else:
            rows = pyarrow.RecordBatchReader.from_batches(first.schema, chain([first], iterator))
        return Part(_ciss.write_part(self.place.open(), self.plan, task.partitionId(), rows))

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        parts = [message.json for message in messages if isinstance(message, Part)]
        if len(parts) != len(messages):
            raise InternalError("a partition has no result, so nothing was loaded")
        receipt = Receipt._of(_ciss.commit_parts(self.place.open(), self.plan, parts))
        for warning in receipt.warnings:
            warnings.warn(warning, LoadWarning, stacklevel=1)

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        # With every message here, the commit was tried. One sent to a bucket may yet arrive, and need its files.
        if None in messages or "://" not in self.place.path:
            _ciss.abandon_load(self.place.open(), self.plan)
