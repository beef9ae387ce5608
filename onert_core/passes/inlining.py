"""Which nodes a control-flow op runs, wherever constants decide that.

A call, a composite, a branch on a constant and a loop with a constant number of turns then become
plain nodes, which a compiler can take as one run. That is how a Keras RNN becomes one native call.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from onert_core.ir.graph import Graph, Node, Value


class CannotInline(Exception):
    """Only running the node can tell what it does, or inlining it would take too long."""


class Inliner(Protocol):
    def inline_body(self, body: Graph, arguments: Sequence[Value]) -> Sequence[Value]:
        """Add a body's nodes, and return its results. Raises `CannotInline`."""

    def count_turn(self) -> None:
        """Count one turn of a loop. Raises `CannotInline` past the limit."""


InlineOp: TypeAlias = Callable[..., Sequence[Value]]


def find_inlining(node: Node) -> InlineOp | None:
    """The function that inlines this node, given an `Inliner`, the node and its inputs."""
    return _call if node.is_composite else _BY_OP.get(node.op)


def require_same_encoding(ours: Sequence[Value], theirs: Sequence[Value]) -> None:
    """A body may read the same codes with other scales. Then it cannot use its caller's values."""
    if any(a.encoding != b.encoding for a, b in zip(ours, theirs, strict=True)):
        raise CannotInline


def _number(value: Value) -> Any:
    if value.data is None or value.size != 1:
        raise CannotInline
    return value.data.item()


def _if(inliner: Inliner, node: Node, condition: Value, *arguments: Value) -> Sequence[Value]:
    return inliner.inline_body(node.bodies[0 if _number(condition) else 1], arguments)


def _while(inliner: Inliner, node: Node, *initial: Value) -> Sequence[Value]:
    condition, body = node.bodies
    values: Sequence[Value] = initial
    while _number(inliner.inline_body(condition, values)[0]):
        inliner.count_turn()
        values = inliner.inline_body(body, values)
    return values


def _call(inliner: Inliner, node: Node, *arguments: Value) -> Sequence[Value]:
    return inliner.inline_body(node.bodies[0], arguments)


_BY_OP: Mapping[str, InlineOp] = {"IF": _if, "WHILE": _while, "CALL": _call}
