"""Tell what has changed since an earlier campaign's report."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from onert_core.campaign.results import Failure, Result
from onert_core.config.file import check_format
from onert_core.util.errors import InputError
from onert_core.util.files import decode_text, reading

REPORT_FORMAT = 1

_Mark: TypeAlias = tuple[str, ...]
_Place: TypeAlias = tuple[str, str, str | None]


@dataclass
class Baseline:
    failed: dict[str, set[_Mark]] = field(default_factory=dict)
    """How each failed task failed. Empty if the report has only its verdict."""
    passed: set[str] = field(default_factory=set)
    by_place: dict[_Place, set[_Mark]] = field(default_factory=lambda: defaultdict(set))
    """The same for each model or op on each backend, whatever the input or seed."""

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        baseline = cls()
        with reading(path, "a campaign's report.json"):
            report = json.loads(decode_text(path.read_bytes()))
            if isinstance(report, dict):
                check_format(report.get("format", REPORT_FORMAT), REPORT_FORMAT, path)
            try:
                for entry in report["results"]:
                    baseline._add(Result.from_json(entry))
            except (KeyError, TypeError, AttributeError):
                raise InputError(
                    f'{path} is no campaign\'s report: it has no "results", each with a "task" '
                    'and a "verdict". Name the report.json of an earlier campaign.'
                ) from None
        return baseline

    def new_problems(self, result: Result) -> list[Failure]:
        """Another op that fails is news even in a model that failed before."""
        if result.task in self.passed:
            return list(result.problems)
        known = self.failed.get(result.task)
        if known is not None and not known:
            return []
        known = known or self.by_place.get(_place(result), set())
        return [problem for problem in result.problems if _mark(problem) not in known]

    def is_fixed(self, result: Result) -> bool:
        """A task that is now declined has not been shown to work."""
        whole_model = f"{result.kind} {result.subject}"
        return result.verdict.agreed and (result.task in self.failed or whole_model in self.failed)

    def _add(self, result: Result) -> None:
        if not result.verdict.failed:
            self.passed.add(result.task)
            return
        marks = set(map(_mark, result.problems)) if result.kind else set()
        self.failed[result.task] = marks
        self.by_place[_place(result)] |= marks


def _mark(problem: Failure) -> _Mark:
    return problem.backend, problem.place, problem.op, problem.dtype, problem.verdict


def _place(result: Result) -> _Place:
    return result.kind, result.subject, result.backend
