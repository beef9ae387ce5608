"""Compare a campaign's results with an earlier campaign's report."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from onert_core.report.campaign_results import TaskFailure, TaskResult
from onert_core.util.errors import InputError
from onert_core.util.files import decode_text, reading
from onert_core.util.versions import REPORT, check_format

_FailureKey: TypeAlias = tuple[str, ...]
_SubjectKey: TypeAlias = tuple[str, str, str | None]


@dataclass
class Baseline:
    failed: dict[str, set[_FailureKey]] = field(default_factory=dict)
    """How each failed task failed. Empty if the report has only its verdict."""
    passed: set[str] = field(default_factory=set)
    by_subject: dict[_SubjectKey, set[_FailureKey]] = field(
        default_factory=lambda: defaultdict(set)
    )
    """The same for each model or op on each backend, whatever the input or seed."""

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        baseline = cls()
        with reading(path, "a campaign's report.json"):
            report = json.loads(decode_text(path.read_bytes()))
            if isinstance(report, dict):
                check_format(report.get("format", REPORT), REPORT, path)
            try:
                for entry in report["results"]:
                    baseline._add(TaskResult.from_json(entry))
            except (KeyError, TypeError, AttributeError):
                raise InputError(
                    f'{path} is not a campaign\'s report: it has no "results", each with a '
                    '"task" and a "verdict". Name the report.json of an earlier campaign.'
                ) from None
        return baseline

    def new_problems(self, result: TaskResult) -> list[TaskFailure]:
        """The failures that the baseline lacks, even if another op of the model failed there."""
        if result.task in self.passed:
            return list(result.problems)
        known = self.failed.get(result.task)
        if known is not None and not known:
            return []
        known = known or self.by_subject.get(_subject_key(result), set())
        return [problem for problem in result.problems if _failure_key(problem) not in known]

    def is_fixed(self, result: TaskResult) -> bool:
        """A task that is now declined has not been shown to work."""
        whole_model = f"{result.kind} {result.subject}"
        return result.verdict.agreed and (result.task in self.failed or whole_model in self.failed)

    def _add(self, result: TaskResult) -> None:
        if not result.verdict.failed:
            self.passed.add(result.task)
            return
        keys = set(map(_failure_key, result.problems)) if result.kind else set()
        self.failed[result.task] = keys
        self.by_subject[_subject_key(result)] |= keys


def _failure_key(problem: TaskFailure) -> _FailureKey:
    return problem.backend, problem.place, problem.op, problem.dtype, problem.verdict


def _subject_key(result: TaskResult) -> _SubjectKey:
    return result.kind, result.subject, result.backend
