"""What CISS raises and warns of. A change that fails leaves its table as it was."""


class Error(Exception):
    """The base of all the exceptions."""


class OptionError(Error, ValueError):
    """An option or a name has no meaning, or none for this table."""


class QueryError(Error):
    """The SQL is malformed, names what does not exist, or failed on the data."""


class LimitError(QueryError):
    """A limit of length, nesting, memory or result size was passed."""


class TimeLimitError(QueryError, TimeoutError):
    """The time limit passed, and the query cannot be estimated."""


class NotFoundError(Error, LookupError):
    """There is no such database or table."""


class InputError(Error, ValueError):
    """The rows to load cannot be read or stored."""


class ConflictError(Error):
    """The change does not fit what the table holds, or another writer has the table."""


class StorageError(Error, OSError):
    """A file cannot be read or written, or is damaged."""


class InternalError(Error):
    """A fault in CISS."""


class AccuracyWarning(UserWarning):
    """An answer missed its tolerance, may lack groups, or rests on a model."""


class LoadWarning(UserWarning):
    """A load succeeded, with something that deserves a look."""
