"""Prepare a loop or a branch that depends on data, so that a compiler can take it with its bodies.

Such a node is a *region*. All shapes in its bodies are known, and constants are folded into them.
The variables that its bodies use are further operands and results, after the node's own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from onert_core.ir.graph import Graph, Node, Value
from onert_core.passes import optimise
from onert_core.passes.inlining import CannotInline, require_same_encoding
from onert_core.runtime.state import Slot
from onert_core.runtime.variables import VariableTracer

REGION_OPS = ("WHILE", "IF", "STABLEHLO_CASE")

NewTracer: TypeAlias = Callable[[], VariableTracer]


class Region(NamedTuple):
    node: Node
    results: Sequence[Value]
    """What each result of the original node has become."""
    stores: dict[Slot, Value]
    """The new values of the variables that it may change."""


def make_region(
    node: Node, inputs: Sequence[Value], outer: VariableTracer, new_tracer: NewTracer
) -> Region:
    """Raises `CannotInline` if a shape depends on data, on the turn or on the branch."""
    region = (_loop if node.op == "WHILE" else _branch)(node, inputs, outer, new_tracer)
    require_same_encoding(region.results, node.outputs)
    return region


class _TracedBody:
    """A body, traced for arguments like these. It has an input for each position in `fed`."""

    def __init__(
        self, tracer: VariableTracer, body: Graph, arguments: Sequence[Value], fed: Sequence[int]
    ) -> None:
        self.tracer, self._name = tracer, body.name
        own = {n: _like(arguments[n]) for n in fed}
        self._inputs = list(own.values())
        self.results = tracer.inline_body(body, [own.get(n, v) for n, v in enumerate(arguments)])

    def graph(
        self, variables: dict[Slot, Value], results: Sequence[Value], stored: Iterable[Slot]
    ) -> Graph:
        """It also takes all `variables`, and also gives those that are `stored`."""
        before = {slot: self.tracer.loads.get(slot) or _like(v) for slot, v in variables.items()}
        after = [self.tracer.stores.get(slot, before[slot]) for slot in stored]
        inputs = (*self._inputs, *before.values())
        return optimise(Graph(tuple(self.tracer.nodes), inputs, (*results, *after), self._name))


def _loop(
    node: Node, inputs: Sequence[Value], outer: VariableTracer, new_tracer: NewTracer
) -> Region:
    ends = zip(node.bodies[1].inputs, node.bodies[1].outputs, strict=True)
    changed = [n for n, (before, after) in enumerate(ends) if before is not after]
    fed = [n for n, value in enumerate(inputs) if n in changed or value.data is None]
    condition, body = (_TracedBody(new_tracer(), part, inputs, fed) for part in node.bodies)
    if condition.tracer.stores or condition.results[0].size != 1:
        raise CannotInline
    variables = _variables(outer, [condition, body])
    bodies = (
        condition.graph(variables, condition.results, ()),
        body.graph(variables, [body.results[n] for n in fed], variables),
    )
    operands = (*(inputs[n] for n in fed), *variables.values())
    _require_same_types(operands, bodies[1].outputs)
    outputs = tuple(map(_like, operands))
    finals = {n: value for n, value in zip(fed, outputs, strict=False) if n in changed}
    new_values = zip(variables, outputs[len(fed) :], strict=True)
    return Region(
        replace(node, inputs=operands, outputs=outputs, bodies=bodies),
        [finals.get(n, value) for n, value in enumerate(inputs)],
        {slot: value for slot, value in new_values if slot in body.tracer.stores},
    )


def _branch(
    node: Node, inputs: Sequence[Value], outer: VariableTracer, new_tracer: NewTracer
) -> Region:
    selector, *arguments = inputs
    fed = [n for n, value in enumerate(arguments) if value.data is None]
    branches = [_TracedBody(new_tracer(), part, arguments, fed) for part in node.bodies]
    variables = _variables(outer, branches)
    stored = [slot for slot in variables if any(slot in b.tracer.stores for b in branches)]
    bodies = tuple(branch.graph(variables, branch.results, stored) for branch in branches)
    for other in bodies[1:]:
        _require_same_types(bodies[0].outputs, other.outputs)
    operands = (selector, *(arguments[n] for n in fed), *variables.values())
    outputs, count = tuple(map(_like, bodies[0].outputs)), len(node.outputs)
    return Region(
        replace(node, inputs=operands, outputs=outputs, bodies=bodies),
        outputs[:count],
        dict(zip(stored, outputs[count:], strict=True)),
    )


def _variables(outer: VariableTracer, bodies: Sequence[_TracedBody]) -> dict[Slot, Value]:
    """The variables that the bodies read or write, with their values before the node."""
    used = [item for body in bodies for item in (body.tracer.stores | body.tracer.loads).items()]
    return {slot: outer.current(slot, like) for slot, like in used}


def _like(value: Value) -> Value:
    return replace(value, data=None, shape_signature=None)


def _require_same_types(ours: Sequence[Value], theirs: Sequence[Value]) -> None:
    require_same_encoding(ours, theirs)
    if any(a.shape != b.shape for a, b in zip(ours, theirs, strict=True)):
        raise CannotInline
