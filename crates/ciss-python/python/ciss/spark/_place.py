"""Which table a read or write is about."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from typing import Self
from urllib.parse import urlsplit

from .. import _ciss
from .._database import locate
from ..errors import OptionError

# Giving up at the commit would waste the whole job, so it outwaits other writers.
_WRITER_PATIENCE = timedelta(hours=1)


@dataclass(frozen=True)
class Place:
    """A table in a database, named so that any process finds it."""

    path: str
    table: str

    @classmethod
    def of(cls, options: Mapping[str, str], *known: str) -> Self:
        """The place that the options name. Any that is not about the place or among `known` is refused."""
        for name in options:
            if name not in ("path", "table", *known):
                near = get_close_matches(name, ("table", *known), n=1)
                hint = f"; did you mean {near[0]!r}?" if near else ""
                raise OptionError(f"the format ciss has no option {name!r} here{hint}")
        if not options.get("path") or not options.get("table"):
            raise OptionError('name the table with .option("table", NAME), and one database in load() or save()')
        path = options["path"]
        match urlsplit(path).scheme:
            case "file":
                path = path.removeprefix("file:").removeprefix("//")
            case "s3a":
                path = "s3" + path.removeprefix("s3a")
        return cls(locate(path), options["table"])

    def open(self) -> _ciss.Database:
        """A handle for this process."""
        return _ciss.Database(self.path, writer_patience=_WRITER_PATIENCE)
