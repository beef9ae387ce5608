"""Plan a stage: the longest part of a graph whose shapes follow from those at its start.

A stage is traced, then optimised by the graph passes, then placed on backends and compiled.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from onert_core.dtypes import Shape
from onert_core.ir.graph import Graph, Value
from onert_core.passes import optimise
from onert_core.runtime.offering import OfferingTracer
from onert_core.runtime.planner import Planner
from onert_core.runtime.state import Slot, State
from onert_core.runtime.steps import Placed, Schedule, Step, compile_step, rearranged
from onert_core.spec.nodes import within_limits
from onert_core.util.errors import Decline

_LIVE_TENSORS, _BYTES_PER_NODE = 4, 4096


@dataclass(frozen=True, eq=False)
class Stage:
    """Each mapping leads from the graph's own values, or from state slots, to the stage's."""

    imports: Mapping[Value, Value]
    """The values that it gets from the caller or from earlier stages."""
    loads: Mapping[Slot, Value]
    """The state that it reads."""
    schedule: Schedule
    exports: Mapping[Value, Value]
    """The values that are needed after it."""
    stores: Mapping[Slot, Value]
    """The state that it replaces."""
    end: int
    """The position of the first node that is not in it."""
    blocked: bool
    """Whether that node must run alone: on the core, or once its operands' data are known."""
    whole: Step | None
    """If one compiled call runs the whole graph: from imports and loads to outputs and stores."""
    resized: bool
    """Whether one of the model's inputs is not of its declared shape."""

    @property
    def footprint(self) -> int:
        """An estimate of the bytes that it holds besides weights, which stages share."""
        nodes = [node for step in self.schedule.steps for node in step.graph.nodes]
        sizes = (value.size * value.dtype.itemsize for node in nodes for value in node.outputs)
        return _LIVE_TENSORS * max(sizes, default=0) + _BYTES_PER_NODE * len(nodes)


def last_uses(graph: Graph) -> dict[Value, int]:
    """The position of the last node that reads each value. Outputs are read after all nodes."""
    uses = {value: position for position, node in enumerate(graph.nodes) for value in node.inputs}
    ends = (*graph.outputs, *(final for _, final in graph.state))
    return uses | dict.fromkeys(ends, len(graph.nodes))


class StageBuilder(OfferingTracer):
    """Traces a stage, and makes its steps."""

    def __init__(
        self,
        planner: Planner,
        state: State,
        graph: Graph,
        shapes: Mapping[Value, Shape],
        previous: Stage | None,
        is_main: bool,
    ) -> None:
        resized = is_main and any(shape != value.shape for value, shape in shapes.items())
        if previous.resized if previous else resized:
            planner = replace(planner, hints=replace(planner.hints, resized=True))
        # A compiled loop counts only its own turns, so none may run inside a loop of the core.
        super().__init__(planner, state, offers_loops=is_main)
        self.folded = planner.folded
        self._graph = graph
        self._is_first = previous is None
        self._imports = {
            v: within_limits(replace(v, shape=shape, shape_signature=None))
            for v, shape in shapes.items()
        }
        if previous:
            self.bound |= {k: v for k, v in previous.exports.items() if v.data is not None}
        self.bound |= self._imports
        if self._is_first:
            self.load_state(graph)

    def build(self, start: int, last_use: Mapping[Value, int]) -> Stage:
        end, blocked = self._trace(start)
        is_last = end == len(self._graph.nodes)
        if is_last:
            self.store_state(self._graph)
            exports = {v: self.lookup(v) for v in self._graph.outputs}
        else:
            exports = {k: v for k, v in self.bound.items() if last_use.get(k, -1) >= end}

        inputs = (*self._imports.values(), *self.loads.values())
        traced = Graph(tuple(self.nodes), inputs, (*exports.values(), *self.stores.values()))
        graph = optimise(traced)
        if graph is not traced:
            self._planner.placer.note_removed(traced.nodes, graph.nodes)
        if self._planner.on_stage:
            self._planner.on_stage(graph)
        stores = dict(zip(self.stores, graph.outputs[len(exports) :], strict=True))
        exports = dict(zip(exports, graph.outputs, strict=False))

        placed = self._planner.place_all(graph.nodes, self.taken)
        whole, updates = None, self._updates(stores, graph)
        if is_last and self._is_first:
            outputs = (*(exports[v] for v in self._graph.outputs), *stores.values())
            whole, placed = self._compile_whole(placed, replace(graph, outputs=outputs), updates)
        steps = [whole] if whole else self._planner.steps(placed, graph.outputs, updates)
        schedule = Schedule(steps, graph.outputs)
        ends, resized = (exports, stores, end, blocked), self._planner.hints.resized
        return Stage(self._imports, self.loads, schedule, *ends, whole, resized)

    def _trace(self, start: int) -> tuple[int, bool]:
        """Add nodes for as long as shapes are known. Returns the stage's `end` and `blocked`."""
        nodes = self._graph.nodes
        for position in range(start, len(nodes)):
            node = nodes[position]
            if not self.add(node):
                return position, True
            if self.has_unknown_shape(node):
                return position + 1, False
        return len(nodes), False

    def _updates(self, stores: Mapping[Slot, Value], graph: Graph) -> dict[Value, Value]:
        """The carried inputs whose arrays can take their new values, each with that value."""
        uses = Counter(graph.outputs)
        pairs = [
            (self.loads.get(slot), after)
            for slot, after in stores.items()
            if slot in self._state.carried
        ]
        return {
            before: after
            for before, after in pairs
            if before and before.shape == after.shape and (uses[before], uses[after]) == (0, 1)
        }

    def _compile_whole(
        self, placed: list[Placed], graph: Graph, updates: Mapping[Value, Value]
    ) -> tuple[Step | None, list[Placed]]:
        """One step for all of `graph`, if one compiler takes it, and the placement after trying."""
        if self._planner.observer or self._planner.instrument or not placed:
            return None, placed
        first = placed[0]
        if any(item.kernel or item.backend is not first.backend for item in placed):
            return None, placed
        cut = Graph.cut(graph.nodes, set(graph.outputs))
        if not cut.outputs:
            return None, placed
        same_ends = (len(cut.inputs), len(cut.outputs)) == (len(graph.inputs), len(graph.outputs))
        try:
            step = compile_step(first.backend, graph if same_ends else cut, first.hints, updates)
        except Decline as decline:
            placed = [self._planner.place_again(item, decline) for item in placed]
            return self._compile_whole(placed, graph, updates)
        return step if same_ends else rearranged(step, graph), placed
