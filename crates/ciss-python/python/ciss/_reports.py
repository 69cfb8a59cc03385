"""What loads and other calls report."""

import json
from typing import Any, Self


class Report(dict[str, Any]):
    """A command's JSON report. Its keys are also attributes, and it prints as the command does."""

    _text: str

    @classmethod
    def _of(cls, native: tuple[str, str]) -> Self:
        report = cls(json.loads(native[0]))
        report._text = native[1].rstrip()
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
    strata: list[dict[str, Any]]
    commits: list[dict[str, Any]]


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
    interleaved: bool
    expected_gain: float | None
    seed: int
    commit: dict[str, Any]
