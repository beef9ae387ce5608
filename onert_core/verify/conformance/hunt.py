"""Look for a failure in one cell, and make it as small as it will go."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core import registry
from onert_core.draw import Draw
from onert_core.errors import BackendError, Decline, Error
from onert_core.graph import Node
from onert_core.judge import Verdict
from onert_core.verify.calls import Call
from onert_core.verify.cases import draw_case
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.examiner import Examiner, Outcome, Subject
from onert_core.verify.conformance.layers import draw_graph
from onert_core.verify.conformance.results import GRAPHS, CellResult
from onert_core.verify.conformance.search import Enough, Search
from onert_core.verify.shrink_node import shrink

# Shrinking is bounded by tries and not by time, so that a report repeats. A crash costs a new
# worker process, and a hang the whole timeout.
_SHRINKING_TRIES = 400
_TRIES_SPENT = {Verdict.CRASHED: 8, Verdict.TIMEOUT: 200}
_SLICING_TRIES = 150
_DECLINES_BEFORE_GIVING_UP = 40
_MOST_VALUES_SHOWN = 24


class Hunt:
    def __init__(self, examiner: Examiner, cell: Cell) -> None:
        self.result = CellResult(*cell)
        self.smallest: Subject | None = None
        """The failing case, if there is one."""
        self._examine, self._cell = examiner, cell
        self._tries = _SHRINKING_TRIES

    def run(self, cases: int, seed: int) -> None:
        if excuse := self._reason_not_to_start():
            self.result.summary = excuse
            return
        search = Search(self._fails, f"{self._cell} {seed}")
        while self.result.cases < cases and not self._is_hopeless():
            if search.next_fails():
                self._shrink(search)
                return
        self.result.summary = self.result.summary or f"no reference: {self.result.skip_reason}"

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

    def _draw(self, draw: Draw) -> Subject:
        if self._cell.op == GRAPHS:
            return draw_graph(self._cell.dtype, draw, self._examine)
        case = draw_case(registry.find_spec(self._cell.op), self._cell.dtype, draw)
        return self._single(case.node, case.arrays)

    def _single(self, node: Node, inputs: Sequence[Any]) -> Subject:
        try:
            return Subject.of([self._examine.record(node, inputs)])
        except BackendError:
            if self._examine.backend is not self._examine.reference:
                raise
        return Subject.of([Call(node, inputs, ())])  # the examiner meets the error again

    def _fails(self, draw: Draw) -> bool:
        shrinking = self.smallest is not None
        if shrinking and self._tries <= 0:
            raise Enough
        self.result.cases += not shrinking
        try:
            subject = self._draw(draw)
        except Error as error:
            if not shrinking:
                self._count_unanswered(error)
            return False
        return self._still_fails(subject) if shrinking else self._count(subject)

    def _count_unanswered(self, error: Error) -> None:
        result = self.result
        if self._cell.op == GRAPHS and isinstance(error, Decline):
            result.declined += 1
            result.summary = result.summary or str(error)
        else:
            result.skipped += 1
            result.skip_reason = result.skip_reason or str(error)

    def _count(self, subject: Subject) -> bool:
        result, outcome = self.result, self._examine(subject)
        result.declined += outcome.verdict is Verdict.DECLINED
        if outcome.verdict.severity > result.verdict.severity or not result.summary:
            result.verdict = max(result.verdict, outcome.verdict, key=lambda v: v.severity)
            result.summary = outcome.summary or "identical to the reference"
        if outcome.verdict.failed:
            self._keep(subject, outcome)
        return outcome.verdict.failed

    def _still_fails(self, subject: Subject) -> bool:
        assert self.smallest is not None
        outcome = self._examine(subject)
        self._tries -= _TRIES_SPENT.get(outcome.verdict, len(subject.calls))
        if outcome.verdict is not self.result.verdict:
            return False
        if _bulk(subject) <= _bulk(self.smallest):
            self._keep(subject, outcome)
        return True

    def _keep(self, subject: Subject, outcome: Outcome) -> None:
        self.smallest, self.result.summary = subject, outcome.summary
        self.result.case, self.result.values = _describe(subject), subject.size

    def _shrink(self, search: Search) -> None:
        search.shrink()
        assert self.smallest is not None
        if len(self.smallest.calls) == 1:
            # Simpler choices draw new data. Slices keep it, and with it a rare value at fault.
            (call,), self._tries = self.smallest.calls, _SLICING_TRIES
            shrink(call.node, call.inputs, self._slice_fails, _SLICING_TRIES)
        verdict = self.result.verdict
        if verdict is not Verdict.TIMEOUT and self._examine(self.smallest).verdict is not verdict:
            self.result.summary += " (It did not do so again: an earlier case may be the cause.)"

    def _slice_fails(self, node: Node, inputs: Sequence[Any]) -> bool:
        try:
            return self._tries > 0 and self._still_fails(self._single(node, inputs))
        except Error:  # a slice may leave an index out of range
            return False


def _bulk(subject: Subject) -> tuple[int, int]:
    results = sum(array.size for call in subject.calls for array in call.outputs)
    return len(subject.calls), subject.size + results


def _describe(subject: Subject) -> str:
    if len(subject.calls) > 1:
        return "\n".join(map(_describe_link, subject.calls))
    (call,) = subject.calls
    lines = [repr(call.node.options)]
    roles = (
        ("input", call.node.inputs, call.inputs),
        ("expected", call.node.outputs, call.outputs),
    )
    for role, values, arrays in roles:
        for position, (value, array) in enumerate(zip(values, arrays, strict=False)):
            lines.append(f"  {role} {position}: {_describe_operand(value, array)}")
    return "\n".join(lines)


def _describe_link(call: Call) -> str:
    def names(values: Sequence[Any]) -> str:
        return ", ".join(f"{v.name} {v!r}".strip() for v in values if v)

    node = call.node
    return f"op {node.index}: {names(node.outputs)} = {node.options!r} of {names(node.inputs)}"


def _describe_operand(value: Any, array: Any) -> str:
    if value is None:
        return "omitted"
    words = [f"{value!r}{' constant' * (value.data is not None)}"]
    if value.quantization:
        words.append(f"scale {_listed(value.scale)}, zero point {_listed(value.zero_point)}")
    return f"{', '.join(words)} = {_listed(array)}"


def _listed(numbers: Any) -> str:
    text = np.array2string(
        np.asarray(numbers), sys.maxsize, separator=", ", threshold=_MOST_VALUES_SHOWN, edgeitems=2
    )
    return " ".join(text.split()).replace("[ ", "[")[:400]
