"""Judge a run of nodes that a backend takes as a whole, against the same backend op by op.

Fusing may round differently, and a contract bounds one op only. So the yardstick is measured:
the run is replayed with each op's result pushed to the ends of its allowed range, and a fused
result is wrong if it strays several times further than any of those replays.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.judge.compare import identical
from onert_core.judge.judgement import Judge
from onert_core.plugin.backend import Backend
from onert_core.runtime.replay import STRICT
from onert_core.runtime.watch import prepare_watched
from onert_core.util.errors import BackendError, Decline, InputError
from onert_core.verify.calls import RecordedCall, RunNode, chain, recorded_inputs
from onert_core.verify.diff.drift import distances

_MARGIN = 4
_SHARES_PUSHED_UP = (0.0, 1.0, 0.5, 0.5)
_OUTSIDE = -1


@dataclass(frozen=True)
class RunVerdict:
    calls: Sequence[RecordedCall]
    graph: Graph
    verdict: Verdict
    summary: str
    symptom: str = ""


class RunJudge:
    """Judges runs of one backend in the model whose main graph is `graph`."""

    def __init__(self, backend: Backend, graph: Graph, alone: RunNode, reference: RunNode) -> None:
        self._backend, self._alone, self._reference = backend, alone, reference
        self._readers = _readers(graph)

    def __call__(self, calls: Sequence[RecordedCall]) -> RunVerdict:
        """The verdict on these calls as one run; if it fails, on the shortest part that does."""
        whole = self._judge(calls)
        if whole.verdict is Verdict.ROUNDING:
            # A long run's yardstick is wide enough to hide a small fault. A short one's is not.
            part = self._judge(shortest(calls, self._differs))
            return part if part.verdict.failed else whole
        if whole.verdict.failed and whole.verdict is not Verdict.TIMEOUT:
            part = self._judge(shortest(calls, lambda c: self._judge(c).verdict is whole.verdict))
            return part if part.verdict.failed else whole  # it may fail only now and then
        return whole

    def _cut(self, calls: Sequence[RecordedCall]) -> Graph:
        """The run as a graph that gives what the rest of the model reads, and nothing more."""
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
            if problem := _beyond(fused, stepwise, [replay[value] for replay in replays]):
                return conclude(Verdict.WRONG, f"as one run, {problem}")
        if differing:
            return conclude(Verdict.ROUNDING, "differs from op by op no more than rounding can")
        return conclude(Verdict.IDENTICAL, "the same as op by op")

    def _legal_replays(
        self, calls: Sequence[RecordedCall], graph: Graph
    ) -> list[dict[Value, Array]]:
        random = np.random.default_rng(0)
        runs = [self._reference]
        runs += [partial(self._pushed, random, share) for share in _SHARES_PUSHED_UP]
        replays = (chain(calls, run) for run in runs)
        return [{value: replay[value] for value in graph.outputs} for replay in replays]

    def _pushed(
        self, random: np.random.Generator, share_up: float, node: Node, inputs: Sequence[Any]
    ) -> list[Array]:
        """The node's results with every element at one end of its allowed range."""
        results = list(self._reference(node, inputs))
        for position, allowed in enumerate(Judge(node, inputs, results).allowed):
            if allowed.low is not None and allowed.high is not None:
                result = results[position]
                end = np.where(random.random(result.shape) < share_up, allowed.high, allowed.low)
                usable = np.isfinite(end)
                if allowed.unspecified is not None:
                    usable &= np.logical_not(allowed.unspecified)
                results[position] = np.where(usable, end, result).astype(result.dtype)
        return results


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


def _beyond(fused: Array, stepwise: Array, replays: Sequence[Array]) -> str | None:
    """How the fused result strays further than the legal replays allow, if it does."""
    if fused.shape != stepwise.shape:
        return f"the shape is {list(fused.shape)}, but {list(stepwise.shape)} op by op"
    distance = distances(fused, stepwise)
    legal = [distances(replay, stepwise) for replay in replays if replay.shape == stepwise.shape]
    largest = _MARGIN * max((float(other.max()) for other in legal), default=0.0)
    # A replay moves about half of the elements that are free to move. A few may go the whole way.
    mean = 2 * max((float(other.mean()) for other in legal), default=0.0)
    mean += _MARGIN * largest / distance.size
    measures = (("up to", distance.max(), largest), ("on average", distance.mean(), mean))
    for words, found, limit in measures:
        if found > limit:
            return (
                f"{np.count_nonzero(distance):,} of {distance.size:,} values differ from op by op, "
                f"by {words} {found:.3g} where rounding explains {limit:.3g}"
            )
    return None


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
