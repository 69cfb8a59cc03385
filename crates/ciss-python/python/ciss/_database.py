"""The handle on a database."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, Protocol, Unpack

from . import _ciss
from ._answer import Answer, answer_of, answers_of
from ._options import Accuracy, Amount, Names, Path, ReadOptions, accuracy_as_text, read_as_text, text_or_none, words
from ._parameters import Params, plain_params
from ._prepared import Prepared
from ._reports import Compaction, Explanation, History, Receipt, TableInfo, Tag, Undo, Vacuum, Version
from ._sources import as_stream
from .errors import LoadWarning, OptionError

_MEMORY = ":memory:"
_PLAIN_LOAD: dict[str, object] = {
    "cluster_by": (),
    "index": (),
    "bounds": (),
    "expect_rows": None,
    "expect_total": None,
    "message": None,
}


class ArrowStream(Protocol):
    """A pandas or Polars frame, a DuckDB relation, a PyArrow table or reader, or the like."""

    def __arrow_c_stream__(self) -> object: ...


def open(
    path: Path, *, threads: int | None = None, memory: int | str | None = None, user: str | None = None
) -> Database:
    """Open the database in a directory or at `s3://bucket/path`. The first load creates it.

    `":memory:"` gives a new, empty one that is never written to disk.

    `threads` is how many one query may use (default: all), and `memory` the bytes that exact sorts, joins and
    groups may hold (default: 4 GiB). `user` is whom the history names for each change (default: this account).
    """
    return Database(path, threads=threads, memory=memory, user=user)


def locate(path: Path) -> str:
    """A database's place, so written that it means the same from any working directory."""
    text = os.fspath(path)
    if not text or "://" in text:
        return text
    return os.path.join(os.getcwd(), os.path.expanduser(text))


class Database:
    """Tables, each seen as of its latest commit. It can be shared between threads, pickled, and used after a fork."""

    def __init__(
        self, path: Path, *, threads: int | None = None, memory: int | str | None = None, user: str | None = None
    ) -> None:
        self.path = _MEMORY if path == _MEMORY else locate(path)
        self._registered: set[str] = set()
        self._settings = (threads, text_or_none(memory), user)
        # A forked process has none of its parent's threads, so it can neither use nor free its parent's handle.
        self._handles = {os.getpid(): _ciss.Database(self.path, *self._settings)}

    @property
    def _native(self) -> _ciss.Database:
        process = os.getpid()
        if process not in self._handles:
            self._check_portable()
            self._handles[process] = _ciss.Database(self.path, *self._settings)
        return self._handles[process]

    def _check_portable(self) -> None:
        if self.path == _MEMORY or self._registered:
            raise OptionError("tables in memory belong to one process; load them into a folder to share them")

    def __getstate__(self) -> dict[str, Any]:
        self._check_portable()
        return self.__dict__ | {"_handles": {}, "_registered": set()}

    def __repr__(self) -> str:
        return f"ciss.open({self.path!r})"

    def load(
        self,
        table: str,
        source: Path | Sequence[Path] | ArrowStream,
        *,
        append: bool = False,
        replace: bool = False,
        replace_where: str | None = None,
        measure: Names | None = None,
        cluster_by: Names | None = None,
        index: Names | None = None,
        bounds: Iterable[Amount] | None = None,
        seed: int | None = None,
        expect_rows: int | None = None,
        expect_total: Amount | None = None,
        allow_duplicate: bool = False,
        message: str | None = None,
        dry_run: bool = False,
        **read: Unpack[ReadOptions],
    ) -> Receipt:
        """Load files, folders or patterns, or any object with an Arrow stream, in one commit.

        A table that exists needs `append`, `replace`, or `replace_where`: a SQL condition that picks the rows to
        swap for the new ones. `measure` names the columns that will be summed, `cluster_by` those that queries
        filter on, and `bounds` where strata are cut; each is chosen from the data if left out. Nothing is committed
        unless the source has `expect_rows` rows, and its first measure adds up to `expect_total`. `message` is
        recorded in the history. `index` names the columns that queries look up, such as an id.
        """
        loading = {
            "append": append,
            "replace": replace,
            "replace_where": replace_where,
            "measure": words(measure),
            "cluster_by": words(cluster_by),
            "index": words(index),
            "bounds": words(bounds),
            "seed": text_or_none(seed),
            "expect_rows": text_or_none(expect_rows),
            "expect_total": text_or_none(expect_total),
            "allow_duplicate": allow_duplicate,
            "message": message,
            "dry_run": dry_run,
            "read": read_as_text(read),
        }
        paths = _paths_of(source, read)
        if paths is not None:
            report = self._native.load_files(table, paths, loading)
        else:
            with as_stream(source) as stream:
                report = self._native.load_stream(table, stream, loading)
        receipt = Receipt._of(report)
        for warning in receipt.warnings:
            warnings.warn(warning, LoadWarning, stacklevel=2)
        return receipt

    def register(
        self,
        name: str,
        source: Path | Sequence[Path] | ArrowStream,
        *,
        measure: Names | None = None,
        seed: int | None = None,
        **read: Unpack[ReadOptions],
    ) -> None:
        """Let this object's queries name a frame or some files as a table, which is never written to the database.

        A frame is copied into memory, and sampled as a load would. Files are read by each query, exactly. The table
        hides any other of its name.
        """
        loading = _PLAIN_LOAD | {"measure": words(measure), "seed": text_or_none(seed), "read": read_as_text(read)}
        paths = _paths_of(source, read)
        if paths is not None:
            found = self._native.register_files(name, paths, loading)
        else:
            with as_stream(source) as stream:
                found = self._native.register_stream(name, stream, loading)
        self._registered.add(name.lower())
        for warning in found:
            warnings.warn(warning, LoadWarning, stacklevel=2)

    def unregister(self, name: str) -> None:
        """Forget a table that was registered."""
        self._native.unregister(name)
        self._registered.discard(name.lower())

    def view(self, name: str, sql: str) -> None:
        """Save a query under a name, for every user of the database, in the place of any view of that name."""
        self._native.save_view(name, sql)

    def views(self) -> dict[str, str]:
        """The query of each saved view, by its name."""
        return dict(self._native.views())

    def drop_view(self, name: str) -> None:
        """Remove a saved view."""
        self._native.drop_view(name)

    def query(self, sql: str, params: Params | None = None, **accuracy: Unpack[Accuracy]) -> Answer:
        """Answer one SELECT statement: exactly, unless given `within="1%"`, a `width` or a `time_limit`.

        `params` has the values of its `?`, `$1` or `$name`, in a list or a dict.
        See `ciss.Accuracy` for all the options. Clauses at the end of the SQL win over them.
        """
        asked = sql, plain_params(params), accuracy_as_text(accuracy)
        return answer_of(self._native.query(*asked), lambda: self._native.rounds(*asked))

    def rounds(self, sql: str, params: Params | None = None, **accuracy: Unpack[Accuracy]) -> Iterator[Answer]:
        """The same, as ever narrower answers. Their intervals all hold at once, so it is safe to stop at any."""
        asked = sql, plain_params(params), accuracy_as_text(accuracy)
        return answers_of(lambda: self._native.rounds(*asked))

    def explain(self, sql: str, params: Params | None = None, **accuracy: Unpack[Accuracy]) -> Explanation:
        """Answer a statement, and say whether it was sampled and why, and what each stratum contributed."""
        return Explanation._of(self._native.explain(sql, plain_params(params), accuracy_as_text(accuracy)))

    def prepare(self, sql: str) -> Prepared:
        """Check a statement against its tables, to be run many times with other parameters."""
        return Prepared(self, sql)

    def tables(self) -> list[str]:
        """The names of the tables, in lower case and sorted."""
        return self._native.tables()

    def info(self, table: str) -> TableInfo:
        """Describe a table."""
        return TableInfo._of(self._native.info(table))

    def verify(self, table: str) -> None:
        """Check every checksum and statistic of a table, and raise `StorageError` if one is wrong."""
        self._native.verify(table)

    def compact(
        self,
        table: str,
        *,
        recluster: bool | Names = False,
        index: Names | None = None,
        drop_index: Names | None = None,
        reshuffle: bool = False,
        seed: int | None = None,
        message: str | None = None,
    ) -> Compaction:
        """Merge a table's appends.

        `recluster` re-sorts it by the columns named, or if `True` for the queries asked so far. `reshuffle` draws a
        new sample, with `seed` if that is given. `index` and `drop_index` name columns that gain or lose an index.
        """
        # To the native module, no names at all ask for the order that suits the queries.
        order: list[str] | None = None
        if recluster is True:
            order = []
        elif recluster is not False:
            order = words(recluster) or None
        options = {
            "recluster": order,
            "index": words(index),
            "drop_index": words(drop_index),
            "reshuffle": reshuffle,
            "seed": text_or_none(seed),
            "message": message,
        }
        return Compaction._of(self._native.compact(table, options))

    def export(self, table: str, path: Path, *, force: bool = False) -> int:
        """Write a table to a `.parquet` or `.csv` file, and return how many rows it has."""
        return self._native.export(table, os.path.expanduser(path), force)

    def drop(self, table: str, *, force: bool = False) -> None:
        """Remove a table with all its versions. One that has tags needs `force`."""
        self._native.drop(table, force)

    def history(self, table: str, *, limit: int | None = None, before: int | None = None) -> History:
        """List a table's versions, latest first: all, or up to `limit` of those that come `before` one."""
        return History._of(self._native.history(table, text_or_none(limit), text_or_none(before)))

    def version(self, table: str, version: int) -> Version:
        """Describe the change that made one version, such as a row's `_version`."""
        return Version._of(self._native.version(table, str(version)))

    def undo(self, table: str, version: int | None = None, *, message: str | None = None) -> Undo:
        """Take back the change that made `version`, by default the last, as a new version.

        It raises `ConflictError` if later changes make that ambiguous.
        """
        return Undo._of(self._native.undo(table, text_or_none(version), message))

    def tag(self, table: str, name: str, version: int | None = None, *, message: str | None = None) -> Tag:
        """Name a version, by default the latest, and keep it until the tag is removed."""
        return Tag._of(self._native.tag(table, name, text_or_none(version), message))

    def untag(self, table: str, name: str) -> Tag:
        """Remove a tag. Its version stays until a vacuum."""
        return Tag._of(self._native.untag(table, name))

    def vacuum(
        self, table: str | None = None, *, keep: str | timedelta = "30d", message: str | None = None
    ) -> list[Vacuum]:
        """Erase for good what only untagged versions older than `keep` need, in one table or in all."""
        time = f"{keep.total_seconds()}s" if isinstance(keep, timedelta) else str(keep)
        tables = self.tables() if table is None else [table]
        return [Vacuum._of(self._native.vacuum(name, time, message)) for name in tables]


def _paths_of(source: Path | Sequence[Path] | ArrowStream, read: ReadOptions) -> list[str] | None:
    """The files that a source names, unless it is a stream."""
    if isinstance(source, str | os.PathLike):
        return [os.path.expanduser(source)]
    if isinstance(source, list | tuple):
        return [os.path.expanduser(path) for path in source]
    if read:
        raise OptionError(f"{next(iter(read))} says how to read a file, and this source is not one")
    return None
