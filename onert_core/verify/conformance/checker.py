"""Judge one case on one backend: its first call, and then two more."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Judgement, Verdict
from onert_core.judge.compare import identical
from onert_core.judge.judgement import Judge, audit_reference
from onert_core.judge.review import DeclarationReview
from onert_core.plugin.backend import Backend, Compiled, Hints
from onert_core.plugin.definition import DEFINITION, definition
from onert_core.runtime.isolation.proxy import settle
from onert_core.runtime.judges import Judges
from onert_core.runtime.replay import STRICT, Replayer
from onert_core.runtime.steps import place, run_node
from onert_core.runtime.watch import prepare_watched, with_own_constants
from onert_core.util.errors import BackendError, Decline, Error, InputError, Misbehaved
from onert_core.verify import second_call
from onert_core.verify.calls import RecordedCall, recorded_inputs
from onert_core.verify.fused import RunJudge
from onert_core.verify.uses import Uses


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
    judge: Judge | None = None
    judgement: Judgement | None = None
    """For a single op that gave results: the judge of its first call, and what that found."""


class Checker:
    """Runs a case on the backend under test, and compares it with the reference."""

    def __init__(self, backend: Backend, reference: Backend) -> None:
        self.backend, self.reference = backend, reference
        self._definition, self._judges = definition(), Judges(backend.declarations)
        self.review = DeclarationReview()
        """It sees each result that is judged."""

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

    def single(self, node: Node, inputs: Sequence[Any]) -> RecordedCase:
        """The case of one node. Raises an `Error` if the reference gives no result."""
        try:
            return RecordedCase.of([self.record(node, inputs)])
        except BackendError:
            if self.backend.name != DEFINITION:
                raise
        # It is `cpu_numpy` that is under test. The case will get the same error, and report it.
        return RecordedCase.of([RecordedCall(node, inputs, ())])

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
        if self.backend.name == DEFINITION and outcome.judge and outcome.verdict.agreed:
            # The defining kernel always equals itself, so judge it by the contract.
            audit = outcome.judge.audit()
            if audit.verdict.severity > outcome.verdict.severity:
                outcome = CaseOutcome(audit.verdict, audit.summary, "", outcome.judge, audit)
        if outcome.verdict.agreed and not any(c.node.options.random for c in case.calls):
            return self._call_again(case, run, results) or outcome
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
        is_exact = any(self.backend.declarations.for_node(n).is_exact for n in case.graph.nodes)
        if not is_exact and all(map(identical, results, case.expected)):
            return CaseOutcome(Verdict.IDENTICAL)
        alone, least_verdict = Replayer(self.backend), Verdict.ROUNDING
        for call in case.calls:
            outcome = self._judge_call(call, alone(call.node, call.inputs))
            if outcome.verdict.severity > least_verdict.severity:
                return replace(outcome, summary=f"{call.node} alone: {outcome.summary}")
        judge_run = RunJudge(self.backend, Uses(case.graph), alone, self._right_results)
        feeds = dict(zip(case.graph.inputs, case.feeds, strict=True))
        verdict, summary = judge_run.compare(case.graph, feeds, results)
        if verdict.failed:
            return CaseOutcome(verdict, summary)
        if verdict is Verdict.ROUNDING:  # Rounding hides less in a shorter run of ops.
            fused = judge_run(case.graph.nodes, feeds, thorough=False)[0]
            if fused.verdict.failed:
                ops = f"ops {fused.graph.nodes[0].index} to {fused.graph.nodes[-1].index}"
                return CaseOutcome(fused.verdict, f"{ops}: {fused.summary}", fused.symptom)
        return CaseOutcome(least_verdict, "differs no more than its ops' rounding explains")

    def _judge_call(self, call: RecordedCall, results: Sequence[Array]) -> CaseOutcome:
        judge = self._judges(call.node, call.inputs, call.outputs)
        judgement = judge(results)
        self.review.add(judge, results, judgement)
        return CaseOutcome(judgement.verdict, judgement.summary, "", judge, judgement)

    def _call_again(
        self, case: RecordedCase, run: Compiled, first: Sequence[Array]
    ) -> CaseOutcome | None:
        """Call it on other data, then on the first data again. Return the failure, if any."""
        second = None
        if calls := second_call.on_other_data(case.calls, self._right_results):
            other = RecordedCase(case.graph, calls)
            with suppress(Decline, InputError):
                results = run(*other.feeds)
                second = self._judge(other, results)
                if second.verdict.failed and all(map(identical, results, first)):
                    raise Misbehaved(second_call.STALE)
        only_call = case.calls[0] if len(case.calls) == 1 else None
        if not second_call.repeats(only_call, first, run(*case.feeds)):
            raise Misbehaved(second_call.UNREPEATABLE)
        if second and second.verdict.failed:
            summary = f"{second_call.ON_OTHER_DATA}: {second.summary}"
            return CaseOutcome(second.verdict, summary, second.symptom)
        return None
