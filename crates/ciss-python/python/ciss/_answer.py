"""The result of a query."""

from __future__ import annotations

import json
import math
import os
import pathlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from html import escape
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _ciss
from ._options import Names, Path, words
from ._rows import Row, rows_of
from .errors import AccuracyWarning, ConflictError, OptionError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

_SHOWN_ROWS = 50

Replay = Callable[[], Iterator[_ciss.Answer]]


class Estimate(NamedTuple):
    """A cell as floats. An exact one has all three equal, and a bound may be infinite."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Plot:
    """An SVG picture, which a notebook shows."""

    svg: str = field(repr=False)

    def save(self, path: Path) -> None:
        """Write it to a file."""
        pathlib.Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Answer:
    """Rows of exact values and estimates, whose intervals all hold at once at the stated confidence.

    In Arrow and in data frames, `NAME_low` and `NAME_high` follow each sum, count and average if an estimate was
    allowed, even when it turned out exact.
    """

    __slots__ = ("_native", "_replay")

    def __init__(self, native: _ciss.Answer, replay: Replay | None) -> None:
        self._native = native
        self._replay = replay

    def __getstate__(self) -> bytes:
        return self._native.packed()

    def __setstate__(self, packed: bytes) -> None:
        self._native = _ciss.Answer(packed)
        self._replay = None

    @property
    def columns(self) -> list[str]:
        """The names of the query's columns."""
        return [name for name, _ in self._native.columns()]

    @property
    def stop(self) -> Literal["tolerance", "exact", "time_limit", "cancelled"] | None:
        """Why the query stopped; `None` for a round that others follow."""
        return self._native.stop()

    @property
    def method(self) -> str:
        """The method that made the intervals."""
        return self._native.method()

    @property
    def confidence(self) -> float:
        """The chance, over the table's seed, that all the intervals hold their true values."""
        return self._native.confidence()

    @property
    def rows_read(self) -> int:
        """The rows whose column data was touched."""
        return self._native.rows_read()

    @property
    def rows_total(self) -> int:
        """The rows of the tables that were scanned."""
        return self._native.rows_total()

    @property
    def elapsed_ms(self) -> float:
        """The time from the SQL text to this answer."""
        return self._native.elapsed_ms()

    @property
    def warnings(self) -> list[str]:
        """What the rows cannot say, such as that groups may be missing."""
        return self._native.warnings()

    @property
    def metadata(self) -> dict[str, Any]:
        """Its `stop`, `confidence`, `method` and `warnings`, and the `version` and `seed` of each of its `tables`."""
        parsed: dict[str, Any] = json.loads(self._native.metadata())
        return parsed

    def __len__(self) -> int:
        return self._native.row_count()

    def __iter__(self) -> Iterator[Row]:
        """Each row as a tuple. If an estimate was allowed, each sum, count and average of numbers is an `Estimate`."""
        rows = rows_of(self.to_arrow())
        bounded = self._native.bounded()
        return map(partial(_with_estimates, bounded), rows) if any(bounded) else rows

    def estimate(self, column: str | int = 0, row: int = 0) -> Estimate | None:
        """A cell's value and bounds as floats, or `None` if it is NULL or not a number."""
        columns = self.columns
        if isinstance(column, str) and column not in columns:
            raise KeyError(f"there is no column {column!r}; there are: {', '.join(columns)}")
        # Indexing a range checks the bounds, and counts a negative place from the end.
        column_place = columns.index(column) if isinstance(column, str) else range(len(columns))[column]
        row_place = range(len(self))[row]
        found = self._native.estimate(row_place, column_place)
        return None if found is None else Estimate(*found)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pyarrow.Table:
        """The rows as a PyArrow table."""
        return self._native.stream().read_all()

    def to_pandas(self, *, floats: bool = False) -> pandas.DataFrame:
        """The rows as a pandas frame. Decimals keep all their digits as `Decimal` objects, unless `floats`.

        Its `attrs["ciss"]` is the answer's `metadata`.
        """
        import pyarrow

        table = self.to_arrow()
        if floats:
            fields = [
                one.with_type(pyarrow.float64()) if pyarrow.types.is_decimal(one.type) else one for one in table.schema
            ]
            table = table.cast(pyarrow.schema(fields))
        frame: pandas.DataFrame = table.to_pandas(integer_object_nulls=not floats)
        frame.attrs["ciss"] = self.metadata
        return frame

    def to_polars(self) -> polars.DataFrame:
        """The rows as a Polars frame."""
        import polars

        return polars.DataFrame(self._native.stream())

    def to_json(self) -> str:
        """The JSON answer of the command line and the HTTP service."""
        return self._native.json()

    def to_dict(self) -> dict[str, Any]:
        """The same, parsed. Fractions are `Decimal` objects, so that no digit is lost."""
        parsed: dict[str, Any] = json.loads(self.to_json(), parse_float=Decimal)
        return parsed | {"confidence": self.confidence, "elapsed_ms": self.elapsed_ms}

    def write(self, path: Path, *, force: bool = False) -> None:
        """Write the rows to a `.parquet`, `.csv` or `.xlsx` file. One that exists needs `force`."""
        for warning in self._native.write(os.path.expanduser(path), force):
            warnings.warn(warning, stacklevel=2)

    def chart(self, path: Path | None = None, *, x: str | None = None, y: Names | None = None) -> Plot:
        """Chart the rows with their error bars, and save the SVG if given a path.

        Each column of `y` (default: the sums, counts and averages) gets a panel. Groups are lines along `x` if that
        holds times or numbers (default: the first column of times), and otherwise each row is a bar.
        """
        return _saved(Plot(self._native.chart(x, words(y))), path)

    def plot(self, path: Path | None = None, *, truth: float | Decimal | None = None) -> Plot:
        """Plot how the intervals narrowed round by round, and save the SVG if given a path.

        Rounds are not kept, so this reads the same sample again. `truth` is drawn in the first panel.
        """
        earlier = takewhile(lambda step: step.rows_read() < self.rows_read, self._unchanged_rounds())
        svg = _ciss.convergence_svg([*earlier, self._native], None if truth is None else float(truth))
        return _saved(Plot(svg), path)

    def _unchanged_rounds(self) -> Iterator[_ciss.Answer]:
        if self._replay is None:
            raise OptionError("an answer that was pickled or copied has no database; run the query again to plot it")
        for step in self._replay():
            if step.tables() != self._native.tables():
                raise ConflictError("a table has changed since this answer; run the query again to plot it")
            yield step

    def _footer(self) -> list[str]:
        hidden = len(self) - _SHOWN_ROWS
        lines = self._native.footer().splitlines()
        return [f"and {hidden:,} more rows", *lines] if hidden > 0 else lines

    def __repr__(self) -> str:
        return self._native.text(_SHOWN_ROWS) + "\n".join(self._footer())

    def _repr_html_(self) -> str:
        sides = ["right" if numeric else "left" for _, numeric in self._native.columns()]

        def row(tag: str, cells: list[str]) -> str:
            pairs = zip(cells, sides, strict=True)
            return "".join(f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>' for text, side in pairs)

        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self._native.cells(_SHOWN_ROWS))
        # The classes keep MathJax from reading text between two dollar signs as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><thead><tr>{row('th', self.columns)}</tr></thead><tbody>{body}</tbody></table>"
            f"<small>{'<br>'.join(map(escape, self._footer()))}</small></div>"
        )


def answer_of(native: _ciss.Answer, replay: Replay) -> Answer:
    """An answer, with a warning to the caller's caller for each thing that its rows cannot say."""
    if native.stop() is not None:
        for warning in native.warnings():
            warnings.warn(warning, AccuracyWarning, stacklevel=3)
    return Answer(native, replay)


def answers_of(rounds: Replay) -> Iterator[Answer]:
    """The answer of each round. A generator would start the query late, and stand between a warning and its caller."""
    return map(partial(answer_of, replay=rounds), rounds())


def _saved(plot: Plot, path: Path | None) -> Plot:
    if path is not None:
        plot.save(path)
    return plot


def _with_estimates(bounded: list[bool], row: Row) -> Row:
    cells = iter(row)
    return tuple([_estimate(*islice(cells, 3)) if has_bounds else next(cells) for has_bounds in bounded])


def _estimate(value: Any, low: Any, high: Any) -> object:
    if isinstance(value, list):
        return [_estimate(*item) for item in zip(value, low, high, strict=True)]
    known = next((end for end in (value, low, high) if end is not None), None)
    if not isinstance(known, int | float | Decimal):
        return value
    return Estimate(
        math.nan if value is None else float(value),
        -math.inf if low is None else float(low),
        math.inf if high is None else float(high),
    )
