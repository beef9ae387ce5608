"""A summary of a campaign's results. Its size does not grow with the inputs and cases."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from onert_core.judge import Verdict, worst
from onert_core.report.campaign_baseline import Baseline
from onert_core.report.campaign_results import TaskFailure, TaskResult
from onert_core.util.exit_status import OUTCOMES, Exit

_MOST_LINKS = 50


@dataclass
class SubjectResults:
    """All the tasks of one model, or one op and dtype, on one backend."""

    worst: TaskResult
    tasks: int = 0
    pages: list[tuple[str, Verdict, str]] = field(default_factory=list)
    """The variant, verdict and page of the worst of them."""

    def add(self, result: TaskResult) -> None:
        self.tasks += 1
        self.worst = max(self.worst, result, key=lambda one: one.verdict.severity)
        if result.page:
            self.pages.append((result.variant, result.verdict, result.page))
            self.pages.sort(key=lambda page: -page[1].severity)
            del self.pages[_MOST_LINKS:]


@dataclass
class FailureGroup:
    """Failures of one backend with the same op, dtype and symptom."""

    smallest: TaskFailure
    """The one with the smallest repro."""
    task: str
    page: str | None
    """The task that found that failure, and the task's HTML page."""
    count: int = 0
    subjects: dict[str, None] = field(default_factory=dict)
    new: bool = False

    def add(self, failure: TaskFailure, result: TaskResult) -> None:
        self.count += 1
        self.subjects[result.subject] = None
        if (failure.repro_bytes or math.inf) < (self.smallest.repro_bytes or math.inf):
            self.smallest, self.task, self.page = failure, result.task, result.page

    @property
    def title(self) -> str:
        failure = self.smallest
        what = f"{failure.op}:{failure.dtype}".rstrip(":") or "a whole task"
        return f"{what} on {failure.backend}" if failure.backend else "a broken model"

    def to_json(self) -> dict[str, Any]:
        failure, keys = self.smallest, ("backend", "op", "dtype", "verdict", "symptom")
        shared = dict(zip(keys, failure.group, strict=True))
        found = {"task": self.task, "count": self.count, "subjects": list(self.subjects)}
        return shared | {"summary": failure.summary, "repro": failure.repro} | found


class Overview:
    def __init__(self, backends: tuple[str, ...], baseline: Baseline | None) -> None:
        self.backends, self.baseline = backends, baseline
        self.counts: dict[str | None, Counter[Verdict]] = {name: Counter() for name in backends}
        """Tasks by backend and verdict. Under None are the models that no backend was given."""
        self.tables: dict[str, dict[str, dict[str | None, SubjectResults]]] = defaultdict(dict)
        """By kind, subject and backend."""
        self.newly_wrong: list[str] = []
        self.newly_fixed: list[str] = []
        self.declared: dict[str, None] = {}
        """A line for each declaration of each backend."""
        self._groups: dict[tuple[str, ...], FailureGroup] = {}

    def add(self, result: TaskResult) -> None:
        self.counts.setdefault(result.backend, Counter())[result.verdict] += 1
        self.declared |= {f"{result.backend} declares {line}": None for line in result.declared}
        row = self.tables[result.kind].setdefault(result.subject, {})
        row.setdefault(result.backend, SubjectResults(result)).add(result)
        new_failures = self.baseline.new_problems(result) if self.baseline else []
        if new_failures:
            self.newly_wrong.append(result.task)
        if self.baseline and self.baseline.is_fixed(result):
            self.newly_fixed.append(result.task)
        for failure in result.problems:
            group = self._groups.setdefault(
                failure.group, FailureGroup(failure, result.task, result.page)
            )
            group.add(failure, result)
            group.new |= failure in new_failures

    @property
    def groups(self) -> list[FailureGroup]:
        """The new groups first, then the most severe, then the largest."""
        return sorted(
            self._groups.values(),
            key=lambda group: (not group.new, -group.smallest.verdict.severity, -group.count),
        )

    @property
    def totals(self) -> Counter[Verdict]:
        return sum(self.counts.values(), Counter())

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdicts that occur, the most severe first."""
        return [verdict for verdict in reversed(Verdict) if verdict in self.totals]

    @property
    def verdict(self) -> Verdict:
        return worst(self.totals)

    @property
    def exit_status(self) -> Exit:
        """A failure that the baseline has too does not count."""
        if self.newly_wrong if self.baseline else self.verdict.failed:
            return Exit.FAILED
        compared = (worst(self.counts[backend]) for backend in self.backends)
        return Exit.NOTHING_COMPARED if worst(compared) is Verdict.DECLINED else Exit.FINE

    @property
    def headline(self) -> str:
        totals = self.totals
        tally = ", ".join(f"{totals[verdict]:,} {verdict}" for verdict in self.verdicts)
        changes = f"; {len(self.newly_wrong):,} newly wrong, {len(self.newly_fixed):,} newly fixed"
        return (
            f"The campaign {OUTCOMES[self.exit_status]}: {tally or 'no backend claims any op'}"
            f"{changes if self.baseline else ''}."
        )

    def to_json(self) -> dict[str, Any]:
        counts = {
            backend: {verdict: counted[verdict] for verdict in self.verdicts if counted[verdict]}
            for backend, counted in self.counts.items()
            if backend
        }
        changes = {"newly_wrong": self.newly_wrong, "newly_fixed": self.newly_fixed}
        head = {"verdict": self.verdict, "passed": self.exit_status is Exit.FINE, "counts": counts}
        groups = {"groups": [group.to_json() for group in self.groups]}
        return head | (changes if self.baseline else {}) | groups
