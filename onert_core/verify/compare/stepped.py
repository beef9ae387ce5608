"""Run a model one op at a time, so that any tensor can be read or replaced."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from onert_core import config
from onert_core.accuracy import is_exact
from onert_core.config.select import Selector
from onert_core.dtypes import RESOURCE, Array, canonical, code_range, is_float
from onert_core.ir.graph import Graph, Model, Node, Value
from onert_core.judge.real import real_numbers
from onert_core.plugin.backend import Hints
from onert_core.runtime.executor import Executor
from onert_core.runtime.runner import entry_point
from onert_core.runtime.state import State, initial_contents
from onert_core.util.errors import located

Tensors: TypeAlias = dict[Value, Array]


def to_real(value: Value, array: Array) -> Array:
    """The numbers that `array` stands for. Float32 is enough, and a whole run is kept."""
    return real_numbers(value, array, np.float32)


def from_real(value: Value, real: Array) -> Array:
    """The nearest array that `value` can hold."""
    with np.errstate(all="ignore"):
        if value.quantization and not is_exact(value) and not is_float(value.dtype):
            scale, zero_point = value.quantization.broadcast(real.shape)
            real = np.clip(
                np.rint(np.nan_to_num(real / scale)) + zero_point, *code_range(value.kind)
            )
        return canonical(np.asarray(real, value.dtype))


class SteppedModel:
    """One signature of a model on our default backends. Its ops on constants are folded."""

    def __init__(self, model: Model, signature: str | None) -> None:
        self.source = model.source
        with located(self.source):
            self.graph, self.inputs, self.outputs = entry_point(model, signature)
        self.metadata = model.metadata_of(self.graph.inputs)
        self.nodes: list[Node] = []
        self.stateful: set[Node] = set()
        """The nodes that would give another result if they ran twice."""
        self.producers: dict[Value, Node] = {}
        self.readers: dict[Value, list[Node]] = {}
        self._state, self._turns = State(), config.resolve().max_loop_turns
        self._executors: dict[Node, Executor] = {}
        self._constants = {v: v for v in self.graph.outputs if v.data is not None}
        for node in self.graph.nodes:
            self._add(node)
        self.positions = {node: position for position, node in enumerate(self.nodes)}

    def record(self, inputs: Sequence[Array]) -> Tensors:
        """Run from fresh state, and return every tensor."""
        self._state.clear()
        tensors = {value: initial_contents(value) for value, _ in self.graph.state}
        tensors |= {v: c.data for v, c in self._constants.items() if c.data is not None}
        tensors.update(zip(self.graph.inputs, inputs, strict=True))
        for node in self.nodes:
            if node in self.stateful and node in self._executors:
                self._executors[node].initialise()
            tensors |= self.run_node(node, tensors)
        return tensors

    def run_node(self, node: Node, tensors: Mapping[Value, Array]) -> Tensors:
        with located(self.source):
            if node not in self._executors:
                graph, selector = Graph.cut([node], node.outputs), Selector()
                self._executors[node] = Executor(
                    graph, selector, Hints(eager=True), None, self._state, self._turns
                )
            executor = self._executors[node]
            results = executor.run([tensors[value] for value in variable_inputs(node)])
        return dict(zip(node.outputs, results, strict=True))

    def recompute(
        self, recorded: Tensors, changed: Tensors, wanted: Sequence[Value]
    ) -> list[Array]:
        """What `wanted` would have been in a recorded run, had some tensors been `changed`."""
        tensors = ChainMap({}, changed, recorded)
        for node in self.between(changed, wanted):
            if node not in self.stateful:
                results = self.run_node(node, tensors)
                tensors |= {value: results[value] for value in results.keys() - changed.keys()}
        return [tensors[value] for value in wanted]

    def between(self, starts: Collection[Value], ends: Sequence[Value]) -> list[Node]:
        """The nodes on the paths from `starts` to `ends`, in the order in which they run."""
        readers = [node for value in starts for node in self.readers.get(value, ())]
        first = min(map(self.positions.__getitem__, readers), default=len(self.nodes))
        ancestors, pending = set(), list(ends)
        while pending:
            value = pending.pop()
            node = None if value in starts else self.producers.get(value)
            if node and node not in ancestors and self.positions[node] >= first:
                ancestors.add(node)
                pending += variable_inputs(node)
        reached, found = set(starts), []
        for node in sorted(ancestors, key=self.positions.__getitem__):
            if not reached.isdisjoint(node.inputs):
                reached.update(node.outputs)
                found.append(node)
        return found

    def _add(self, node: Node) -> None:
        node = replace(node, inputs=tuple(self._constants.get(v, v) for v in node.inputs))
        if _has_state(node):
            self.stateful.add(node)
        elif not variable_inputs(node):
            self._constants |= {v: v.holding(a) for v, a in self.run_node(node, {}).items()}
            del self._executors[node]
            return
        self.nodes.append(node)
        self.producers |= dict.fromkeys(node.outputs, node)
        for value in variable_inputs(node):
            self.readers.setdefault(value, []).append(node)


def variable_inputs(node: Node) -> list[Value]:
    return [value for value in dict.fromkeys(node.inputs) if value and value.data is None]


def _has_state(node: Node) -> bool:
    parts = list(Graph((node,), (), ()).with_bodies())
    return any(part.state for part in parts) or any(
        inner.options.random or any(v and v.dtype == RESOURCE for v in inner.inputs + inner.outputs)
        for part in parts
        for inner in part.nodes
    )
