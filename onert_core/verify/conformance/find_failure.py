"""Look for a failure in one cell, and make it as small as it will go."""

from collections.abc import Sequence
from typing import Any

from onert_core.draw import Draw
from onert_core.ir.graph import Node
from onert_core.judge import Verdict
from onert_core.plugin import registry
from onert_core.runtime.isolation.proxy import renew_workers
from onert_core.util.errors import BackendError, Decline, Error
from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.checker import CaseOutcome, Checker, RecordedCase
from onert_core.verify.conformance.hypothesis_driver import Enough, HypothesisDriver
from onert_core.verify.conformance.random_layers import draw_graph
from onert_core.verify.conformance.results import GRAPHS, CellResult
from onert_core.verify.conformance.wording import describe
from onert_core.verify.op_cases import draw_case
from onert_core.verify.shrink_node import shrink

# Shrinking is bounded by tries and not by time, so that a report repeats. A crash costs a new
# worker process, and a hang the whole timeout.
_SHRINKING_TRIES = 400
_TRIES_SPENT = {Verdict.CRASHED: 12, Verdict.TIMEOUT: 200}
_SLICING_TRIES = 150
_DECLINES_BEFORE_GIVING_UP = 40


class FailureSearch:
    def __init__(self, checker: Checker, cell: Cell) -> None:
        self.result = CellResult(*cell)
        self.smallest: RecordedCase | None = None
        """The failing case, if there is one."""
        self._examine, self._cell = checker, cell
        self._shrinking, self._tries = False, _SHRINKING_TRIES

    def run(self, cases: int, seed: int) -> None:
        if excuse := self._reason_not_to_start():
            self.result.summary = excuse
            return
        search = self._search(cases, f"{self._cell} {seed}")
        if search is None:
            self.result.summary = self.result.summary or f"no reference: {self.result.skip_reason}"
            return
        # A fault on empty tensors is common and seldom matters, so it must not hide another.
        graver = None
        if self.smallest and self.smallest.has_empty_tensor:
            renew_workers()
            graver = self._search(cases, f"{self._cell} {seed} again")
        self._shrink(graver or search)
        if graver:
            self.result.summary += " (It also fails on an empty tensor.)"
        renew_workers()  # a faulty kernel may have hurt the heap

    def _search(self, cases: int, seed: str) -> HypothesisDriver | None:
        """A search whose latest case failed, if one does before `cases` have been drawn."""
        search = HypothesisDriver(self._fails, seed)
        while self.result.cases < cases and not self._is_hopeless():
            if search.next_fails():
                return search
        return None

    def _reason_not_to_start(self) -> str | None:
        op, dtype = self._cell
        if op == GRAPHS:
            return None
        try:
            self._examine.backend.check_claim(op, dtype)
        except Decline as refusal:
            return str(refusal)
        if not hasattr(registry.find_spec(op), "example"):
            return f"the spec of {op} has no `example` method to draw cases with"
        return None

    def _is_hopeless(self) -> bool:
        """Another runtime must claim everything, and shows what it lacks only by declining."""
        unanswered = self.result.declined >= _DECLINES_BEFORE_GIVING_UP and not self.result.compared
        return unanswered and self._examine.backend.claims("*", "*")

    def _draw(self, draw: Draw) -> RecordedCase:
        if self._cell.op == GRAPHS:
            return draw_graph(self._cell.dtype, draw, self._examine)
        case = draw_case(registry.find_spec(self._cell.op), self._cell.dtype, draw)
        return self._single(case.node, case.arrays)

    def _single(self, node: Node, inputs: Sequence[Any]) -> RecordedCase:
        try:
            return RecordedCase.of([self._examine.record(node, inputs)])
        except BackendError:
            if self._examine.backend is not self._examine.reference:
                raise
        return RecordedCase.of(
            [RecordedCall(node, inputs, ())]
        )  # the checker meets the error again

    def _fails(self, draw: Draw) -> bool:
        if self._tries <= 0:
            raise Enough
        self.result.cases += not self._shrinking
        try:
            subject = self._draw(draw)
        except Error as error:
            if not self._shrinking:
                self._count_unanswered(error)
            return False
        return self._still_fails(subject) if self._shrinking else self._count(subject)

    def _count_unanswered(self, error: Error) -> None:
        result = self.result
        if self._cell.op == GRAPHS and isinstance(error, Decline):
            result.declined += 1
            result.summary = result.summary or str(error)
        else:
            result.skipped += 1
            result.skip_reason = result.skip_reason or str(error)

    def _count(self, subject: RecordedCase) -> bool:
        if self.smallest and subject.has_empty_tensor:  # that fault is known by now
            return False
        result, outcome = self.result, self._examine(subject)
        result.declined += outcome.verdict is Verdict.DECLINED
        if outcome.verdict.severity > result.verdict.severity or not result.summary:
            result.verdict = max(result.verdict, outcome.verdict, key=lambda v: v.severity)
            result.summary = outcome.summary or "identical to the reference"
        if outcome.verdict.failed:
            self._keep(subject, outcome)
        return outcome.verdict.failed

    def _still_fails(self, subject: RecordedCase) -> bool:
        assert self.smallest is not None
        if subject.has_empty_tensor and not self.smallest.has_empty_tensor:
            return False
        outcome = self._examine(subject)
        if outcome.verdict is Verdict.CRASHED:  # an earlier try may have hurt the old worker's heap
            outcome = self._examine(subject)
        self._tries -= _TRIES_SPENT.get(outcome.verdict, len(subject.calls))
        if outcome.verdict is not self.result.verdict:
            return False
        if _bulk(subject) <= _bulk(self.smallest):
            self._keep(subject, outcome)
        return True

    def _keep(self, subject: RecordedCase, outcome: CaseOutcome) -> None:
        self.smallest = subject
        self.result.verdict, self.result.summary = outcome.verdict, outcome.summary
        self.result.symptom = outcome.symptom
        self.result.case, self.result.values = describe(subject), subject.size

    def _shrink(self, search: HypothesisDriver) -> None:
        self._shrinking = True
        search.shrink()
        assert self.smallest is not None
        self._drop_ops(self.smallest)
        if len(self.smallest.calls) == 1:
            # Simpler choices draw new data. Slices keep it, and with it a rare value at fault.
            (call,), self._tries = self.smallest.calls, _SLICING_TRIES
            shrink(call.node, call.inputs, self._slice_fails, _SLICING_TRIES)
        renew_workers()
        verdict = self.result.verdict
        if verdict is not Verdict.TIMEOUT and self._examine(self.smallest).verdict is not verdict:
            self.result.summary += " (It did not do so again: an earlier case may be the cause.)"

    def _drop_ops(self, subject: RecordedCase) -> None:
        """Leave out each op that the failure can do without. Its results become inputs."""
        self._tries = _SHRINKING_TRIES
        for position in reversed(range(len(subject.calls))):
            if len(subject.calls) > 1 and self._tries > 0:
                smaller = subject.without(position)
                subject = smaller if self._still_fails(smaller) else subject

    def _slice_fails(self, node: Node, inputs: Sequence[Any]) -> bool:
        try:
            return self._tries > 0 and self._still_fails(self._single(node, inputs))
        except Error:  # a slice may leave an index out of range
            return False


def _bulk(subject: RecordedCase) -> tuple[int, int]:
    results = sum(array.size for call in subject.calls for array in call.outputs)
    return len(subject.calls), subject.size + results
