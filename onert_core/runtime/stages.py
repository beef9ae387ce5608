"""Plan a stage: the longest part of a graph whose shapes follow from those at its start.

A stage is traced, then optimised by the graph passes, then placed on backends and compiled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes import optimise
from onert_core.passes.tracing import Tracer
from onert_core.runtime.planner import Planner
from onert_core.runtime.state import Slot, State, number_of, require_dtype
from onert_core.runtime.steps import Placed, Schedule, Step, compile_step, rearranged
from onert_core.spec.nodes import within_limits
from onert_core.util.errors import Decline

_TRACED_STATE_OPS = ("VAR_HANDLE", "HASHTABLE", "READ_VARIABLE", "ASSIGN_VARIABLE")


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


def last_uses(graph: Graph) -> dict[Value, int]:
    """The position of the last node that reads each value. Outputs are read after all nodes."""
    uses = {value: position for position, node in enumerate(graph.nodes) for value in node.inputs}
    ends = (*graph.outputs, *(final for _, final in graph.state))
    return uses | dict.fromkeys(ends, len(graph.nodes))


class StageBuilder(Tracer):
    """A tracer that also follows variables, and keeps the composites that a backend takes."""

    def __init__(
        self,
        planner: Planner,
        state: State,
        graph: Graph,
        shapes: Mapping[Value, Shape],
        previous: Stage | None,
    ) -> None:
        super().__init__(planner.evaluate, planner.max_loop_turns)
        self._planner, self._state, self._graph = planner, state, graph
        self._is_first = previous is None
        self._imports = {
            v: within_limits(replace(v, shape=shape, shape_signature=None))
            for v, shape in shapes.items()
        }
        self._loads: dict[Slot, Value] = {}
        self._stores: dict[Slot, Value] = {}
        self._composites: dict[Node, Placed] = {}
        if previous:
            self.bound |= {k: v for k, v in previous.exports.items() if v.data is not None}
        self.bound |= self._imports
        if self._is_first:
            self.bound |= {v: self._load(v, v, state.arrays[v]) for v, _ in graph.state}

    def build(self, start: int, last_use: Mapping[Value, int]) -> Stage:
        end, blocked = self._trace(start)
        is_last = end == len(self._graph.nodes)
        if is_last:
            self._stores |= {slot: self.lookup(final) for slot, final in self._graph.state}
            exports = {v: self.lookup(v) for v in self._graph.outputs}
        else:
            exports = {k: v for k, v in self.bound.items() if last_use.get(k, -1) >= end}

        inputs = (*self._imports.values(), *self._loads.values())
        traced = Graph(tuple(self.nodes), inputs, (*exports.values(), *self._stores.values()))
        graph = optimise(traced)
        if graph is not traced:
            self._planner.placer.note_removed(traced.nodes, graph.nodes)
        stores = dict(zip(self._stores, graph.outputs[len(exports) :], strict=True))
        exports = dict(zip(exports, graph.outputs, strict=False))

        placed = [self._composites.get(node) or self._planner.place(node) for node in graph.nodes]
        whole = None
        if is_last and self._is_first:
            outputs = (*(exports[v] for v in self._graph.outputs), *stores.values())
            whole, placed = self._compile_whole(placed, replace(graph, outputs=outputs))
        steps = [whole] if whole else self._planner.steps(placed, graph.outputs)
        schedule = Schedule(steps, graph.outputs)
        return Stage(self._imports, self._loads, schedule, exports, stores, end, blocked, whole)

    def add_core_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        if node.op in _TRACED_STATE_OPS:
            return self._add_state_op(node, inputs)
        if node.is_composite and (placed := self._planner.offer_composite(node, inputs)):
            self._composites[placed.node] = placed
            self.nodes.append(placed.node)
            self.bound.update(zip(node.outputs, placed.node.outputs, strict=True))
            return True
        if self._planner.observer:  # it must see each op of a body under that body's own values
            return False
        loads, stores = dict(self._loads), dict(self._stores)
        if super().add_core_op(node, inputs):
            return True
        self._loads, self._stores = loads, stores
        return False

    def _trace(self, start: int) -> tuple[int, bool]:
        """Add nodes for as long as shapes are known. Returns the stage's `end` and `blocked`."""
        nodes = self._graph.nodes
        for position in range(start, len(nodes)):
            node = nodes[position]
            if node.is_composite:  # the limit is for loops; a model may be made of composites alone
                self.allow_body(node.bodies[0])
            if not self.add(node):
                return position, True
            if self.has_unknown_shape(node):
                return position + 1, False
        return len(nodes), False

    def _add_state_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        """Turn a variable's reads and writes into the stage's loads and stores."""
        if node.op in ("VAR_HANDLE", "HASHTABLE"):
            self.bound[node.outputs[0]] = node.outputs[0].holding(self._state.handle(node))
            return True
        if inputs[0].data is None:
            return False
        number = number_of(inputs[0].data)
        if node.op == "ASSIGN_VARIABLE":
            self._stores[number] = inputs[1]
            return True
        (result,) = node.outputs
        value = self._stores.get(number) or self._loads.get(number)
        value = value or self._load(number, result, self._state.read(number, result))
        if require_dtype(value, result).encoding != result.encoding:
            return False
        self.bound[result] = value
        return True

    def _load(self, slot: Slot, like: Value, stored: Array) -> Value:
        self._loads[slot] = replace(like, shape=stored.shape, shape_signature=None)
        return self._loads[slot]

    def _compile_whole(
        self, placed: list[Placed], graph: Graph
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
            step = compile_step(first.backend, graph if same_ends else cut, first.hints)
        except Decline as decline:
            placed = [self._planner.place_again(item, decline) for item in placed]
            return self._compile_whole(placed, graph)
        return step if same_ends else rearranged(step, graph), placed
