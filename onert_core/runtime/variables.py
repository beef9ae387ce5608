"""Trace a graph with its state: variables become further inputs and results of the nodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes.tracing import Budget, Evaluate, Tracer
from onert_core.runtime.state import Slot, State, number_of, require_dtype

_TRACED_STATE_OPS = ("VAR_HANDLE", "HASHTABLE", "READ_VARIABLE", "ASSIGN_VARIABLE")


class VariableTracer(Tracer):
    """With an `outer` tracer it follows a body, and takes the variables' shapes from there."""

    def __init__(
        self, evaluate: Evaluate, budget: Budget, state: State, outer: "VariableTracer | None"
    ) -> None:
        super().__init__(evaluate, budget)
        self.loads: dict[Slot, Value] = {}
        """The state that the nodes read, as it is before the first of them."""
        self.stores: dict[Slot, Value] = {}
        """The state that the nodes replace, as it is after the last of them."""
        self._state, self._outer = state, outer

    def current(self, slot: Slot, like: Value) -> Value:
        """A variable's value after the nodes so far. `like` gives its type on the first read."""
        if value := self.stores.get(slot) or self.loads.get(slot):
            return value
        if self._outer:
            value = self._outer.current(slot, like)
        else:
            value = replace(like, shape=self._state.read(slot, like).shape)
        self.loads[slot] = replace(value, data=None, shape_signature=None)
        return self.loads[slot]

    def add_core_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        if node.op in _TRACED_STATE_OPS:
            return self._add_state_op(node, inputs)
        loads, stores = dict(self.loads), dict(self.stores)
        if self.add_calling_op(node, inputs):
            return True
        self.loads, self.stores = loads, stores
        return False

    def add_calling_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        """Add any other op of the core. If it fails, its reads and writes are forgotten."""
        return super().add_core_op(node, inputs)

    def load_state(self, body: Graph) -> None:
        self.bound |= {slot: self.current(slot, slot) for slot, _ in body.state}

    def store_state(self, body: Graph) -> None:
        self.stores |= {slot: self.lookup(final) for slot, final in body.state}

    def _add_state_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        if node.op in ("VAR_HANDLE", "HASHTABLE"):
            self.bound[node.outputs[0]] = node.outputs[0].holding(self._state.handle(node))
            return True
        if inputs[0].data is None:
            return False
        number = number_of(inputs[0].data)
        if node.op == "ASSIGN_VARIABLE":
            self.stores[number] = inputs[1]
            return True
        (result,) = node.outputs
        value = self.current(number, result)
        if require_dtype(value, result).encoding != result.encoding:
            return False
        self.bound[result] = value
        return True
