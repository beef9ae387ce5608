"""Follow control flow while planning, wherever constants decide it.

A call, a branch on a constant and a loop with a constant number of turns then become plain nodes,
which a compiler can take as one run. That is how a Keras RNN comes to be one native call.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from onert_core.ir.graph import Graph, Node, Value


class Opaque(Exception):
    """Only running the node can tell what it does, or following it takes too long."""


class Tracer(Protocol):
    def trace(self, graph: Graph, arguments: Sequence[Value]) -> Sequence[Value]:
        """Take in a body's nodes, and give its results. Raises `Opaque`."""

    def count_turn(self) -> None:
        """Raises `Opaque`."""


def require_alike(ours: Sequence[Value], theirs: Sequence[Value]) -> None:
    """A body may read the same codes by other scales, and then needs values of its own."""
    if any(a.encoding != b.encoding for a, b in zip(ours, theirs, strict=True)):
        raise Opaque


def _number(value: Value) -> Any:
    if value.data is None or value.size != 1:
        raise Opaque
    return value.data.item()


def _if(tracer: Tracer, node: Node, condition: Value, *arguments: Value) -> Sequence[Value]:
    return tracer.trace(node.bodies[0 if _number(condition) else 1], arguments)


def _while(tracer: Tracer, node: Node, *initial: Value) -> Sequence[Value]:
    condition, body = node.bodies
    values: Sequence[Value] = initial
    while _number(tracer.trace(condition, values)[0]):
        tracer.count_turn()
        values = tracer.trace(body, values)
    return values


def _call(tracer: Tracer, node: Node, *arguments: Value) -> Sequence[Value]:
    return tracer.trace(node.bodies[0], arguments)


INLINED_OPS: Mapping[str, Callable[..., Sequence[Value]]] = {
    "IF": _if,
    "WHILE": _while,
    "CALL": _call,
    "STABLEHLO_COMPOSITE": _call,
}
