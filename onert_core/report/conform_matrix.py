"""A conformance report's results, laid out by op and dtype."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onert_core.dtypes import KINDS
from onert_core.judge import Verdict
from onert_core.verify.conformance.results import CellResult, ConformReport

MARKS = dict(zip(Verdict, "-=~?ETCX", strict=True))

_FIRST = ("float32", "qint8", "quint8", "qint16", "hybrid", "int32", "int64", "bool")


@dataclass(frozen=True)
class Matrix:
    """Ops and dtypes in which nothing ran get no row or column. `declined` lists those ops."""

    dtypes: Sequence[str]
    rows: Mapping[str, Mapping[str, CellResult]]
    declined: Mapping[str, str]
    """The first reason given for each op that is left out."""

    @classmethod
    def of(cls, report: ConformReport) -> "Matrix":
        ran = [result for result in report.results if result.verdict is not Verdict.DECLINED]
        rows: dict[str, dict[str, CellResult]] = {result.op: {} for result in ran}
        declined: dict[str, str] = {}
        for result in report.results:
            if result.op in rows:
                rows[result.op][result.dtype] = result
            else:
                declined.setdefault(result.op, result.summary)
        used = {result.dtype for result in ran}
        order = dict.fromkeys((*_FIRST, *KINDS, *sorted(used)))
        return cls([dtype for dtype in order if dtype in used], rows, declined)


def mark(result: CellResult) -> str:
    """The character for a result in the table. A known failure's is in lower case."""
    return MARKS[result.verdict] if result.unexpected else MARKS[result.verdict].lower()


def short_name(dtype: str) -> str:
    """Shorten a dtype as signatures do: `f32`, `qi8`."""
    return re.sub(r"(float|uint|int|complex)(?=\d)", lambda word: word[0][0], dtype)
