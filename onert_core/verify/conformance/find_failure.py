"""Draw the cases of one cell, and keep one shrunk case for each distinct failure."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from onert_core.draw import Draw
from onert_core.judge import Verdict
from onert_core.plugin import registry
from onert_core.runtime.isolation.proxy import renew_workers
from onert_core.util.errors import Decline, Error
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.checker import CaseOutcome, Checker, RecordedCase
from onert_core.verify.conformance.coverage import CoverageTally
from onert_core.verify.conformance.hypothesis_driver import HypothesisDriver
from onert_core.verify.conformance.known import KnownFailure
from onert_core.verify.conformance.results import GRAPHS, CellResult, Failure
from onert_core.verify.conformance.shrinking import Shrinker
from onert_core.verify.conformance.sources import CaseSource
from onert_core.verify.conformance.traits import Traits
from onert_core.verify.conformance.wording import describe
from onert_core.verify.op_cases import Case

_DECLINES_BEFORE_GIVING_UP = 40
_MOST_DRAWN_PER_CASE = 5
_MOST_SHRUNK = {"new": 4, "similar": 1}
"""For each cell. A similar failure has what an earlier one needs, but has another shape."""
# Judging a graph that fails takes several replays of all its ops.
_MOST_GRAPHS_SHRUNK, _MOST_FAILED_GRAPHS = {"new": 2, "similar": 0}, 8
_FIRST_TRIES, _LATER_TRIES = 400, 120
# Each crash needs a new worker, and each hang takes the whole timeout.
_MOST_OF_VERDICT = {Verdict.CRASHED: 16, Verdict.TIMEOUT: 1}
_SAME_ERRORS_BEFORE_GIVING_UP = 8


@dataclass
class ShrunkFailure:
    failure: Failure
    case: RecordedCase
    traits: list[Traits]
    """Those of the case, and of each other shrunk case that proved to be the same failure."""


class FailureSearch:
    """Tests one cell. `known` holds the entries of the known-failures file that name it."""

    def __init__(self, checker: Checker, cell: Cell, known: Sequence[KnownFailure] = ()) -> None:
        self.result = CellResult(*cell)
        self.found: list[ShrunkFailure] = []
        """The distinct failures. After `run`, the most severe one is first."""
        self._checker, self._cell, self._known = checker, cell, known
        self._coverage = CoverageTally()
        self._shrinks_left = dict(_MOST_GRAPHS_SHRUNK if cell.op == GRAPHS else _MOST_SHRUNK)
        self._confirmed: set[KnownFailure] = set()
        self._failure_kinds = Counter[tuple[Verdict, str]]()

    def run(self, cases: int, seed: int, layers: Sequence[Case] = ()) -> None:
        """Go on until `cases` cases are compared. They are like the `layers`, if any are given."""
        if reason := self._reason_not_to_start():
            self.result.summary = reason
            return
        source = CaseSource(self._checker, self._cell, seed, layers)
        for layer in source.layers:
            if self._needs_more(cases) and not self._gives_up():
                self._keep(self._try(partial(source.record, layer)), source, None)
        while self._needs_more(cases) and not self._gives_up():
            chosen, compared = source.sampler.choose(), self.result.compared
            shrinker = self._try(partial(source.finish, chosen))
            source.sampler.learn(chosen, taken=self.result.compared > compared)
            self._keep(shrinker, source, chosen.draw)
        self.result.coverage = self._coverage.result()
        self.result.summary = self.result.summary or f"no reference: {self.result.skip_reason}"
        if self.found:
            self.found.sort(key=_importance, reverse=True)
            self.result.never_ran = self._never_runs()
            if self.result.never_ran:  # The cases differ, but the error is one and the same.
                del self.found[1:]
            renew_workers()

    def _reason_not_to_start(self) -> str | None:
        op, dtype = self._cell
        if op == GRAPHS:
            return None
        try:
            self._checker.backend.check_claim(op, dtype)
        except Decline as refusal:
            return str(refusal)
        if not hasattr(registry.find_spec(op), "example"):
            return f"the spec of {op} has no `example` method to draw cases with"
        return None

    def _needs_more(self, cases: int) -> bool:
        """A case that is not compared does not count. But a backend may take few, or none."""
        most = _MOST_DRAWN_PER_CASE * cases if self.result.compared else cases
        most = max(most, _DECLINES_BEFORE_GIVING_UP)
        return self.result.compared < cases and self.result.cases < most

    def _gives_up(self) -> bool:
        return (
            self._declines_everything()
            or (self._cell.op == GRAPHS and self.result.failed >= _MOST_FAILED_GRAPHS)
            or any(entry.condition is None for entry in self._confirmed)
            or any(self._count_of(verdict) >= most for verdict, most in _MOST_OF_VERDICT.items())
            or (self._never_runs() and self.result.compared >= _SAME_ERRORS_BEFORE_GIVING_UP)
        )

    def _count_of(self, verdict: Verdict) -> int:
        return sum(count for (found, _), count in self._failure_kinds.items() if found is verdict)

    def _declines_everything(self) -> bool:
        """Whether a backend that claims every op, as LiteRT does, has declined every case."""
        only_declined = (
            self.result.declined >= _DECLINES_BEFORE_GIVING_UP and not self.result.compared
        )
        return only_declined and self._checker.backend.claims("*", "*")

    def _never_runs(self) -> bool:
        """Whether every case has ended in one and the same error or crash."""
        return any(
            verdict is not Verdict.WRONG and count == self.result.compared > 1
            for (verdict, _), count in self._failure_kinds.items()
        )

    def _try(self, make: Callable[[], RecordedCase]) -> Shrinker | None:
        """Run and count a case. Return a shrinker if it fails in a new way."""
        self.result.cases += 1
        try:
            case = make()
        except Error as error:
            self._count_not_run(error)
            return None
        entries = self._entries(case)
        if entries and self._confirmed.issuperset(entries):
            self.result.excused += 1
            return None
        outcome = self._checker(case)
        if outcome.verdict is Verdict.CRASHED and self.result.failed:
            outcome = self._checker(case)  # an earlier failure may have corrupted the heap
        self._count(case, outcome)
        if not (outcome.verdict.failed and self._is_new(Traits.of(case, outcome), entries)):
            return None
        # No failure may shrink into a known one, or out of it.
        tries = _FIRST_TRIES if not self._unexpected() and not entries else _LATER_TRIES
        return Shrinker(
            self._checker, case, outcome, lambda other: self._entries(other) == entries, tries
        )

    def _entries(self, case: RecordedCase) -> list[KnownFailure]:
        return [entry for entry in self._known if entry.covers(case.graph.nodes)]

    def _count_not_run(self, error: Error) -> None:
        result = self.result
        if self._cell.op == GRAPHS and isinstance(error, Decline):
            result.declined += 1
            result.summary = result.summary or str(error)
        else:
            result.skipped += 1
            result.skip_reason = result.skip_reason or str(error)

    def _count(self, case: RecordedCase, outcome: CaseOutcome) -> None:
        result = self.result
        result.declined += outcome.verdict is Verdict.DECLINED
        if self._cell.op != GRAPHS:
            self._coverage.add(case.calls[0].node, outcome)
        if outcome.verdict.severity > result.verdict.severity or not result.summary:
            result.verdict = max(result.verdict, outcome.verdict, key=lambda v: v.severity)
            result.summary = outcome.summary or "identical to the reference"

    def _is_new(self, traits: Traits, entries: Sequence[KnownFailure]) -> bool:
        if entries:
            self._confirmed.update(entries)
            return True
        self._failure_kinds[traits.failure_kind] += 1
        self.result.failed += 1
        earlier = [found.traits for found in self._unexpected()]
        if any(one.explains(traits) for traits_of in earlier for one in traits_of):
            kind = None
        else:
            kind = "similar" if any(one[0].is_repeated_by(traits) for one in earlier) else "new"
        if kind and self._shrinks_left[kind]:
            self._shrinks_left[kind] -= 1
            return True
        return False

    def _unexpected(self) -> list[ShrunkFailure]:
        return [found for found in self.found if found.failure.known is None]

    def _shrink(self, shrinker: Shrinker, source: CaseSource, draw: Draw | None) -> None:
        def fails(simpler: Draw) -> bool:
            return shrinker.redrawn_fails(partial(source.draw, simpler))

        results = sum(value.size for call in shrinker.case.calls for value in call.outputs)
        shrinker.run(HypothesisDriver(fails, draw, shrinker.case.size + results) if draw else None)

    def _keep(self, shrinker: Shrinker | None, source: CaseSource, draw: Draw | None) -> None:
        """Shrink and record a new failure, if there is one. `draw` has drawn its case."""
        if shrinker is None:
            return
        self._shrink(shrinker, source, draw)
        case, outcome = shrinker.case, shrinker.outcome
        failure = Failure(outcome.verdict, outcome.summary, describe(case), case.size)
        failure.symptom = outcome.symptom
        if not shrinker.repeats:
            failure.summary += " (It did not do so again: an earlier case may be the cause.)"
        if shrinker.needs_alignment:
            failure.summary += " (It is right on aligned buffers. Mend it, or declare `alignment`.)"
        traits = Traits.of(case, outcome)
        if entries := self._entries(case):
            failure.known, failure.known_at = entries[0].remark, [one.place for one in entries]
        for earlier in () if entries else self._unexpected():
            if earlier.traits[0].is_repeated_by(traits):
                earlier.traits.append(traits)
                return
            if traits.is_repeated_by(earlier.traits[0]):
                earlier.failure, earlier.case = failure, case
                earlier.traits.insert(0, traits)
                return
        self.found.append(ShrunkFailure(failure, case, [traits]))


def _importance(found: ShrunkFailure) -> tuple[bool, bool, int]:
    failure = found.failure
    return failure.known is None, not found.case.has_empty_tensor, failure.verdict.severity
