"""Judge the outputs in a dump from the model's inputs, through control flow."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from onert_core.config.select import Selector
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.judge import Verdict
from onert_core.judge.compare import identical
from onert_core.plugin.backend import Hints
from onert_core.runtime.executor import Executor
from onert_core.runtime.judges import Judges
from onert_core.util.errors import InputError
from onert_core.verify.calls import RunNode
from onert_core.verify.diff.reference import Reference
from onert_core.verify.legal_drift import DriftLimits, pushing

_ROUNDS_OF_REPLAYS = 3


class OutputJudge:
    """Replays the whole model with results pushed as far as their contracts allow."""

    def __init__(
        self, graph: Graph, reference: Reference, max_loop_turns: int, judges: Judges
    ) -> None:
        self._graph, self._reference, self._max_loop_turns = graph, reference, max_loop_turns
        self._judges, self._met_open_result = judges, False

    def __call__(
        self, inputs: Sequence[Array], expected: Sequence[Array], captured: Mapping[int, Array]
    ) -> tuple[Verdict, str]:
        """`captured` holds outputs by position. `declined` means that they may rightly differ."""
        got = {at: array for at, array in captured.items() if not identical(array, expected[at])}
        if not got:
            return Verdict.IDENTICAL, "the outputs are the reference's"
        limits = {at: DriftLimits(expected[at], 0, 0) for at in got}
        problem, self._met_open_result = "", False
        for seed in range(_ROUNDS_OF_REPLAYS):
            for run in pushing(self._replay, seed, self._judges):
                replay = self._run(run, inputs) or expected
                limits = {at: limits[at].widened_by(replay[at]) for at in got}
                problems = (limits[at].exceeded_by(got[at], "the reference") for at in got)
                if not (problem := next(filter(None, problems), "")):
                    return Verdict.ROUNDING, "the outputs differ no more than rounding can"
        is_open = self._met_open_result or has_state(self._graph)
        return Verdict.DECLINED if is_open else Verdict.WRONG, f"as one run, {problem}"

    def _run(self, run: RunNode, inputs: Sequence[Array]) -> Sequence[Array] | None:
        def observe(node: Node, _: str, operands: Sequence[Any], __: object) -> Sequence[Array]:
            return run(node, operands)

        selector, turns = Selector(self._reference.backends), self._max_loop_turns
        try:
            return Executor(self._graph, selector, Hints(), observe, None, turns).run(inputs)
        except InputError:  # a pushed value may spoil an index, or keep a loop going
            return None

    def _replay(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        results = self._judges.required(self._reference.replay)(node, inputs)
        masks = (allowed.unspecified for allowed in self._judges(node, inputs, results).allowed)
        self._met_open_result |= node.options.random or any(map(np.any, masks))
        return results


def has_state(graph: Graph) -> bool:
    return any(
        part.state or any(node.op == "READ_VARIABLE" for node in part.nodes)
        for part in graph.with_bodies()
    )
