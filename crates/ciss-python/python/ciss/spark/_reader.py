"""Reading a table: the driver divides one snapshot into splits, and each task reads one."""

from collections.abc import Iterator, Mapping

import pyarrow
from pyspark.sql.datasource import DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from .. import _ciss
from ..errors import OptionError
from ._place import Place
from ._schemas import arrow_schema, stored_schema

_OPTIONS = ("columns", "where", "push_filters", "partition_rows")
_PARTITION_ROWS = "4M"


def table_schema(options: Mapping[str, str]) -> StructType:
    """The table's columns, or those that the option `columns` names."""
    schema = stored_schema(Place.of(options, *_OPTIONS))
    if "columns" not in options:
        return schema
    fields = {field.name.lower(): field for field in schema}
    try:
        return StructType([fields[name.strip().lower()] for name in options["columns"].split(",")])
    except KeyError as missing:
        raise OptionError(f"there is no column {missing}; there are: {', '.join(schema.names)}") from None


class Reader(DataSourceReader):
    """Made on the driver, and sent to each task."""

    def __init__(self, options: Mapping[str, str], schema: StructType) -> None:
        self.place = Place.of(options, *_OPTIONS)
        self.partition_rows = options.get("partition_rows", _PARTITION_ROWS)
        self.schema = schema
        # The line break ends a comment that the condition may close with.
        self.conditions = [f"({options['where']}\n)"] if "where" in options else []

    def partitions(self) -> list[InputPartition]:
        splits = _ciss.split_table(self.place.open(), self.place.table, self.partition_rows)
        return [InputPartition(split) for split in splits] or [InputPartition(None)]

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        if partition.value is None:
            return
        condition = " AND ".join(self.conditions) or None
        rows, _ = _ciss.read_split(self.place.open(), partition.value, self.schema.names, condition)
        wanted = arrow_schema(self.schema)
        for batch in pyarrow.RecordBatchReader.from_stream(rows):
            if batch.num_rows:
                yield batch.rename_columns(wanted.names).cast(wanted)
