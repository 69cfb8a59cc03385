"""Schemas between Spark and Arrow."""

from inspect import signature
from typing import Any

import pyarrow
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from ._place import Place


def arrow_schema(schema: StructType) -> pyarrow.Schema:
    """The schema of the batches that Spark takes."""
    # Earlier releases of Spark 4 take no time zone, and use UTC.
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)


def stored_schema(place: Place) -> StructType:
    """A table's columns as Spark knows them."""
    stored = pyarrow.table(place.open().schema(place.table)).schema
    fields = [field.with_type(pyarrow.string()) if field.type == pyarrow.string_view() else field for field in stored]
    return from_arrow_schema(pyarrow.schema(fields), prefer_timestamp_ntz=True)
