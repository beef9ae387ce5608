"""Judge one case on one backend: first its results, then whether a second call works too."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.judge.compare import equal, identical
from onert_core.judge.judgement import Judge, audit_reference
from onert_core.judge.real import DEFINITION
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.runtime.backends import resolve
from onert_core.runtime.isolation.proxy import settle
from onert_core.runtime.replay import STRICT, Replayer
from onert_core.runtime.steps import place, run_node
from onert_core.runtime.watch import prepare_watched, with_own_constants
from onert_core.util.errors import BackendError, Decline, Error, InputError, Misbehaved
from onert_core.verify.calls import RecordedCall, chain, recorded_inputs
from onert_core.verify.fused import RunJudge


@dataclass(frozen=True)
class RecordedCase:
    """A graph of one or more specialised nodes, with the reference's call of each."""

    graph: Graph
    calls: Sequence[RecordedCall]

    @classmethod
    def of(
        cls, calls: Sequence[RecordedCall], wanted: Collection[Value] | None = None
    ) -> "RecordedCase":
        return cls(Graph.cut([call.node for call in calls], wanted), calls)

    def without(self, position: int) -> "RecordedCase":
        rest = [*self.calls[:position], *self.calls[position + 1 :]]
        calls = [replace(call, node=replace(call.node, index=i)) for i, call in enumerate(rest)]
        return RecordedCase.of(calls, {*RecordedCase.of(calls).graph.outputs, *self.graph.outputs})

    @property
    def feeds(self) -> list[Array]:
        given = recorded_inputs(self.calls)
        return [given[value] for value in self.graph.inputs]

    @property
    def expected(self) -> list[Array]:
        made = {v: a for c in self.calls for v, a in zip(c.node.outputs, c.outputs, strict=True)}
        return [made[value] for value in self.graph.outputs]

    @property
    def has_empty_tensor(self) -> bool:
        arrays = (array for call in self.calls for array in (*call.inputs, *call.outputs))
        return any(array is not None and array.size == 0 for array in arrays)

    @property
    def size(self) -> int:
        """How many values its operands hold."""
        return sum(array.size for array in recorded_inputs(self.calls).values())


@dataclass(frozen=True)
class CaseOutcome:
    verdict: Verdict
    summary: str = ""
    symptom: str = ""


class Checker:
    """Runs a case on the backend under test, and compares it with the reference."""

    def __init__(self, backend: Backend, reference: Backend) -> None:
        self.backend, self.reference = backend, reference
        self._definition = resolve(DEFINITION)

    def takes(self, node: Node) -> bool:
        """Whether the backend accepts the node. Other errors are reported when the case runs."""
        (node,) = with_own_constants(Graph.cut([node])).nodes
        try:
            for hints in (STRICT, Hints()):  # in strict mode it may decline only when run
                place(self.backend, node, hints)
        except Error as error:
            return not isinstance(error, Decline)
        return True

    def record(self, node: Node, inputs: Sequence[Any]) -> RecordedCall:
        """Run a node on the reference. Raises an `Error` if that gives no result."""
        return RecordedCall(node, inputs, self._right_results(node, inputs))

    def __call__(self, case: RecordedCase) -> CaseOutcome:
        try:
            outcome = self._run_and_judge(case)
            if not outcome.verdict.failed:
                settle(self.backend)  # so that heap corruption shows now, not in the next case
        except Error as error:
            summary = error.without(self.backend.name)
            return CaseOutcome(Verdict.of_error(error), summary, error.symptom)
        return outcome

    def _run_and_judge(self, case: RecordedCase) -> CaseOutcome:
        run = prepare_watched(self.backend, case.graph, STRICT)
        results = run(*case.feeds)
        outcome = self._judge(case, results)
        if outcome.verdict.agreed and not any(c.node.options.random for c in case.calls):
            self._call_again(case, run, results)
        return outcome

    def _right_results(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        """As in `diff`, `cpu_numpy` is used where the chosen reference fails or is wrong."""
        if self.reference is self._definition:
            return run_node(self._definition, node, inputs)
        try:
            results = run_node(self.reference, node, inputs)
        except (Decline, BackendError):
            return run_node(self._definition, node, inputs)
        return audit_reference(node, inputs, results, self.reference.name)[1].probe.reference

    def _judge(self, case: RecordedCase, results: Sequence[Array]) -> CaseOutcome:
        if len(case.calls) == 1:
            return self._judge_call(case.calls[0], results)
        if all(map(identical, results, case.expected)):
            return CaseOutcome(Verdict.IDENTICAL)
        alone, least_verdict = Replayer(self.backend), Verdict.ROUNDING
        for call in case.calls:
            outcome = self._judge_call(call, alone(call.node, call.inputs))
            if outcome.verdict.severity > least_verdict.severity:
                return replace(outcome, summary=f"{call.node} alone: {outcome.summary}")
        fused = RunJudge(self.backend, case.graph, alone, self._right_results)(case.calls)
        if fused.verdict.agreed:
            return CaseOutcome(least_verdict, "differs no more than its ops' rounding explains")
        first, last = fused.calls[0].node.index, fused.calls[-1].node.index
        return CaseOutcome(fused.verdict, f"ops {first} to {last}: {fused.summary}", fused.symptom)

    def _judge_call(self, call: RecordedCall, results: Sequence[Array]) -> CaseOutcome:
        judge = Judge(call.node, call.inputs, call.outputs)
        # A backend that is its own reference can still be checked against the contract.
        judgement = judge.audit() if self.backend is self.reference else judge(results)
        return CaseOutcome(judgement.verdict, judgement.summary)

    def _call_again(self, case: RecordedCase, run: Compiled, first: Sequence[Array]) -> None:
        """Call it on other data, then on the first data again."""
        if shifted := _shifted_input(case):
            self._call_on_other_data(case, shifted, run, first)
        if not _repeats(case, first, run(*case.feeds)):
            raise Misbehaved("two calls on the same inputs gave different results")

    def _call_on_other_data(
        self,
        case: RecordedCase,
        shifted: Mapping[Value, Array],
        run: Compiled,
        first: Sequence[Array],
    ) -> None:
        moved = [RecordedCall(c.node, c.inputs_from(shifted), c.outputs) for c in case.calls]
        try:
            made = dict(shifted) | chain(moved, self._right_results)
        except Error:  # the op has no result for the data in this order
            return
        calls = [
            RecordedCall(c.node, c.inputs_from(made), [made[v] for v in c.node.outputs])
            for c in moved
        ]
        other = RecordedCase(case.graph, calls)
        try:
            results = run(*other.feeds)
        except (Decline, InputError):
            return
        if all(map(identical, results, first)) and self._judge(other, results).verdict.failed:
            raise Misbehaved("a second call, on other inputs, returned the first call's result")


def _repeats(case: RecordedCase, first: Sequence[Array], again: Sequence[Array]) -> bool:
    """Whether two calls agree wherever the op's definition gives a value."""
    if all(map(identical, first, again)):
        return True
    if len(case.calls) > 1 or [a.shape for a in first] != [a.shape for a in again]:
        return False
    (call,) = case.calls
    allowed = Judge(call.node, call.inputs, call.outputs).allowed
    return all(
        np.all(equal(a, b) | (False if legal.unspecified is None else legal.unspecified))
        for a, b, legal in zip(first, again, allowed, strict=True)
    )


def _shifted_input(case: RecordedCase) -> dict[Value, Array]:
    """The largest input, rotated by one element. That gives new data in the same range."""
    pairs = zip(case.graph.inputs, case.feeds, strict=True)
    largest = max(pairs, key=lambda pair: pair[1].size, default=None)
    return {largest[0]: np.roll(largest[1], 1)} if largest and largest[1].size > 1 else {}
