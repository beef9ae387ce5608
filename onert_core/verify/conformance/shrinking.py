"""Shrink one failing case to the smallest one that still fails in the same way."""

from collections.abc import Callable, Sequence
from typing import Any

from onert_core.ir.graph import Node
from onert_core.judge import Verdict
from onert_core.numerics import Declaration
from onert_core.runtime.alignment import declared_alignment
from onert_core.runtime.declared import redeclared
from onert_core.runtime.isolation.proxy import renew_workers
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import Error
from onert_core.verify.conformance.checker import CaseOutcome, Checker, RecordedCase
from onert_core.verify.conformance.hypothesis_driver import HypothesisDriver, StopShrinking
from onert_core.verify.shrink_node import shrink

# Shrinking is limited by tries and not by time, so that one seed always gives one report. A crash
# counts as several tries because it needs a new worker, and a hang because it takes the timeout.
_TRIES_SPENT = {Verdict.CRASHED: 12, Verdict.TIMEOUT: 200}
_SLICING_TRIES = 150
_VALUES_PER_TRY = 10_000
"""A large case costs more tries to redraw. Slicing makes it small sooner."""
_ALIGNED = Declaration(Pattern(), (("alignment", 64),))


class Shrinker:
    """Holds the smallest failing `case` so far. It tries only the cases that it `may_become`."""

    def __init__(
        self,
        checker: Checker,
        case: RecordedCase,
        outcome: CaseOutcome,
        may_become: Callable[[RecordedCase], bool],
        tries: int,
    ) -> None:
        self.case, self.outcome = case, outcome
        self.repeats = True
        """Whether the smallest case failed once more in a new worker."""
        self.needs_alignment = False
        """Whether that case passes when its buffers are aligned."""
        self._checker, self._may_become = checker, may_become
        self._tries = self._tries_per_phase = tries

    def run(self, driver: HypothesisDriver | None) -> None:
        """The driver's test must pass each case that it draws to `redrawn_fails`."""
        if driver:
            driver.shrink()
        self._drop_ops(self.case)
        if len(self.case.calls) == 1:
            # Hypothesis draws new data as it shrinks. Slicing keeps a rare value that fails.
            (call,), self._tries = self.case.calls, min(_SLICING_TRIES, self._tries_per_phase)
            shrink(call.node, call.inputs, self._slice_fails, _SLICING_TRIES)
        renew_workers()
        if self.outcome.verdict is not Verdict.TIMEOUT:
            self.repeats = self._checker(self.case).verdict is self.outcome.verdict
        renew_workers()  # a faulty kernel may have corrupted the heap
        if self.repeats and self.outcome.verdict is not Verdict.TIMEOUT:
            self.needs_alignment = self._passes_when_aligned()

    def redrawn_fails(self, draw: Callable[[], RecordedCase]) -> bool:
        if self._tries <= 0:
            raise StopShrinking
        try:
            case = draw()
        except Error:
            self._tries -= 1
            return False
        self._tries -= case.size // _VALUES_PER_TRY
        return self._still_fails(case)

    def _passes_when_aligned(self) -> bool:
        backend = self._checker.backend
        if declared_alignment(backend, self.case.graph.nodes) > 1:
            return False
        aligned = redeclared(backend, backend.declarations.overridden_by([[_ALIGNED]]))
        verdict = Checker(aligned, self._checker.reference)(self.case).verdict
        renew_workers()
        return verdict.agreed

    def _still_fails(self, case: RecordedCase) -> bool:
        # A fault on empty tensors is common and seldom matters, so no other may turn into it.
        if case.has_empty_tensor != self.case.has_empty_tensor or not self._may_become(case):
            return False
        outcome = self._checker(case)
        if outcome.verdict is Verdict.CRASHED:  # an earlier try may have corrupted the heap
            outcome = self._checker(case)
        self._tries -= _TRIES_SPENT.get(outcome.verdict, len(case.calls))
        if outcome.verdict is not self.outcome.verdict:
            return False
        if _size(case) <= _size(self.case):
            self.case, self.outcome = case, outcome
        return True

    def _drop_ops(self, case: RecordedCase) -> None:
        """Remove each op that is not needed for the failure. Its results become inputs."""
        self._tries = self._tries_per_phase
        for position in reversed(range(len(case.calls))):
            if len(case.calls) > 1 and self._tries > 0:
                smaller = case.without(position)
                case = smaller if self._still_fails(smaller) else case

    def _slice_fails(self, node: Node, inputs: Sequence[Any]) -> bool:
        try:
            case = self._checker.single(node, inputs) if self._tries > 0 else None
        except Error:  # a slice may leave an index out of range
            return False
        return case is not None and self._still_fails(case)


def _size(case: RecordedCase) -> tuple[int, int]:
    results = sum(array.size for call in case.calls for array in call.outputs)
    return len(case.calls), case.size + results
