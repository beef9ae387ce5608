"""Plan a stage: the longest stretch of a graph whose shapes follow from those at its start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from onert_core.dtypes import STRING, Array, Shape
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.plugin.backend import Hints
from onert_core.runtime.inlining import INLINED_OPS, Opaque, require_alike
from onert_core.runtime.placement import Placer
from onert_core.runtime.state import Slot, State, number_of, require_dtype
from onert_core.runtime.steps import Placed, Schedule, Step, compile_step, make_steps, rearranged
from onert_core.spec.nodes import specialise, within_limits
from onert_core.spec.op import NeedsData
from onert_core.util.errors import InputError, ModelError, located

Observer: TypeAlias = Callable[[Node, str, Sequence[Any], Sequence[Array]], Sequence[Array]]
"""Is shown a node, its backend's name, its inputs and its results; returns the results to use."""

# For one stage. Planning takes some tenths of a millisecond a node, and is wasted beyond these.
_MOST_INLINED_NODES, _MOST_INLINED_TURNS = 16384, 1024


@dataclass(frozen=True, eq=False)
class Stage:
    """The mappings lead from the graph's own values, or state slots, to specialised values."""

    imports: Mapping[Value, Value]
    loads: Mapping[Slot, Value]
    schedule: Schedule
    exports: Mapping[Value, Value]
    stores: Mapping[Slot, Value]
    end: int
    """The position of the first node that is not in it."""
    blocked: bool
    """Whether that node must be run alone: by the core, or once its operands' data are known."""
    whole: Step | None
    """The one compiled step, from imports and loads to outputs and stores, if that is all."""


@dataclass(frozen=True)
class Planner:
    placer: Placer
    hints: Hints
    state: State
    observer: Observer | None
    instrument: Callable[[Step], Step] | None
    max_loop_turns: int

    def steps(self, placed: Sequence[Placed], wanted: Sequence[Value]) -> list[Step]:
        steps = make_steps(placed, wanted, fuse=self.observer is None)
        if self.instrument:
            steps = list(map(self.instrument, steps))
        return [_observed(step, self.observer) for step in steps] if self.observer else steps

    def alone(self, node: Node, constant: bool = False) -> Callable[..., list[Array]]:
        """One specialised node, which may never run again, as a function of all its inputs."""
        placed = self.placer.place(node, replace(self.hints, eager=True), constant)
        schedule = Schedule(self.steps([placed], node.outputs), node.outputs)

        def run(*operands: Any) -> list[Array]:
            arrays = dict(zip(node.inputs, operands, strict=True))
            schedule.run(arrays)
            return [arrays[value] for value in node.outputs]

        return run


def last_uses(graph: Graph) -> dict[Value, int]:
    uses = {value: position for position, node in enumerate(graph.nodes) for value in node.inputs}
    ends = (*graph.outputs, *(final for _, final in graph.state))
    return uses | dict.fromkeys(ends, len(graph.nodes))


class StageBuilder:
    def __init__(
        self,
        planner: Planner,
        graph: Graph,
        shapes: Mapping[Value, Shape],
        previous: Stage | None,
    ) -> None:
        self._planner = planner
        self._state = planner.state
        self._graph = graph
        self._is_first = previous is None
        self._imports = {
            v: within_limits(replace(v, shape=shape, shape_signature=None))
            for v, shape in shapes.items()
        }
        folded = (
            {k: v for k, v in previous.exports.items() if v.data is not None} if previous else {}
        )
        self._bound: dict[Value, Value] = folded | self._imports
        self._loads: dict[Slot, Value] = {}
        self._stores: dict[Slot, Value] = {}
        self._placed: list[Placed] = []
        self._nodes_left = _MOST_INLINED_NODES
        self._turns_left = min(_MOST_INLINED_TURNS, planner.max_loop_turns)
        if self._is_first:
            self._bound |= {v: self._load(v, v, self._state.arrays[v]) for v, _ in graph.state}

    def build(self, start: int, last_use: Mapping[Value, int]) -> Stage:
        nodes, end, blocked = self._graph.nodes, start, False
        while end < len(nodes):
            node = nodes[end]
            if not self._add(node):
                blocked = True
                break
            end += 1
            if self._has_unknown_shape(node):
                break
        exports = {k: v for k, v in self._bound.items() if last_use.get(k, -1) >= end}
        whole = None
        if end == len(nodes):
            self._stores |= {slot: self._lookup(final) for slot, final in self._graph.state}
            exports = {v: self._lookup(v) for v in self._graph.outputs}
            whole = self._compile_whole() if self._is_first else None
        kept = [*exports.values(), *self._stores.values()]
        steps = [whole] if whole else self._planner.steps(self._placed, kept)
        schedule = Schedule(steps, kept)
        return Stage(
            self._imports, self._loads, schedule, exports, self._stores, end, blocked, whole
        )

    def trace(self, graph: Graph, arguments: Sequence[Value]) -> Sequence[Value]:
        require_alike(arguments, graph.inputs)
        self._nodes_left -= len(graph.nodes) + 1
        if graph.state or self._nodes_left < 0:
            raise Opaque
        outer, self._bound = self._bound, dict(zip(graph.inputs, arguments, strict=True))
        try:
            for node in graph.nodes:
                if not self._add(node) or self._has_unknown_shape(node):
                    raise Opaque
            return [self._lookup(value) for value in graph.outputs]
        finally:
            self._bound = outer

    def count_turn(self) -> None:
        self._turns_left -= 1
        if self._turns_left < 0:
            raise Opaque

    def _has_unknown_shape(self, node: Node) -> bool:
        return any(UNKNOWN in self._bound[value].shape for value in node.outputs)

    def _add(self, node: Node) -> bool:
        """Take a node into the stage, unless it must be run alone."""
        inputs = [value and self._lookup(value) for value in node.inputs]
        with located(node):
            if node.options.run_by_core:
                node.options.infer(*inputs)
                node.options.validate(node)
                return (self._inline if node.op in INLINED_OPS else self._trace_state)(node, inputs)
            try:
                specialised = specialise(node, inputs)
            except NeedsData:
                return False
        outputs: Sequence[Value] = specialised.outputs
        is_constant = not node.options.reads_data or all(
            not v or v.data is not None for v in inputs
        )
        if is_constant and not node.options.random:
            results = self._planner.alone(specialised, constant=True)(*map(_contents, inputs))
            outputs = [v.holding(array.copy()) for v, array in zip(outputs, results, strict=True)]
        else:
            self._placed.append(self._planner.placer.place(specialised, self._planner.hints))
        self._bound.update(zip(node.outputs, outputs, strict=True))
        return True

    def _inline(self, node: Node, inputs: Sequence[Any]) -> bool:
        """Take in the nodes that control flow will run, if that is known now."""
        if self._planner.observer:
            return False
        count, loads, stores = len(self._placed), dict(self._loads), dict(self._stores)
        try:
            results = INLINED_OPS[node.op](self, node, *inputs)
            require_alike(results, node.outputs)
        except (Opaque, ModelError, InputError):  # running it will raise the error in its place
            del self._placed[count:]
            self._loads, self._stores = loads, stores
            return False
        self._bound.update(zip(node.outputs, results, strict=True))
        return True

    def _trace_state(self, node: Node, inputs: Sequence[Any]) -> bool:
        """Turn a variable's reads and writes into the stage's loads and stores."""
        if node.op in ("VAR_HANDLE", "HASHTABLE"):
            self._bound[node.outputs[0]] = node.outputs[0].holding(self._state.handle(node))
            return True
        if node.op not in ("READ_VARIABLE", "ASSIGN_VARIABLE") or inputs[0].data is None:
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
        self._bound[result] = value
        return True

    def _load(self, slot: Slot, like: Value, stored: Array) -> Value:
        self._loads[slot] = replace(like, shape=stored.shape, shape_signature=None)
        return self._loads[slot]

    def _lookup(self, value: Value) -> Value:
        return self._bound.get(value, value)

    def _compile_whole(self) -> Step | None:
        placed = self._placed
        if self._planner.observer or self._planner.instrument or not placed:
            return None
        first = placed[0]
        if any(item.kernel or item.backend is not first.backend for item in placed):
            return None
        inputs = (*self._imports.values(), *self._loads.values())
        outputs = (*map(self._lookup, self._graph.outputs), *self._stores.values())
        cut = Graph.cut([item.node for item in placed], set(outputs))
        if not cut.outputs:
            return None
        wanted = Graph(cut.nodes, inputs, outputs)
        if len(cut.inputs) == len(inputs) and len(cut.outputs) == len(outputs):
            return compile_step(first.backend, wanted, first.hints)
        return rearranged(compile_step(first.backend, cut, first.hints), wanted)


def _contents(value: Value | None) -> Array | None:
    """A constant's data, or filler for an op that reads only the shape."""
    if value is None or value.data is not None:
        return None if value is None else value.data
    return (
        np.full(value.shape, b"", STRING)
        if value.dtype == STRING
        else np.zeros(value.shape, value.dtype)
    )


def _observed(step: Step, observer: Observer) -> Step:
    (node,) = step.graph.nodes

    def run(*arrays: Array) -> Sequence[Array]:
        given = dict(zip(step.graph.inputs, arrays, strict=True))
        operands = [value and given.get(value, value.data) for value in node.inputs]
        try:
            results = step.run(*arrays)
        except (Exception, SystemExit) as error:
            raise step.blame(error)  # noqa: B904  (blame sets the cause)
        return observer(node, step.backend.name, operands, results)

    return replace(step, run=run, blames_itself=True)
