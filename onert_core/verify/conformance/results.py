"""What a conformance run found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

from onert_core.judge import Verdict, worst
from onert_core.judge.review import advice
from onert_core.numerics import Declaration
from onert_core.spec.pattern import Pattern
from onert_core.util import versions
from onert_core.util.exit_status import OUTCOMES, Exit
from onert_core.util.wording import counted

GRAPHS = "graphs"
"""The name that reports use, in place of an op's, for random graphs of several ops."""

_SHARED_FIELDS = ("verdict", "summary", "case", "values", "repro", "known", "symptom")


class FeatureCoverage(TypedDict):
    taken: dict[str, int]
    """How many compared cases had each class of the feature."""
    declined: list[str]
    """The classes that were drawn, but only in cases that the backend declined."""
    never_drawn: list[str]


class Coverage(TypedDict):
    features: dict[str, FeatureCoverage]
    sizes: dict[str, list[int]]
    """The least and the greatest value of each length in the compared cases."""
    declines: dict[str, int]
    """The commonest reasons. Those that differ only in their numbers count as one."""
    steps: int | None
    """For quantized results, the greatest distance of a code from the reference's."""
    rule: str | None
    """The rounding rule that gives the backend's codes where they differ, if one does."""


@dataclass
class Failure:
    """One of the distinct ways in which a backend fails on an op and dtype."""

    verdict: Verdict
    summary: str
    case: str | None = None
    """The shrunk failing case, in words."""
    values: int | None = None
    """How many values that case's operands hold."""
    repro: str | None = None
    known: str | None = None
    """The known-failures file's remark, if the file covers this case."""
    symptom: str = ""
    """If the backend raised an error, that error's symptom. Campaigns group failures by it."""
    known_at: list[str] = field(default_factory=list)
    """The file and line of each entry that covers it."""

    @property
    def details(self) -> str:
        """The verdict with its reason, the case and the repro, over several lines."""
        repro = self.repro and f"repro: {self.repro}"
        return "\n".join(filter(None, (f"{self.verdict}: {self.summary}", self.case, repro)))


@dataclass
class CellResult:
    """The outcome for one op and dtype. Fields that `Failure` also has are the first failure's."""

    op: str
    dtype: str
    verdict: Verdict = Verdict.DECLINED
    cases: int = 0
    """How many were drawn, not counting the tries of shrinking."""
    declined: int = 0
    skipped: int = 0
    """How many of them were not run on the backend, because the reference gave no result."""
    skip_reason: str | None = None
    summary: str = ""
    case: str | None = None
    values: int | None = None
    repro: str | None = None
    known: str | None = None
    symptom: str = ""
    failures: list[Failure] = field(default_factory=list)
    """Each distinct failure, the most severe first. The known ones come last."""
    failed: int = 0
    """How many cases failed that the known-failures file does not cover."""
    excused: int = 0
    """How many cases were not run, because they fall under a known failure that was seen."""
    never_ran: bool = False
    """Whether every case ended in the same error or crash."""
    coverage: Coverage | None = None
    """What the cases of an op covered. Graphs have none."""
    suggested: dict[str, Any] | None = None
    """The keywords of a declaration that would explain all of its results."""
    golden_fault: str | None = None
    """How the backend that it must equal breaks the contract, if it does. That fails nothing."""

    def __post_init__(self) -> None:
        if self.verdict.failed and not self.failures:
            self.failures = [Failure(**{name: getattr(self, name) for name in _SHARED_FIELDS})]

    def set_failures(self, failures: list[Failure]) -> None:
        self.failures = failures
        for name in _SHARED_FIELDS if failures else ():
            setattr(self, name, getattr(failures[0], name))

    @property
    def label(self) -> str:
        return f"{self.op}:{self.dtype}"

    @property
    def suggestion(self) -> Declaration | None:
        keywords = tuple((self.suggested or {}).items())
        return Declaration(Pattern(self.op, self.dtype), keywords) if keywords else None

    @property
    def compared(self) -> int:
        return self.cases - self.declined - self.skipped - self.excused

    @property
    def unexpected(self) -> bool:
        """Whether it failed, and the known-failures file does not list it."""
        return self.verdict.failed and self.known is None

    @property
    def details(self) -> str:
        """Each failure that is not a known one, or else the verdict with its reason."""
        unexpected = [failure for failure in self.failures if failure.known is None]
        lines = [failure.details for failure in unexpected or self.failures]
        if self.suggestion:
            lines.append(f"If this is by design, declare it: {self.suggestion.as_python()}")
        return "\n".join(lines) or f"{self.verdict}: {self.summary}"


@dataclass
class FailedCells:
    """A failed cell, with the others in which every case ended in the same error or crash."""

    first: CellResult
    others: list[CellResult] = field(default_factory=list)

    @property
    def label(self) -> str:
        more = f" and {len(self.others)} more, on every case," if self.others else ""
        return self.first.label + more


def group_failures(results: Iterable[CellResult]) -> list[FailedCells]:
    """Group the failed cells so that a backend which cannot load is reported once."""
    groups: dict[object, FailedCells] = {}
    for result in results:
        key = (result.verdict, result.symptom, result.known) if result.never_ran else result.label
        if key in groups:
            groups[key].others.append(result)
        elif result.verdict.failed:
            groups[key] = FailedCells(result)
    return list(groups.values())


@dataclass
class ConformReport:
    backend: str
    reference: str
    seed: int
    results: list[CellResult] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    """A message for each entry of the known-failures file under which nothing failed."""
    declared: list[str] = field(default_factory=list)
    """Each declaration that the backend was judged by, as a line of a `[numerics]` table."""

    @property
    def on_declarations(self) -> list[str]:
        """What was declared, and where a golden model breaks a contract."""
        faults = (f"On {r.label}, {r.golden_fault}." for r in self.results if r.golden_fault)
        return [*(f"Declared: {line}" for line in self.declared), *faults]

    @property
    def advice(self) -> list[str]:
        """Lines that suggest declarations which would explain its failures."""
        return advice([r.suggestion for r in self.results if r.suggestion], self.backend)

    @property
    def verdict(self) -> Verdict:
        return worst(result.verdict for result in self.results)

    @property
    def failures(self) -> list[CellResult]:
        """The failures that the known-failures file does not list."""
        return [result for result in self.results if result.unexpected]

    @property
    def exit_status(self) -> Exit:
        """A known failure does not count."""
        if self.failures:
            return Exit.FAILED
        return Exit.NOTHING_COMPARED if self.verdict is Verdict.DECLINED else Exit.FINE

    @property
    def passed(self) -> bool:
        return self.exit_status is Exit.FINE

    @property
    def headline(self) -> str:
        counts = Counter(
            "known to fail" if r.verdict.failed and not r.unexpected else r.verdict.value
            for r in sorted(self.results, key=lambda result: -result.verdict.severity)
        )
        tally = ", ".join(f"{count} {words}" for words, count in counts.items())
        compared = sum(result.compared for result in self.results)
        return (
            f"{self.backend} {OUTCOMES[self.exit_status]}: {tally or 'it claims no op'} "
            f"({counted(compared, 'case')} compared with {self.reference}, seed {self.seed})"
        )

    @property
    def summary(self) -> str:
        """The headline, and each failure."""
        groups = group_failures(self.failures)
        return "\n".join(
            [
                self.headline,
                *self.on_declarations,
                *(f"{g.label} {g.first.details}" for g in groups),
            ]
        )

    def to_json(self) -> dict[str, Any]:
        """The contents of the file that `--json` writes."""
        head = {"format": versions.REPORT, "verdict": self.verdict, "passed": self.passed}
        head["advice"] = self.advice
        return head | asdict(self)
