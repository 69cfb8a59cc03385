"""Sums over large ledgers, to the tolerance you ask for, with an interval that holds.

db = ciss.open("books")
db.load("ledger", frame)
db.query("SELECT SUM(amount) AS v FROM ledger", within="1%").to_pandas()
"""

import importlib
from typing import TYPE_CHECKING

from ._answer import Answer, Estimate, Plot
from ._ciss import VERSION
from ._database import Database, open
from ._options import Accuracy, ReadOptions
from ._prepared import Prepared
from ._reports import Compaction, Explanation, History, Receipt, Report, TableInfo, Tag, Undo, Vacuum, Version
from .dbapi import connect
from .errors import (
    AccuracyWarning,
    ConflictError,
    DamageError,
    DatabaseError,
    DataError,
    Error,
    InputError,
    InterfaceError,
    InternalError,
    LimitError,
    LoadWarning,
    NotFoundError,
    NotSupportedError,
    OperationalError,
    OptionError,
    ProgrammingError,
    QueryError,
    StorageError,
    TimeLimitError,
)

__version__ = VERSION

__all__ = [
    "Accuracy",
    "AccuracyWarning",
    "Answer",
    "Compaction",
    "ConflictError",
    "DamageError",
    "DataError",
    "Database",
    "DatabaseError",
    "Error",
    "Estimate",
    "Explanation",
    "History",
    "InputError",
    "InterfaceError",
    "InternalError",
    "LimitError",
    "LoadWarning",
    "NotFoundError",
    "NotSupportedError",
    "OperationalError",
    "OptionError",
    "Plot",
    "Prepared",
    "ProgrammingError",
    "QueryError",
    "ReadOptions",
    "Receipt",
    "Report",
    "StorageError",
    "TableInfo",
    "Tag",
    "TimeLimitError",
    "Undo",
    "Vacuum",
    "Version",
    "connect",
    "open",
]

if TYPE_CHECKING:
    from . import spark as spark
else:

    def __getattr__(name: str) -> object:
        # Only those who use `ciss.spark` need PySpark, or wait for it to load.
        if name == "spark":
            return importlib.import_module(".spark", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
