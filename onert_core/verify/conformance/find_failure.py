"""Look for a failure in one cell, and shrink it to the smallest case that still fails."""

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
from onert_core.verify.conformance.hypothesis_driver import HypothesisDriver, StopShrinking
from onert_core.verify.conformance.random_layers import draw_graph
from onert_core.verify.conformance.results import GRAPHS, CellResult
from onert_core.verify.conformance.wording import describe
from onert_core.verify.op_cases import draw_case
from onert_core.verify.shrink_node import shrink

# Shrinking is limited by tries and not by time, so that one seed always gives one report. A crash
# counts as several tries because it needs a new worker, and a hang because it takes the timeout.
_SHRINKING_TRIES = 400
_TRIES_SPENT = {Verdict.CRASHED: 12, Verdict.TIMEOUT: 200}
_SLICING_TRIES = 150
_DECLINES_BEFORE_GIVING_UP = 40


class FailureSearch:
    """Draws cases for one cell until one fails, and then shrinks that one."""

    def __init__(self, checker: Checker, cell: Cell) -> None:
        self.result = CellResult(*cell)
        self.smallest: RecordedCase | None = None
        """The failing case, if there is one."""
        self._checker, self._cell = checker, cell
        self._shrinking, self._tries = False, _SHRINKING_TRIES

    def run(self, cases: int, seed: int) -> None:
        if reason := self._reason_not_to_start():
            self.result.summary = reason
            return
        driver = self._search(cases, f"{self._cell} {seed}")
        if driver is None:
            self.result.summary = self.result.summary or f"no reference: {self.result.skip_reason}"
            return
        # A fault on empty tensors is common and seldom matters, so it must not hide another.
        non_empty = None
        if self.smallest and self.smallest.has_empty_tensor:
            renew_workers()
            non_empty = self._search(cases, f"{self._cell} {seed} again")
        self._shrink(non_empty or driver)
        if non_empty:
            self.result.summary += " (It also fails on an empty tensor.)"
        renew_workers()  # a faulty kernel may have corrupted the heap

    def _search(self, cases: int, seed: str) -> HypothesisDriver | None:
        """Draw up to `cases` cases. If one fails, return the driver, which can shrink it."""
        driver = HypothesisDriver(self._fails, seed)
        while self.result.cases < cases and not self._declines_everything():
            if driver.next_fails():
                return driver
        return None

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

    def _declines_everything(self) -> bool:
        """Whether a backend that claims every op, as LiteRT does, has declined every case."""
        only_declined = (
            self.result.declined >= _DECLINES_BEFORE_GIVING_UP and not self.result.compared
        )
        return only_declined and self._checker.backend.claims("*", "*")

    def _draw(self, draw: Draw) -> RecordedCase:
        if self._cell.op == GRAPHS:
            return draw_graph(self._cell.dtype, draw, self._checker)
        drawn = draw_case(registry.find_spec(self._cell.op), self._cell.dtype, draw)
        return self._single(drawn.node, drawn.arrays)

    def _single(self, node: Node, inputs: Sequence[Any]) -> RecordedCase:
        try:
            return RecordedCase.of([self._checker.record(node, inputs)])
        except BackendError:
            if self._checker.backend is not self._checker.reference:
                raise
        # The backend is its own reference. The checker will get the same error, and report it.
        return RecordedCase.of([RecordedCall(node, inputs, ())])

    def _fails(self, draw: Draw) -> bool:
        if self._tries <= 0:
            raise StopShrinking
        self.result.cases += not self._shrinking
        try:
            case = self._draw(draw)
        except Error as error:
            if not self._shrinking:
                self._count_not_run(error)
            return False
        return self._still_fails(case) if self._shrinking else self._count(case)

    def _count_not_run(self, error: Error) -> None:
        result = self.result
        if self._cell.op == GRAPHS and isinstance(error, Decline):
            result.declined += 1
            result.summary = result.summary or str(error)
        else:
            result.skipped += 1
            result.skip_reason = result.skip_reason or str(error)

    def _count(self, case: RecordedCase) -> bool:
        if self.smallest and case.has_empty_tensor:  # a fault on those is already recorded
            return False
        result, outcome = self.result, self._checker(case)
        result.declined += outcome.verdict is Verdict.DECLINED
        if outcome.verdict.severity > result.verdict.severity or not result.summary:
            result.verdict = max(result.verdict, outcome.verdict, key=lambda v: v.severity)
            result.summary = outcome.summary or "identical to the reference"
        if outcome.verdict.failed:
            self._keep(case, outcome)
        return outcome.verdict.failed

    def _still_fails(self, case: RecordedCase) -> bool:
        assert self.smallest is not None
        if case.has_empty_tensor and not self.smallest.has_empty_tensor:
            return False
        outcome = self._checker(case)
        if outcome.verdict is Verdict.CRASHED:  # an earlier try may have corrupted the heap
            outcome = self._checker(case)
        self._tries -= _TRIES_SPENT.get(outcome.verdict, len(case.calls))
        if outcome.verdict is not self.result.verdict:
            return False
        if _size(case) <= _size(self.smallest):
            self._keep(case, outcome)
        return True

    def _keep(self, case: RecordedCase, outcome: CaseOutcome) -> None:
        self.smallest = case
        self.result.verdict, self.result.summary = outcome.verdict, outcome.summary
        self.result.symptom = outcome.symptom
        self.result.case, self.result.values = describe(case), case.size

    def _shrink(self, driver: HypothesisDriver) -> None:
        self._shrinking = True
        driver.shrink()
        assert self.smallest is not None
        self._drop_ops(self.smallest)
        if len(self.smallest.calls) == 1:
            # Hypothesis draws new data as it shrinks. Slicing keeps a rare value that fails.
            (call,), self._tries = self.smallest.calls, _SLICING_TRIES
            shrink(call.node, call.inputs, self._slice_fails, _SLICING_TRIES)
        renew_workers()
        verdict = self.result.verdict
        if verdict is not Verdict.TIMEOUT and self._checker(self.smallest).verdict is not verdict:
            self.result.summary += " (It did not do so again: an earlier case may be the cause.)"

    def _drop_ops(self, case: RecordedCase) -> None:
        """Remove each op that is not needed for the failure. Its results become inputs."""
        self._tries = _SHRINKING_TRIES
        for position in reversed(range(len(case.calls))):
            if len(case.calls) > 1 and self._tries > 0:
                smaller = case.without(position)
                case = smaller if self._still_fails(smaller) else case

    def _slice_fails(self, node: Node, inputs: Sequence[Any]) -> bool:
        try:
            return self._tries > 0 and self._still_fails(self._single(node, inputs))
        except Error:  # a slice may leave an index out of range
            return False


def _size(case: RecordedCase) -> tuple[int, int]:
    results = sum(array.size for call in case.calls for array in call.outputs)
    return len(case.calls), case.size + results
