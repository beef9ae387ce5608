"""Inline bodies, fold constants and work out shapes.

These three share one walk over the graph, because each needs the others: a shape may be a folded
constant, a constant may be a shape, and a loop is inlined only if its condition folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from onert_core.dtypes import STRING, Array
from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.passes.inlining import CannotInline, find_inlining, require_same_encoding
from onert_core.passes.origins import with_body
from onert_core.spec.nodes import specialise
from onert_core.spec.op import NeedsData
from onert_core.util.errors import InputError, ModelError, located

Evaluate: TypeAlias = Callable[[Node, Sequence[Any]], Sequence[Array]]
"""Computes a node's results from an array for each of its inputs."""

Folded: TypeAlias = dict[Node, tuple[Sequence[Any], Sequence[Value]]]
"""The latest inputs and results of each node that was folded."""

# The limits for one walk. A node takes some tenths of a millisecond, and more would not pay off.
_MOST_INLINED_NODES, _MOST_INLINED_TURNS = 16384, 1024


@dataclass
class Budget:
    """How many more nodes and loop turns may be inlined."""

    turns: int
    nodes: int = _MOST_INLINED_NODES

    @classmethod
    def of(cls, max_loop_turns: int) -> "Budget":
        return cls(min(_MOST_INLINED_TURNS, max_loop_turns))


def inline_and_fold(
    graph: Graph,
    arguments: Sequence[Value],
    evaluate: Evaluate,
    max_loop_turns: int = _MOST_INLINED_TURNS,
) -> Graph:
    """`graph` for arguments like these, with every shape known and with no control flow.

    The result has a new input for each argument. The nodes read a constant argument directly, so
    its input is unused. Raises `CannotInline` if the graph has state, or if a shape or a branch
    depends on data.
    """
    inputs = tuple(replace(value, data=None) for value in arguments)
    bound = [new if old.data is None else old for old, new in zip(arguments, inputs, strict=True)]
    tracer = Tracer(evaluate, Budget.of(max_loop_turns))
    outputs = tracer.inline_body(graph, bound)
    return Graph(tuple(tracer.nodes), inputs, tuple(outputs), graph.name)


class Tracer:
    """Does `inline_and_fold` node by node, so that a caller can stop where data are needed."""

    def __init__(self, evaluate: Evaluate, budget: Budget) -> None:
        self.nodes: list[Node] = []
        """The nodes that remain to be run, with known shapes."""
        self.bound: dict[Value, Value] = {}
        """What each value of the source graph has become."""
        self.folded: Folded = {}
        """Walks over one graph may share this, so that they also share the constants."""
        self._evaluate, self._budget = evaluate, budget
        self._depth = 0

    def add(self, node: Node) -> bool:
        """Add a node. Returns False, and adds nothing, if it must wait for data at run time."""
        inputs = [value and self.lookup(value) for value in node.inputs]
        with located(node):
            try:
                if node.options.needs_body:
                    node = with_body(node, inputs)
                if node.options.run_by_core:
                    node.options.infer(*inputs)
                    node.options.validate(node)
                    # The limit is for loops. A model may be made of composites alone.
                    if node.is_composite and not self._depth:
                        self._budget.nodes += len(node.bodies[0].nodes) + 1
                    return self.add_core_op(node, inputs)
                specialised = specialise(node, inputs)
            except NeedsData:
                return False
        outputs: Sequence[Value] = specialised.outputs
        if _is_constant(specialised):
            outputs = self._fold(node, specialised)
        else:
            self.nodes.append(specialised)
        self.bound.update(zip(node.outputs, outputs, strict=True))
        return True

    def _fold(self, node: Node, specialised: Node) -> Sequence[Value]:
        inputs, outputs = self.folded.get(node, (None, ()))
        if inputs != specialised.inputs:
            results = self._evaluate(specialised, [*map(_contents, specialised.inputs)])
            pairs = zip(specialised.outputs, results, strict=True)
            outputs = [value.holding(array.copy()) for value, array in pairs]
            if not self._depth:  # a body may be made anew for each walk
                self.folded[node] = specialised.inputs, outputs
        return outputs

    def add_core_op(self, node: Node, inputs: Sequence[Any]) -> bool:
        """Add the nodes that a control-flow op will run, if they are known now."""
        inline = find_inlining(node)
        if inline is None:
            return False
        count = len(self.nodes)
        try:
            results = inline(self, node, *inputs)
            require_same_encoding(results, node.outputs)
        except (CannotInline, ModelError, InputError):  # a real error is raised again at run time
            del self.nodes[count:]
            return False
        self.bound.update(zip(node.outputs, results, strict=True))
        return True

    def lookup(self, value: Value) -> Value:
        return self.bound.get(value, value)

    def has_unknown_shape(self, node: Node) -> bool:
        """Whether only running this added node can tell the shape of one of its results."""
        return any(UNKNOWN in self.bound[value].shape for value in node.outputs)

    def inline_body(self, body: Graph, arguments: Sequence[Value]) -> Sequence[Value]:
        require_same_encoding(arguments, body.inputs)
        self._budget.nodes -= len(body.nodes) + 1
        if self._budget.nodes < 0:
            raise CannotInline
        outer, self.bound = self.bound, dict(zip(body.inputs, arguments, strict=True))
        self._depth += 1
        try:
            self.load_state(body)
            for node in body.nodes:
                if not self.add(node) or self.has_unknown_shape(node):
                    raise CannotInline
            self.store_state(body)
            return [self.lookup(value) for value in body.outputs]
        finally:
            self.bound = outer
            self._depth -= 1

    def load_state(self, body: Graph) -> None:
        """Bind a body's variable tensors before its nodes. This tracer follows no state."""
        if body.state:
            raise CannotInline

    def store_state(self, body: Graph) -> None:
        """Keep the values that a body's variable tensors have after its nodes."""

    def count_turn(self) -> None:
        self._budget.turns -= 1
        if self._budget.turns < 0:
            raise CannotInline


def _is_constant(node: Node) -> bool:
    if node.options.random:
        return False
    return not node.options.reads_data or all(not v or v.is_constant for v in node.inputs)


def _contents(value: Value | None) -> Array | None:
    """A constant's data, or zeros for an op that reads only the shape."""
    if value is None:
        return None
    if value.data is not None:
        return value.data
    if value.dtype == STRING:
        return np.full(value.shape, b"", STRING)
    return np.zeros(value.shape, value.dtype)
