"""What CISS raises and warns of. A change that fails leaves its table as it was.

The classes that PEP 249 names are among them, so a DB-API connection raises the same ones.
"""


class Error(Exception):
    """The base of all the exceptions."""


class InterfaceError(Error):
    """A DB-API connection or cursor is closed."""


class DatabaseError(Error):
    """The base of all the others."""


class OperationalError(DatabaseError):
    """The base of those that come of limits, storage and the state of the database."""


class IntegrityError(DatabaseError):
    """PEP 249 names it. It is never raised, since SQL changes nothing."""


class OptionError(DatabaseError, ValueError):
    """An option or a name has no meaning, or none for this table."""


class QueryError(DatabaseError):
    """A statement has no answer."""


class ProgrammingError(QueryError):
    """The SQL is malformed, names what does not exist, mixes types, or does not fit its parameters."""


class DataError(QueryError):
    """The SQL failed on a value, as by an overflow or a cast."""


class NotSupportedError(QueryError):
    """The SQL would change something, or is SQL that CISS does not have."""


class LimitError(QueryError, OperationalError):
    """A limit of length, nesting, memory or result size was passed."""


class TimeLimitError(QueryError, OperationalError, TimeoutError):
    """The time limit passed, and the query cannot be estimated."""


class NotFoundError(OperationalError, LookupError):
    """There is no such database or table."""


class InputError(DatabaseError, ValueError):
    """The rows to load cannot be read or stored."""


class ConflictError(OperationalError):
    """The change does not fit what the table holds, or another writer has the table."""


class StorageError(OperationalError, OSError):
    """A file cannot be read or written."""


class DamageError(StorageError):
    """A stored file is gone, or is not as it was written."""


class InternalError(DatabaseError):
    """A fault in CISS."""


class AccuracyWarning(UserWarning):
    """An answer missed its tolerance, may lack groups, or rests on a model."""


class LoadWarning(UserWarning):
    """A load succeeded, with something that deserves a look."""
