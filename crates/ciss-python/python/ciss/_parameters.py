"""The values of a statement's parameters, in the forms that the native module reads."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from .errors import ProgrammingError

Params = Sequence[object] | Mapping[str, object]
PlainParams = list[object] | dict[str, object]

_PLAIN_TYPES = frozenset({type(None), bool, float, str})
# No SQL type has a digit this far from the point, and writing all the zeros could take any memory.
_FARTHEST_DIGIT = 400


def plain_params(params: Params | None) -> PlainParams:
    """A copy of the values, in which each is None, a bool, int, float, str or list, or a kind with its text."""
    if params is None:
        return []
    if isinstance(params, Mapping):
        return {str(name): _plain(value) for name, value in params.items()}
    if isinstance(params, str | bytes | Set) or not isinstance(params, Iterable):
        raise ProgrammingError(f"parameters come in a list, a tuple or a dict, not as one {type(params).__name__}")
    return [_plain(value) for value in params]


def _plain(value: Any, *, in_list: bool = False) -> object:
    if type(value) in _PLAIN_TYPES:
        return value
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    match value:
        case str() | float():
            return value
        case int():
            return value if -(2**63) <= value < 2**63 else _number(Decimal(value))
        case Decimal():
            return _number(value)
        case datetime() if value.utcoffset() is not None:
            return "instant", value.astimezone(UTC).isoformat()
        case datetime():
            return "timestamp", value.isoformat()
        case date():
            return "date", value.isoformat()
        case time():
            return "time", value.isoformat()
        case timedelta():
            return _interval(value)
        case UUID():
            return str(value)
    if hasattr(value, "as_py"):
        return _plain(value.as_py(), in_list=in_list)
    if getattr(value, "shape", None) == ():
        item = value[()]
        return _plain_from_numpy(item) if hasattr(item, "dtype") else _plain(item, in_list=in_list)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | memoryview | Mapping) and not in_list:
        return [_plain(item, in_list=True) for item in value]
    container = "a list with " if in_list else ""
    raise ProgrammingError(f"a parameter cannot be {container}a {type(value).__name__}")


def _number(value: Decimal) -> object:
    if value.is_snan():
        raise ProgrammingError("a parameter cannot be a signalling NaN")
    is_decimal = value.is_finite() and abs(value.adjusted()) < _FARTHEST_DIGIT
    return ("number", format(value, "f")) if is_decimal else float(value)


def _interval(span: timedelta) -> object:
    # Python keeps minus one hour as minus a day plus 23 hours, which is another time when the clocks change.
    sign = -1 if span.days < 0 else 1
    size = abs(span)
    nanoseconds = 1000 * (10**6 * size.seconds + size.microseconds) + getattr(size, "nanoseconds", 0)
    return "interval", f"{sign * size.days} {sign * nanoseconds}"


def _plain_from_numpy(scalar: Any) -> object:
    # For times finer than a microsecond, `item` gives a bare count.
    item = scalar.item()
    if isinstance(item, int) and scalar.dtype.kind == "M":
        return "timestamp", str(scalar)
    if isinstance(item, int) and scalar.dtype.kind == "m":
        if scalar.dtype.name != "timedelta64[ns]":
            raise ProgrammingError(f"a parameter cannot be a {scalar.dtype.name}")
        return "interval", f"0 {item}"
    # A long double has no Python type, so its `item` is itself.
    return float(item) if type(item) is type(scalar) else _plain(item)
