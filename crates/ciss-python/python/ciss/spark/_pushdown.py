"""Spark's filters as SQL conditions, wherever the two are sure to pass the same rows."""

import math
from collections.abc import Collection, Iterator
from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import datasource as spark

from ._reader import Reader
from ._schemas import stored_schema

# Longer lists and values stay with Spark, which keeps a condition far inside the limit on the length of SQL.
_LONGEST_CONDITION = 16_000

_TEMPLATES: dict[type[spark.Filter], str] = {
    spark.EqualTo: "{} = {}",
    spark.EqualNullSafe: "{} IS NOT DISTINCT FROM {}",
    spark.GreaterThan: "{} > {}",
    spark.GreaterThanOrEqual: "{} >= {}",
    spark.LessThan: "{} < {}",
    spark.LessThanOrEqual: "{} <= {}",
    spark.In: "{} IN ({})",
    spark.IsNull: "{} IS NULL",
    spark.IsNotNull: "{} IS NOT NULL",
    spark.StringStartsWith: "starts_with({}, {})",
    spark.StringEndsWith: "ends_with({}, {})",
    spark.StringContains: "strpos({}, {}) > 0",
}


class PushingReader(Reader):
    """A reader that applies the query's own filters.

    Spark keeps the last reader that it gave filters to, and uses it for every scan of the same loaded DataFrame,
    whatever that scan's filters are. A reader cannot tell, so this one is only used when asked for.
    """

    def pushFilters(self, filters: list[spark.Filter]) -> Iterator[spark.Filter]:
        # A column that is read as another type or collation is compared by other rules than the stored one.
        stored = {field.name: field.dataType for field in stored_schema(self.place)}
        columns = {field.name for field in self.schema if stored.get(field.name) == field.dataType}
        for wanted in filters:
            if (condition := to_sql(wanted, columns)) is None:
                yield wanted
            else:
                self.conditions.append(condition)


def to_sql(wanted: spark.Filter, columns: Collection[str]) -> str | None:
    """The condition for a filter on one of these columns, or `None` if Spark must apply it."""
    if isinstance(wanted, spark.Not):
        inner = to_sql(wanted.child, columns)
        return inner and f"(NOT {inner})"
    path: tuple[str, ...] = getattr(wanted, "attribute", ())
    if type(wanted) not in _TEMPLATES or len(path) != 1 or path[0] not in columns:
        return None
    values = _values_of(wanted)
    literals = [text for value in values if (text := _literal(value)) is not None]
    if len(literals) != len(values):
        return None
    condition = _TEMPLATES[type(wanted)].format(_quoted(path[0], '"'), ", ".join(literals))
    return f"({condition})" if len(condition) <= _LONGEST_CONDITION else None


def _values_of(wanted: spark.Filter) -> Collection[object]:
    if isinstance(wanted, spark.In):
        return wanted.value
    return [wanted.value] if hasattr(wanted, "value") else []


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _literal(value: object) -> str | None:
    match value:
        case bool() | int():
            return str(value)
        case Decimal():
            return format(value, "f")
        case float() if math.isfinite(value):
            return f"CAST('{value!r}' AS DOUBLE)"
        case str():
            return _quoted(value, "'")
        case datetime():
            return f"'{value.isoformat()}'"
        case date():
            return f"DATE '{value}'"
    return None
