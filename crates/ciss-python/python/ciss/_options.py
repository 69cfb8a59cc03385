"""The keyword arguments that several calls share. Each is named after a flag of the `ciss` command."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Literal, TypedDict

Path = str | os.PathLike[str]
Amount = str | float | Decimal
Names = str | Iterable[str]


class Accuracy(TypedDict, total=False):
    """How close an answer must be. Without `within`, `width` or `time_limit` it is exact."""

    within: Amount | None
    """Every estimate is this close to its true value: `"1%"`, `"50M"` or `50e6`."""
    width: Amount | None
    """Every interval is at most this wide."""
    floor: Amount | None
    """An error this small is always accepted, so that tiny groups need no full scan."""
    confidence: str | float | None
    """How often the whole answer must hold: `"99%"` or `0.99`. The default is 95%."""
    time_limit: str | float | timedelta | None
    """Stop after this long, with the interval reached: `"50ms"`, or a number of seconds."""
    method: str | None
    """What makes the intervals. The default is `"certified"`."""


class ReadOptions(TypedDict, total=False):
    """What settles how a file is read, where its content leaves that open."""

    input_format: Literal["csv", "jsonl", "parquet", "arrow", "xlsx"]
    separator: str
    encoding: str
    decimal_mark: Literal["point", "comma"]
    date_order: Literal["dmy", "mdy", "ymd"]
    debit: Literal["negative", "positive"]
    sheet: Names
    header_line: int
    type: Mapping[str, str]
    exclude: Names
    null: Names
    skip_lines: str | Iterable[int | str]
    keep_lines: str | Iterable[int | str]


def _check_keywords(given: Mapping[str, object], known: frozenset[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}")


def accuracy_as_text(accuracy: Accuracy) -> dict[str, str]:
    """The options that are set, as the command line would have them."""
    _check_keywords(accuracy, Accuracy.__optional_keys__)
    text = {name: str(value) for name, value in accuracy.items() if value is not None}
    limit = accuracy.get("time_limit")
    if limit is not None and not isinstance(limit, str):
        seconds = limit.total_seconds() if isinstance(limit, timedelta) else limit
        text["time_limit"] = f"{seconds:.6f}s"
    return text


def read_as_text(read: ReadOptions) -> list[tuple[str, str]]:
    """Each option's name, with each of its values."""
    _check_keywords(read, ReadOptions.__optional_keys__)
    return [(name, word) for name, value in read.items() for word in words(value)]


def words(value: object) -> list[str]:
    """Nothing, one value or several, as a list of text."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [] if value is None else [str(value)]


def text_or_none(value: object) -> str | None:
    """An optional number, as the library reads it."""
    return None if value is None else str(value)
