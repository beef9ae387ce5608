"""Repeat every call of the reference on one backend, and judge the results."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.judge import Verdict
from onert_core.judge.compare import identical
from onert_core.judge.fault import describe_fault
from onert_core.judge.judgement import Judge
from onert_core.plugin.backend import Backend, Hints, Kernel
from onert_core.runtime.judges import Judges
from onert_core.runtime.replay import Replayer
from onert_core.util.errors import Decline, Error, InputError, Misbehaved
from onert_core.verify import second_call
from onert_core.verify.calls import RecordedCall, RunNode
from onert_core.verify.diff.collector import Collector
from onert_core.verify.diff.fused_runs import FusedRuns
from onert_core.verify.uses import Uses

OtherData: TypeAlias = Callable[[], tuple[RecordedCall, Judge] | None]
"""Gives the reference's call of the same node on other data, with its judge."""


class BackendRun:
    """Judges each op alone, follows the backend's own drift, and checks its fused runs."""

    def __init__(self, backend: Backend, uses: Uses, reference: RunNode) -> None:
        self.backend = backend
        self.collector = Collector()
        self._alone = Replayer(backend)
        self._judges = Judges(backend.declarations)
        self._reference = reference
        self.fused = FusedRuns(backend, uses, self._alone, reference)
        self._failed_nodes: set[Node] = set()
        self._taken_whole: set[tuple[int, ...]] = set()
        self._drifted: dict[Value, Array] = {}
        self._called: set[Node] = set()
        self._unfinished: dict[Node, tuple[Sequence[Array] | None, Verdict | None]] = {}

    def add(self, call: RecordedCall, judge: Judge) -> None:
        node = call.node
        if node.origin and any(outer.key in self._taken_whole for outer in node.origin.chain()):
            return
        if node.is_composite and not self.backend.claims_whole(node):
            return  # The ops of its body follow.
        results, judge = self._run_alone(call), self._judges.adapt(judge)
        if node.is_composite:
            self._taken_whole.discard(node.key)
            if results is not None:
                self._taken_whole.add(node.key)
        verdict = None if results is None else self.collector.add_results(call, judge, results)
        self._unfinished[node] = results, verdict

    def finish(self, call: RecordedCall, other: OtherData) -> None:
        """Do the rest for a call that was added, once its judge and its bounds are freed."""
        if call.node not in self._unfinished:
            return
        results, verdict = self._unfinished.pop(call.node)
        if results is not None and verdict and verdict.agreed and call.node not in self._called:
            self._called.add(call.node)
            verdict = self._call_again(call, results, other) or verdict
        self._follow_drift(call, None if call.node in self._failed_nodes else results)
        self.fused.add(call, verdict)

    def forget(self, values: Iterable[Value]) -> None:
        """Free the drifted copies of values that have had their last use."""
        for value in values:
            self._drifted.pop(value, None)

    def end_sample(self) -> None:
        self.fused.end_sample()
        self._drifted.clear()

    def restricted(self) -> Backend:
        """A copy of the backend that declines each op on which it gave no result."""
        with_results = (key for key, op in self.collector.ops.items() if op.calls)
        return _RestrictedBackend(
            self.backend, set(with_results) - {node.key for node in self._failed_nodes}
        )

    def _run_alone(self, call: RecordedCall) -> Sequence[Array] | None:
        if call.node in self._failed_nodes:
            return None
        try:
            return self._alone(call.node, call.inputs)
        except Error as error:
            self._failed_nodes.add(call.node)
            self.collector.add_error(call, error)
            return None

    def _call_again(
        self, call: RecordedCall, first: Sequence[Array], other: OtherData
    ) -> Verdict | None:
        """Call it on other data, then on the first data again. Return the failure, if any."""
        try:
            if second := other():
                with suppress(Decline, InputError):
                    self._judge_second(*second, first)
            repeats = call.node.options.random or second_call.repeats(
                call, first, self._alone(call.node, call.inputs)
            )
            if not repeats:
                raise Misbehaved(second_call.UNREPEATABLE)
        except Error as error:
            self._failed_nodes.add(call.node)
            self.collector.add_error(call, error)
            return Verdict.of_error(error)
        return None

    def _judge_second(self, second: RecordedCall, judge: Judge, first: Sequence[Array]) -> None:
        results, judge = self._alone(second.node, second.inputs), self._judges.adapt(judge)
        judgement = judge(results)
        self.collector.reviews.add(judge, results, judgement)
        if judgement.verdict.failed:
            if all(map(identical, results, first)):
                raise Misbehaved(second_call.STALE)
            self.collector.finding(second.node).fault = describe_fault(judge.probe, judgement)
            where = second_call.ON_OTHER_DATA
            raise Misbehaved(f"{where}: {judgement.summary}", symptom=f"it is wrong {where}")

    def _follow_drift(self, call: RecordedCall, results: Sequence[Array] | None) -> None:
        """Feed the backend its own results. Where it gives none, use the reference's."""
        inputs = call.inputs_from(self._drifted)
        own = call.outputs if results is None else results
        if any(mine is not theirs for mine, theirs in zip(inputs, call.inputs, strict=True)):
            own = self._on_drifted(call, inputs, results is not None) or own
        for value, mine, theirs in zip(call.node.outputs, own, call.outputs, strict=True):
            if identical(mine, theirs):
                self._drifted.pop(value, None)
            else:
                self._drifted[value] = mine
        self.collector.add_drift(call, own)

    def _on_drifted(
        self, call: RecordedCall, inputs: list[Any], on_backend: bool
    ) -> Sequence[Array] | None:
        try:
            return (self._alone if on_backend else self._reference)(call.node, inputs)
        except (Decline, InputError):  # such as an index that has drifted out of range
            return None
        except Error as error:
            if on_backend:
                self._failed_nodes.add(call.node)
                self.collector.add_error(RecordedCall(call.node, inputs, call.outputs), error)
            return None


class _RestrictedBackend(Backend):
    def __init__(self, inner: Backend, ops: Collection[tuple[int, ...]]) -> None:
        super().__init__(inner.name)
        self.compiler, self._inner, self._ops = inner.compiler, inner, ops

    def claims(self, op: str, dtype: str) -> bool:
        return self._inner.claims(op, dtype)

    def claims_whole(self, node: Node) -> bool:
        return node.key in self._ops

    def accept(self, node: Node, hints: Hints) -> Kernel | None:
        if node.key not in self._ops:
            raise Decline("it gave no result for this op alone")
        return self._inner.accept(node, hints)
