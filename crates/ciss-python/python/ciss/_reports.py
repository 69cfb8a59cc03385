"""What loads and other calls report."""

import json
from typing import Any, Self


class Report(dict[str, Any]):
    """A command's JSON report. Its keys are also attributes, and it prints as the command does."""

    _text: str

    @classmethod
    def _of(cls, native: tuple[str, str]) -> Self:
        as_json, in_words = native
        report = cls(json.loads(as_json))
        report._text = in_words.rstrip()
        return report

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __repr__(self) -> str:
        return self._text


class Receipt(Report):
    """What a load did, or in a dry run would do."""

    table: str
    rows: int
    measures: list[dict[str, Any]]
    columns: list[dict[str, str]]
    cluster_by: list[str]
    indexes: list[str]
    seed: int
    files: list[dict[str, Any]]
    warnings: list[str]
    rows_removed: int
    removed: list[dict[str, Any]]
    previous: dict[str, Any] | None
    commit: dict[str, Any] | None


class TableInfo(Report):
    """A table as of its latest commit."""

    name: str
    version: int
    seed: int
    rows: int
    blocks: int
    bytes: int
    head_bytes: int
    segments: int
    columns: list[dict[str, str]]
    measures: list[dict[str, Any]]
    cluster_by: list[str]
    indexes: list[str]
    strata: list[dict[str, Any]]
    commits: list[dict[str, Any]]
    tags: list[dict[str, Any]]
    history_rows: int
    history_bytes: int
    last_vacuum: dict[str, Any] | None


class History(Report):
    """A table's versions, latest first."""

    table: str
    version: int
    more: bool
    versions: list[dict[str, Any]]


class Version(Report):
    """One version of a table, and the change that made it."""

    version: int
    time: str
    user: str | None
    message: str | None
    action: str
    condition: str | None
    undoes: int | None
    files: list[dict[str, Any]]
    rows_added: int
    rows_removed: int
    rows_before: int
    rows: int
    totals_before: list[dict[str, Any]]
    totals: list[dict[str, Any]]
    tags: list[str]
    kept: bool


class Undo(Report):
    """The change that was taken back, and the new version."""

    table: str
    undone: dict[str, Any]
    commit: dict[str, Any]


class Tag(Report):
    """A name for a version."""

    name: str
    version: int
    time: str
    user: str | None
    message: str | None


class Vacuum(Report):
    """What a vacuum did to one table."""

    table: str
    rows_erased: int
    bytes_freed: int
    history_rows: int
    history_bytes: int


class Explanation(Report):
    """Whether a query was sampled and why, and what each stratum contributed."""

    sampled: bool
    reason: str
    rounds: int
    strata: list[dict[str, Any]]
    answer: dict[str, Any]


class Compaction(Report):
    """What a compaction did."""

    table: str
    segments_before: int
    segments: int
    cluster_by: list[str]
    indexes: list[str]
    interleaved: bool
    proposed_indexes: list[str]
    expected_gain: float | None
    seed: int
    commit: dict[str, Any]
