"""Judge the tensors of a dump, each from the nearest captured tensors before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import UNKNOWN, Graph, Value
from onert_core.judge import Judgement, Verdict
from onert_core.judge.compare import identical
from onert_core.runtime.judges import Judges
from onert_core.util.errors import Decline, InputError
from onert_core.util.wording import printable
from onert_core.verify.calls import RecordedCall, RunNode, chain, recorded_inputs
from onert_core.verify.diff.collector import Collector
from onert_core.verify.diff.dump import Dump, stored_results, subgraph_of
from onert_core.verify.fused import RunVerdict
from onert_core.verify.legal_drift import DriftLimits, pushed_replays

_ROUNDS_OF_REPLAYS = 5
"""A few replays can all happen to stay close. More are made before a run is called wrong."""


@dataclass(frozen=True, eq=False)
class _DeviceCall:
    """A call whose operands are the captured ones, as far as there are any."""

    call: RecordedCall
    position: int
    producers: Sequence["_DeviceCall"]
    """The calls that compute the operands that were not captured."""
    unknown: str
    """If this call depends on a value that cannot be known, which one. Otherwise empty."""

    def with_producers(self) -> list[RecordedCall]:
        """All the calls from the nearest captured tensors to this one, in order."""
        found, pending = {self}, [self]
        while pending:
            new = set(pending.pop().producers) - found
            found |= new
            pending += new
        return [one.call for one in sorted(found, key=lambda one: one.position)]


class DumpJudge:
    """Takes the reference's calls for one dump after another, and judges what was captured."""

    def __init__(
        self, dumps: Sequence[Dump], graph: Graph, reference: RunNode, judges: Judges
    ) -> None:
        self.dumps, self.judges, self.collector = dumps, judges, Collector()
        self.runs: dict[tuple[tuple[int, ...], ...], RunVerdict] = {}
        self.failed_in: dict[object, Dump] = {}
        """For each key of a failed op or run, the dump that shows the failure."""
        self.undecided: dict[int, bool] = {}
        """The ops that differed in some run, but depend on a value that is not known. Each has
        True if that also leaves earlier ops unjudged, whose results were not captured."""
        self._subgraph, self._reference = subgraph_of(graph), judges.required(reference)
        self._sample, self._positions = 0, count()
        self._uncaptured: dict[int, _DeviceCall] = {}
        self._declined: list[tuple[RecordedCall, Decline]] = []
        self._shapes_are_fixed = True
        """Until an op such as UNIQUE, the device's shapes must be the reference's."""

    def add(self, call: RecordedCall) -> None:
        if call.node.origin:  # A dump holds no tensors of a body, so the composite is judged whole.
            return
        self.collector.finding(call.node)
        self._shapes_are_fixed &= not any(UNKNOWN in value.shape for value in call.node.outputs)
        try:
            self._add(call)
        except Decline as reason:
            self._declined.append((call, reason))

    def end_sample(self) -> None:
        # These come last, because an op without a captured result may be part of a later run.
        for call, reason in self._declined:
            self.collector.add_error(call, reason)
        self._declined.clear()
        self._uncaptured.clear()
        self._sample += 1
        self._shapes_are_fixed = True

    def _add(self, call: RecordedCall) -> None:
        node = call.node
        if node.subgraph != self._subgraph:
            raise Decline("a dump holds no tensors of control-flow bodies")
        device = self._on_device(call)
        captured = {value: self._captured(value) for value in stored_results(node)}
        self._uncaptured |= {v.index: device for v, array in captured.items() if array is None}
        results = {value: array for value, array in captured.items() if array is not None}
        if not results:
            raise Decline("the dump holds neither its result nor one that is computed from it")
        self.collector.add_drift(call, list(map(results.get, node.outputs, call.outputs)))
        try:
            self._judge(device, results)
        except InputError as error:  # an earlier op on the device gave a bad index
            raise Decline(f"its operands in the dump are invalid: {error}") from None

    def _on_device(self, call: RecordedCall) -> _DeviceCall:
        node, producers, unknown = call.node, [], ""
        values, arrays = list(node.inputs), list(call.inputs)
        for position, value in enumerate(node.inputs):
            is_state = position in node.options.state_operands
            if value is None or (value.data is not None and not is_state):
                continue
            if (array := self._captured(value)) is not None:
                arrays[position] = array
            elif is_state:
                unknown = f'its state before the run, "{value.index}.before"'
            elif (found := self._producer(value)) is not None:
                producer, values[position] = found
                producers.append(producer)
                unknown = unknown or producer.unknown
                if producer.call.node.options.random:
                    unknown = f"the random tensor {value.index}"
            else:  # it comes from control flow or a variable, or its shape depends on data
                unknown = f"tensor {value.index}"
        if tuple(values) != node.inputs:
            node = replace(node, inputs=tuple(values))
        on_device = RecordedCall(node, arrays, call.outputs)
        return _DeviceCall(on_device, next(self._positions), producers, unknown)

    def _producer(self, value: Value) -> tuple[_DeviceCall, Value] | None:
        """The call that computes an uncaptured operand, and the operand as that call's result."""
        if producer := self._uncaptured.get(value.index):
            for result in producer.call.node.outputs:
                if (result.index, result.shape) == (value.index, value.shape):
                    return producer, result
        return None

    def _captured(self, value: Value) -> Array | None:
        array = self.dumps[self._sample].get(value)
        if array is None or array.shape == value.shape or UNKNOWN in value.shape:
            return array
        if self._shapes_are_fixed:
            raise InputError(
                f'the dump has the shape {list(array.shape)} for "{printable(value.name)}" (tensor '
                f"{value.index}), which is {value!r}. Is it of this model, and in its layout?"
            )
        raise Decline(f"tensor {value.index} has another shape than in the reference's run")

    def _judge(self, device: _DeviceCall, captured: dict[Value, Array]) -> None:
        calls, node = device.with_producers(), device.call.node
        expected = chain(calls, self._reference)
        inputs, right = device.call.inputs_from(expected), [expected[v] for v in node.outputs]
        results = list(map(captured.get, node.outputs, right))
        judge = self.judges(node, inputs, right)
        judgement = judge(results)
        verdict, summary = judgement.verdict, judgement.summary
        if verdict.failed and len(calls) > 1:
            verdict, summary = self._allow_for_drift(calls, expected, captured, judgement)
        if verdict.failed and device.unknown:
            self.undecided[node.index] = self.undecided.get(node.index) or len(calls) > 1
            raise Decline(f"it differs, but depends on {device.unknown}, which is not in the dump")
        if len(calls) > 1:
            graph = Graph.cut([call.node for call in calls], captured)
            self._add_run(calls, RunVerdict(graph, recorded_inputs(calls), verdict, summary))
            return
        self.collector.add_results(RecordedCall(node, inputs, right), judge, results)
        if verdict.failed:
            self.failed_in.setdefault(node.key, self.dumps[self._sample])

    def _allow_for_drift(
        self,
        calls: Sequence[RecordedCall],
        expected: dict[Value, Array],
        captured: dict[Value, Array],
        last: Judgement,
    ) -> tuple[Verdict, str]:
        """The last op breaks its contract. Can the rounding of the ops before it explain that?"""
        earlier = [value for call in calls[:-1] for value in call.node.outputs]
        got = dict(captured)
        for found in last.comparisons:
            if found.value in got:
                unspecified = found.outside & ~found.wrong
                got[found.value] = np.where(unspecified, found.reference, found.got)
        replays: list[list[Array]] = []
        can_drift, problem = False, last.summary
        for seed in range(_ROUNDS_OF_REPLAYS):
            for replay in pushed_replays(calls, self._reference, seed, self.judges):
                can_drift |= not all(identical(replay[v], expected[v]) for v in earlier)
                replays.append([replay[value] for value in got])
            if not can_drift:
                break
            limits = {
                value: DriftLimits.of(expected[value], others, least=bool(value.quantization))
                for value, *others in zip(got, *replays, strict=True)
            }
            problems = (limits[value].exceeded_by(got[value], "the reference") for value in got)
            if not (problem := next(filter(None, problems), "")):
                largest = max(limit.largest for limit in limits.values())
                return Verdict.ROUNDING, f"within the {largest:.3g} that rounding explains"
        if self._meets_unspecified(calls[:-1], expected):
            raise Decline("it differs, but depends on an unspecified result that was not captured")
        return Verdict.WRONG, f"as one run, {problem}"

    def _meets_unspecified(
        self, calls: Sequence[RecordedCall], expected: dict[Value, Array]
    ) -> bool:
        judges = (
            self.judges(c.node, c.inputs_from(expected), [expected[v] for v in c.node.outputs])
            for c in calls
        )
        return any(np.any(allowed.unspecified) for judge in judges for allowed in judge.allowed)

    def _add_run(self, calls: Sequence[RecordedCall], run: RunVerdict) -> None:
        key = tuple(call.node.key for call in calls)
        known = self.runs.get(key)
        if known is None or run.verdict.severity > known.verdict.severity:
            # Only a repro needs the tensors.
            self.runs[key] = run if run.verdict.failed else replace(run, feeds={})
            self.failed_in[key] = self.dumps[self._sample]
        ops = f"ops {calls[0].node.index} to {calls[-1].node.index}"
        for call in calls:
            if run.verdict.failed:
                self.collector.add_error(call, Decline(f"it is one of {ops}, which are wrong"))
            else:
                self.collector.add_verdict(call, run.verdict, f"{ops} as one run: {run.summary}")
