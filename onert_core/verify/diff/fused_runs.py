"""Gather the neighbouring ops that a compiler takes into runs, and have each run judged."""

from collections import Counter
from dataclasses import replace

from onert_core.dtypes import Array
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.judge import Verdict
from onert_core.plugin.backend import Backend
from onert_core.verify.calls import RecordedCall, RunNode
from onert_core.verify.fused import RunJudge, RunVerdict
from onert_core.verify.uses import Uses

_THOROUGH_SAMPLES = 3
"""On later samples, a run's windows are judged only if its outputs differ from op by op."""


class FusedRuns:
    """`alone` runs one node on the backend, and `reference` runs it on the reference."""

    def __init__(self, backend: Backend, uses: Uses, alone: RunNode, reference: RunNode) -> None:
        self._backend, self._uses = backend, uses
        self._judge = RunJudge(backend, uses, alone, reference)
        self._verdicts: dict[tuple[tuple[int, ...], ...], list[RunVerdict]] = {}
        self._times_judged = Counter[tuple[Node, ...]]()
        self._seen_in_sample: set[tuple[Node, ...]] = set()
        # The run that is being gathered:
        self._nodes: dict[Node, None] = {}
        self._feeds: dict[Value, Array] = {}
        self._results: set[Value] = set()

    @property
    def verdicts(self) -> list[RunVerdict]:
        """For each run, its worst verdict on any sample, or else each part of it that failed."""
        return [verdict for of_run in self._verdicts.values() for verdict in of_run]

    def add(self, call: RecordedCall, verdict: Verdict | None) -> None:
        """Add the next call, with the verdict on it alone. An op that cannot join ends the run."""
        node = call.node
        if self._backend.compiler is None or not Graph.cut([node]).inputs:
            return
        first = next(iter(self._nodes), node)
        fusable = (
            verdict in (Verdict.IDENTICAL, Verdict.ROUNDING)
            and self._backend.kernel_of(node) is None
            and not any(UNKNOWN in value.shape for value in node.outputs)
        )
        if not fusable or node in self._nodes or not self._uses.are_together(node, first):
            self._end_run()
        if fusable:
            self._nodes[node] = None
            for value, array in zip(node.inputs, call.inputs, strict=True):
                if value and value not in self._results:
                    self._feeds[value] = array
            self._results.update(node.outputs)

    def end_sample(self) -> None:
        self._end_run()
        self._seen_in_sample.clear()

    def _end_run(self) -> None:
        nodes, feeds = tuple(self._nodes), self._feeds
        self._nodes, self._feeds, self._results = {}, {}, set()
        key = tuple(node.key for node in nodes)
        known = self._verdicts[key][0].verdict if key in self._verdicts else None
        # In a loop, only the first turn is checked as a fused run.
        if len(nodes) < 2 or nodes in self._seen_in_sample or (known and known.failed):
            return
        self._seen_in_sample.add(nodes)
        self._times_judged[nodes] += 1
        found = self._judge(nodes, feeds, thorough=self._times_judged[nodes] <= _THOROUGH_SAMPLES)
        if known is None or found[0].verdict.severity > known.severity:
            # Only a repro needs the inputs.
            self._verdicts[key] = [
                run if run.verdict.failed else replace(run, feeds={}) for run in found
            ]
