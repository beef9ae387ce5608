"""Run a graph stage by stage, planning each for the shapes that reach it."""

import copy
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from onert_core.config.select import Selector
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.passes import mark_origins
from onert_core.passes.origins import with_body
from onert_core.plugin.backend import Hints
from onert_core.runtime.control import run_core_op, too_many_turns
from onert_core.runtime.placement import Placement, Placer
from onert_core.runtime.planner import Observer, Planner
from onert_core.runtime.stages import Stage, StageBuilder, last_uses
from onert_core.runtime.state import State
from onert_core.runtime.steps import Step
from onert_core.spec.nodes import specialise
from onert_core.spec.op import NeedsData
from onert_core.util import limits
from onert_core.util.collector import collector_paused
from onert_core.util.errors import ModelError, located
from onert_core.util.recent import Recent, contents_key

_FEWEST_STAGES, _MOST_STAGES, _BYTES_FOR_STAGES = 8, 512, 256 << 20
"""For each place where a stage starts, as many are kept as fit in these bytes."""
_PLANS_PER_DATA_DEPENDENT_NODE = 256


class Executor:
    """Runs one graph. Only one thread may use it at a time.

    With an `observer`, every node runs alone and is shown to it. `instrument` wraps each step.
    `on_stage` is shown each stage's graph. With it, composites are inlined for an observer too.
    """

    def __init__(
        self,
        graph: Graph,
        selector: Selector,
        hints: Hints,
        observer: Observer | None = None,
        state: State | None = None,
        max_loop_turns: int = limits.MAX_LOOP_TURNS,
        instrument: Callable[[Step], Step] | None = None,
        on_stage: Callable[[Graph], None] | None = None,
    ) -> None:
        self.state = state or State()
        placer = Placer(selector)
        hints = replace(hints, max_loop_turns=max_loop_turns)
        self._planner = Planner(placer, hints, observer, instrument, on_stage)
        self._max_turns, self._turns = max_loop_turns, 0
        self._outer: Executor | None = None
        self._take(mark_origins(graph), is_main=True)
        self.initialise()

    def _take(self, graph: Graph, is_main: bool) -> None:
        """Start on a graph, with no plans."""
        self.graph, self._main = graph, graph if is_main else None
        self._last_uses = {part: last_uses(part) for part in graph.with_bodies()}
        self._stages = defaultdict[object, Recent[Stage]](lambda: Recent(_MOST_STAGES))
        self._alone = defaultdict[Node, Recent[Any]](lambda: Recent(_PLANS_PER_DATA_DEPENDENT_NODE))
        self._needs_data = defaultdict[Node, list[int]](list)
        # These run first, so that the variables' shapes are known and the rest can be one stage.
        self._prologue = list(takewhile(lambda node: node.op == "CALL_ONCE", graph.nodes))

    @property
    def placements(self) -> list[Placement]:
        """Raises `Unsupported` if no backend claims one of the nodes."""
        return self._planner.placer.placements(self.graph)

    def initialise(self) -> None:
        """Create the state that does not exist yet."""
        self.state.declare(self.graph)
        self._turns = 0
        for node in self._prologue:
            self._run_by_core(node, ())

    def reset(self) -> None:
        self.state.clear()
        self.initialise()

    def run(self, arrays: Sequence[Array]) -> Sequence[Array]:
        """Takes canonical arrays. The results may be views of them, of constants or of state."""
        self._turns = 0
        return self.call(self.graph, arrays)

    def call(self, graph: Graph, arrays: Sequence[Array]) -> Sequence[Array]:
        live = dict(zip(graph.inputs, arrays, strict=True))
        position, stage = self._start(graph), None
        while True:
            stage = self._stage(graph, position, {k: a.shape for k, a in live.items()}, stage)
            live, position = self._run_stage(stage, live), stage.end
            if position == len(graph.nodes):
                return [_fetch(value, stage, live) for value in graph.outputs]
            if stage.blocked:
                node, position = graph.nodes[position], position + 1
                operands = [value and _fetch(value, stage, live) for value in node.inputs]
                if node.options.run_by_core and not node.options.needs_body:
                    results = self._run_by_core(node, operands)
                else:
                    results = self._plan_alone(node, graph, stage, operands)(*operands)
                live.update(zip(node.outputs, results, strict=True))

    def count_turn(self) -> None:
        self._turns += 1
        if self._outer:
            self._outer.count_turn()
        elif self._turns > self._max_turns:
            raise too_many_turns(self._max_turns)

    def plan_ahead(self) -> Stage | None:
        """Plan what the declared shapes allow, before any run. Returns the first stage."""
        first = None
        # A resizable axis is declared with a dummy extent, which the ops may reject.
        resizable = any(value.shape_signature for value in self.graph.inputs)
        with suppress(ModelError) if resizable else nullcontext():
            shapes = {value: value.shape for value in self.graph.inputs}
            first = self._stage(self.graph, self._start(self.graph), shapes, None)
        covers_all = first and first.end == len(self.graph.nodes)  # with all bodies inlined
        for graph in self.graph.with_bodies():
            for node in graph.nodes:
                if node.options.run_by_core:
                    with located(node):
                        node.options.validate(node)
        if not covers_all:
            for graph in self._planner.placer.graphs_to_run(self.graph, in_regions=False):
                # A composite's body is planned as a part of the stage that inlines it.
                is_alone = self._planner.observer or not any(node.origin for node in graph.nodes)
                if is_alone and graph in self._last_uses:
                    with suppress(ModelError):
                        self._plan_static_stages(graph)
        return first

    def result_shapes(self, shapes: Sequence[Shape]) -> dict[Value, Shape]:
        graph = self.graph
        given = dict(zip(graph.inputs, shapes, strict=True))
        declared = all(value.shape == shape for value, shape in given.items())
        # For the declared shapes, `plan_ahead` has already raised any error that matters.
        with suppress(ModelError) if declared else nullcontext():
            exports = self._stage(graph, self._start(graph), given, None).exports
            shapes_found = {v: exports[v].shape for v in graph.outputs if v in exports}
            return {value: shape for value, shape in shapes_found.items() if UNKNOWN not in shape}
        return {}

    def _plan_static_stages(self, graph: Graph) -> None:
        shapes = {value: value.shape for value in graph.inputs}
        position, stage = self._start(graph), None
        while not any(value.shape_signature for value in shapes):
            stage = self._stage(graph, position, shapes, stage)
            if not stage.blocked or not graph.nodes[stage.end].options.run_by_core:
                return
            shapes = {k: v.shape for k, v in stage.exports.items() if v.data is None}
            shapes |= {value: value.shape for value in graph.nodes[stage.end].outputs}
            position = stage.end + 1

    def _start(self, graph: Graph) -> int:
        return len(self._prologue) if graph is self.graph else 0

    def _stage(
        self, graph: Graph, start: int, shapes: Mapping[Value, Shape], previous: Stage | None
    ) -> Stage:
        stages = self._stages[graph, start]
        held = [(slot, array.shape, array.dtype) for slot, array in self.state.arrays.items()]
        key = (previous, *shapes.values(), *held)
        if stage := stages.get(key):
            return stage
        is_main = graph is self._main
        builder = StageBuilder(self._planner, self.state, graph, shapes, previous, is_main)
        with collector_paused():
            stage = builder.build(start, self._last_uses[graph])
        stages.limit(max(_BYTES_FOR_STAGES // max(stage.footprint, 1), _FEWEST_STAGES))
        return stages.remember(key, stage)

    def _run_stage(self, stage: Stage, live: Mapping[Value, Array]) -> dict[Value, Array]:
        held = self.state.arrays
        arrays = {value: live[declared] for declared, value in stage.imports.items()}
        for slot, value in stage.loads.items():
            arrays[value] = held[slot]
        stage.schedule.run(arrays)
        for slot, value in stage.stores.items():
            if value.data is not None:
                held[slot] = value.data.copy() if slot in self.state.carried else value.data
            elif arrays[value] is not held.get(slot):  # otherwise it was updated in place
                held[slot] = arrays[value].copy()
        return {declared: arrays[v] for declared, v in stage.exports.items() if v.data is None}

    def _run_by_core(self, node: Node, operands: Sequence[Any]) -> Sequence[Array]:
        with located(node):
            node.options.validate(node)
            return run_core_op(self, node, operands)

    def _plan_alone(
        self, node: Node, graph: Graph, stage: Stage, operands: Sequence[Any]
    ) -> Callable[..., Sequence[Array]]:
        """Plan a node whose shapes depend on data. Those operands become constants."""
        plans, needed = self._alone[node], self._needs_data[node]
        while True:
            key = (stage, *(contents_key(operands[position]) for position in needed))
            if plan := plans.get(key):
                return plan
            inputs = [value and stage.exports.get(value, value) for value in node.inputs]
            for position, (value, array) in enumerate(zip(inputs, operands, strict=True)):
                if value and value.data is None:
                    known = position in needed
                    inputs[position] = value.holding(array.copy()) if known else replace(value)
            try:
                with located(node):
                    specialised = (with_body if node.is_composite else specialise)(node, inputs)
                if node.is_composite:
                    return plans.remember(key, self._as_function(specialised, inputs, graph))
                return plans.remember(key, self._planner.alone(specialised))
            except NeedsData as missing:
                needed.append(inputs.index(missing.value))

    def _as_function(
        self, node: Node, inputs: Sequence[Value], graph: Graph
    ) -> Callable[..., Sequence[Array]]:
        """Run a composite of `graph` on an executor of its own, whose plans are dropped with it."""
        fed = [position for position, value in enumerate(inputs) if value.data is None]
        nodes = (replace(node, inputs=tuple(inputs)),)
        alone = Graph(nodes, tuple(inputs[position] for position in fed), node.outputs)
        inner = copy.copy(self)
        inner._outer = weakref.proxy(self)
        inner._take(alone, is_main=graph is self._main)
        return lambda *operands: inner.call(alone, [operands[position] for position in fed])


def _fetch(value: Value, stage: Stage, live: Mapping[Value, Array]) -> Any:
    return live[value] if value in live else stage.exports.get(value, value).data
