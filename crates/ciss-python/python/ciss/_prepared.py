"""Statements that are read once and run many times."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

from . import _ciss
from ._answer import Answer, answer_of, answers_of
from ._options import Accuracy, accuracy_as_text
from ._parameters import Params, plain_params

if TYPE_CHECKING:
    from ._database import Database


class Prepared:
    """A statement that has been checked against its tables. Each run sees their latest commits."""

    def __init__(self, database: Database, sql: str) -> None:
        self.sql = sql
        self._database = database
        # Like its database, it has a handle for each process.
        self._handles = {os.getpid(): database._native.prepare(sql)}

    @property
    def _native(self) -> _ciss.Prepared:
        process = os.getpid()
        if process not in self._handles:
            self._handles[process] = self._database._native.prepare(self.sql)
        return self._handles[process]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_handles": {}}

    def __repr__(self) -> str:
        return f"{self._database!r}.prepare({self.sql!r})"

    @property
    def parameters(self) -> list[str]:
        """The names of its parameters, in order. Those of `?` and `$1` are `"1"`, `"2"` and so on."""
        return self._native.parameters()

    @property
    def columns(self) -> list[str]:
        """The names of its result's columns."""
        return self._native.columns()

    def query(self, params: Params | None = None, **accuracy: Unpack[Accuracy]) -> Answer:
        """Answer it, as `Database.query` would."""
        asked = plain_params(params), accuracy_as_text(accuracy)
        return answer_of(self._native.query(*asked), lambda: self._native.rounds(*asked))

    def rounds(self, params: Params | None = None, **accuracy: Unpack[Accuracy]) -> Iterator[Answer]:
        """Start it, as `Database.rounds` would."""
        asked = plain_params(params), accuracy_as_text(accuracy)
        return answers_of(lambda: self._native.rounds(*asked))
