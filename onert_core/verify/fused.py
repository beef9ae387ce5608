"""Judge a run of nodes that a backend takes as a whole, against the same backend op by op.

Fusing may round differently, so the two may differ by as much as `legal_drift` measures.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Value
from onert_core.judge import Verdict
from onert_core.judge.compare import identical
from onert_core.plugin.backend import Backend
from onert_core.runtime.replay import STRICT
from onert_core.runtime.watch import prepare_watched
from onert_core.util.errors import BackendError, Decline, InputError
from onert_core.verify.calls import RecordedCall, RunNode, chain, recorded_inputs
from onert_core.verify.legal_drift import DriftLimits, pushed_replays

_OUTSIDE = -1


@dataclass(frozen=True)
class RunVerdict:
    calls: Sequence[RecordedCall]
    graph: Graph
    verdict: Verdict
    summary: str
    symptom: str = ""


class RunJudge:
    """Judges the fused runs of one backend. `graph` is the model's main graph.

    `alone` runs one node on that backend, and `reference` runs it on the reference.
    """

    def __init__(self, backend: Backend, graph: Graph, alone: RunNode, reference: RunNode) -> None:
        self._backend, self._alone, self._reference = backend, alone, reference
        self._readers = _readers(graph)

    def __call__(self, calls: Sequence[RecordedCall]) -> RunVerdict:
        """Judge these calls as one run. If it fails, report the shortest part that fails."""
        whole = self._judge(calls)
        if whole.verdict is Verdict.ROUNDING:
            # A long run's limits are wide enough to hide a small fault. A short run's are not.
            part = self._judge(shortest(calls, self._differs))
            return part if part.verdict.failed else whole
        if whole.verdict.failed and whole.verdict is not Verdict.TIMEOUT:
            part = self._judge(shortest(calls, lambda c: self._judge(c).verdict is whole.verdict))
            return part if part.verdict.failed else whole  # it may fail only now and then
        return whole

    def _cut(self, calls: Sequence[RecordedCall]) -> Graph:
        """The run as a graph whose only outputs are those that the rest of the model reads."""
        nodes = [call.node for call in calls]
        inside = {node.index for node in nodes}
        wanted = {
            value
            for node in nodes
            for value in node.outputs
            if self._readers[node.subgraph, value.index] - inside
        }
        return Graph.cut(nodes, wanted | set(Graph.cut(nodes).outputs))

    def _both_ways(
        self, calls: Sequence[RecordedCall], graph: Graph
    ) -> list[tuple[Value, Array, Array]]:
        """Each output that differs, with its fused value and its value op by op."""
        given = recorded_inputs(calls)
        run = prepare_watched(self._backend, graph, STRICT)
        fused = run(*(given[value] for value in graph.inputs))
        stepwise = chain(calls, self._alone)
        triples = zip(graph.outputs, fused, map(stepwise.__getitem__, graph.outputs), strict=True)
        return [triple for triple in triples if not identical(*triple[1:])]

    def _differs(self, calls: Sequence[RecordedCall]) -> bool:
        try:
            return bool(self._both_ways(calls, self._cut(calls)))
        except (Decline, BackendError, InputError):
            return False

    def _judge(self, calls: Sequence[RecordedCall]) -> RunVerdict:
        graph = self._cut(calls)
        conclude = partial(RunVerdict, calls, graph)
        try:
            differing = self._both_ways(calls, graph)
            replays = self._legal_replays(calls, graph) if differing else []
        except (Decline, BackendError) as error:
            return conclude(Verdict.of_error(error), str(error), error.symptom)
        except InputError as error:
            return conclude(Verdict.DECLINED, f"drift within the run gave an op bad data: {error}")
        for value, fused, stepwise in differing:
            limits = DriftLimits.of(stepwise, [replay[value] for replay in replays])
            if problem := limits.exceeded_by(fused, "op by op"):
                return conclude(Verdict.WRONG, f"as one run, {problem}")
        if differing:
            return conclude(Verdict.ROUNDING, "differs from op by op no more than rounding can")
        return conclude(Verdict.IDENTICAL, "the same as op by op")

    def _legal_replays(
        self, calls: Sequence[RecordedCall], graph: Graph
    ) -> list[dict[Value, Array]]:
        replays = itertools.chain(
            [chain(calls, self._reference)], pushed_replays(calls, self._reference)
        )
        return [{value: replay[value] for value in graph.outputs} for replay in replays]


def shortest(
    calls: Sequence[RecordedCall], fails: Callable[[Sequence[RecordedCall]], bool]
) -> Sequence[RecordedCall]:
    """Bisect for the earliest end at which a failing run still fails, then the latest start."""
    passing, failing = 1, len(calls)  # a single op has been judged already
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(calls[:middle]) else (middle, failing)
    end, failing, passing = failing, 0, failing - 1
    while passing - failing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(calls[middle:end]) else (middle, failing)
    return calls[failing:end]


def _readers(main: Graph) -> defaultdict[tuple[int, int], set[int]]:
    """The ops that read each tensor, by subgraph and index."""
    readers = defaultdict(set)
    for graph in main.with_bodies():
        leaving = {*graph.outputs, *(after for _, after in graph.state)}
        for node in graph.nodes:
            for value in filter(None, node.inputs):
                readers[node.subgraph, value.index].add(node.index)
            for value in leaving.intersection(node.outputs):
                readers[node.subgraph, value.index].add(_OUTSIDE)
    return readers
