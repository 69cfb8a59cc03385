"""A read-only connection by PEP 249, for `pandas.read_sql` and other code that expects one.

connection = ciss.connect("books", within="1%")
pandas.read_sql("SELECT SUM(amount) AS v FROM ledger WHERE kind = ?", connection, params=["claim"])
"""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self, Unpack

from ._answer import Answer
from ._database import Database
from ._options import Accuracy, Path, accuracy_as_text
from ._parameters import Params
from ._rows import Row, rows_of
from .errors import AccuracyWarning as Warning
from .errors import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
)

if TYPE_CHECKING:
    import pyarrow

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Column",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp
Binary = bytes
STRING, BINARY, NUMBER, DATETIME, ROWID = "STRING", "BINARY", "NUMBER", "DATETIME", "ROWID"


def TimeFromTicks(ticks: float) -> datetime.time:
    """The local time of day, this many seconds after 1970."""
    return TimestampFromTicks(ticks).time()


class Column(NamedTuple):
    """An item of a cursor's `description`."""

    name: str
    type_code: str
    display_size: None
    internal_size: None
    precision: int | None
    scale: int | None
    null_ok: bool


def connect(database: Path | Database, **accuracy: Unpack[Accuracy]) -> Connection:
    """Connect to a database, or to the one at a path. Answers are exact, unless `accuracy` allows estimates."""
    return Connection(database if isinstance(database, Database) else Database(database), **accuracy)


class Connection:
    """It has no transactions: each statement sees the latest commits."""

    def __init__(self, database: Database, **accuracy: Unpack[Accuracy]) -> None:
        # A misspelt keyword is refused now, and not at the first statement.
        accuracy_as_text(accuracy)
        self._database: Database | None = database
        self._accuracy = accuracy

    @property
    def database(self) -> Database:
        """Its database."""
        if self._database is None:
            raise InterfaceError("the connection is closed")
        return self._database

    def _check_open(self) -> None:
        _ = self.database

    def cursor(self) -> Cursor:
        """A new cursor."""
        self._check_open()
        return Cursor(self)

    def execute(self, operation: str, parameters: Params | None = None) -> Cursor:
        """Answer a statement on a new cursor."""
        return self.cursor().execute(operation, parameters)

    def commit(self) -> None:
        """Do nothing, since SQL changes nothing."""
        self._check_open()

    rollback = commit

    def close(self) -> None:
        """Make it and its cursors unusable."""
        self._database = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Cursor:
    """The rows of one statement, with the columns of `Answer.to_arrow`. Its `answer` says how far to trust them."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self._is_closed = False
        self._forget()

    def _forget(self) -> None:
        self.answer: Answer | None = None
        self.description: list[Column] | None = None
        self.rowcount = -1
        self._rows: Iterator[Row] | None = None

    def _open_database(self) -> Database:
        if self._is_closed:
            raise InterfaceError("the cursor is closed")
        return self.connection.database

    def execute(self, operation: str, parameters: Params | None = None) -> Self:
        """Answer a statement, with values for its `?`, `$1` or `$name`."""
        self._forget()
        self.answer = self._open_database().query(operation, parameters, **self.connection._accuracy)
        table = self.answer.to_arrow()
        self.description = [_described(field) for field in table.schema]
        self.rowcount = table.num_rows
        self._rows = rows_of(table)
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Params]) -> Self:
        """Answer a statement for each set of values, and keep the last one's rows."""
        self._forget()
        for parameters in seq_of_parameters:
            self.execute(operation, parameters)
        return self

    def __iter__(self) -> Iterator[Row]:
        self._open_database()
        if self._rows is None:
            raise ProgrammingError("there are no rows to fetch; execute a statement first")
        return self._rows

    def __next__(self) -> Row:
        return next(iter(self))

    def fetchone(self) -> Row | None:
        """The next row, if there is one."""
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """The next rows: `size` of them, or else `arraysize`."""
        return list(islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        """The remaining rows."""
        return list(self)

    def setinputsizes(self, sizes: object) -> None:
        """Do nothing, as the standard allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Do nothing, as the standard allows."""

    def close(self) -> None:
        """Let go of the rows, and make it unusable."""
        self._is_closed = True
        self._forget()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _described(field: pyarrow.Field) -> Column:
    from pyarrow import types

    kind = field.type
    if types.is_decimal(kind):
        return Column(field.name, NUMBER, None, None, kind.precision, kind.scale, True)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        code = NUMBER
    elif types.is_temporal(kind):
        code = DATETIME
    elif types.is_binary(kind):
        code = BINARY
    else:
        code = STRING
    return Column(field.name, code, None, None, None, None, True)
