"""The reducers (sum, product, minimum and so on) of scatter, segment and window ops."""

from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from onert_core.accuracy import (
    Accumulated,
    Allowed,
    Contract,
    Exact,
    Probe,
    around,
)
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape, is_float
from onert_core.ir.graph import Graph, Node, Value
from onert_core.spec.op import require
from onert_core.specs import builtin_specs
from onert_core.util.errors import Unsupported

Reducer: TypeAlias = Annotated[
    Literal["ADD", "MUL", "MINIMUM", "MAXIMUM", "ALL", "ANY"], "ReduceWindowFunction"
]

# The ops that stand for each reducer in a subgraph. We write the first one to files.
_BODY_OPS = {
    "ADD": ("STABLEHLO_ADD", "ADD"),
    "MUL": ("STABLEHLO_MULTIPLY", "MUL"),
    "MINIMUM": ("STABLEHLO_MINIMUM", "MINIMUM"),
    "MAXIMUM": ("STABLEHLO_MAXIMUM", "MAXIMUM"),
    "ALL": ("LOGICAL_AND", "STABLEHLO_AND"),
    "ANY": ("LOGICAL_OR",),
}


def with_body_and_reducer(node: Node) -> Node:
    """Derive the option `reducer` from a file's subgraph, or the subgraph from the option."""
    if node.bodies:
        return replace(node, options=node.options.replace(reducer=_recognise(node.bodies[0])))
    kind = node.inputs[0].kind
    old, new, result = (Value.of(kind, (), node.inputs[0].quantization) for _ in range(3))
    if node.options.reducer == "REPLACE":
        return replace(node, bodies=(Graph((), (old, new), (new,)),))
    step = Node(builtin_specs()[_BODY_OPS[node.options.reducer][0]](), (old, new), (result,))
    return replace(node, bodies=(Graph((step,), (old, new), (result,)),))


def _recognise(body: Graph) -> str:
    if not body.nodes and len(body.inputs) == 2 and body.outputs == body.inputs[1:]:
        return "REPLACE"
    if len(body.nodes) == 1 and len(body.inputs) == 2:
        (step,) = body.nodes
        direct = set(step.inputs) == set(body.inputs) and step.outputs == body.outputs
        plain = getattr(step.options, "fused_activation_function", "NONE") == "NONE"
        for reducer, ops in _BODY_OPS.items():
            if direct and plain and step.op in ops:
                return reducer
    found = ", ".join(step.op for step in body.nodes[:8]) or "no op"
    raise Unsupported(
        f"its body holds {found}, but must be one sum, product, minimum, maximum, "
        "AND or OR of its two inputs."
    )


def check_reducer(reducer: str, x: Value) -> None:
    require(
        x.kind == "bool" or reducer not in ("ALL", "ANY"),
        f"the reducer {reducer} needs bool operands, but x is {x!r}",
    )


def draw_reducer(draw: Draw, kind: str) -> Any:
    return draw.choice(("ANY", "ALL") if kind == "bool" else ("ADD", "MAXIMUM", "MINIMUM", "MUL"))


def draw_terms(draw: Draw, kind: str, shape: Shape, reducer: str) -> Value:
    """Draw values whose sums don't overflow, and whose products mostly don't."""
    if reducer == "MUL":
        return draw.tensor(kind, shape, within=(-2, 2))
    return draw.tensor(kind, shape, special=reducer != "ADD" or kind.startswith("float"))


def reduction_contract(reducer: str, out: Value) -> Contract:
    if not is_float(out.dtype) or reducer == "REPLACE":
        return Exact()
    if reducer in ("MINIMUM", "MAXIMUM"):
        return Exact(unspecified=lambda probe: np.isnan(probe.real()[0]))
    return SUMMED if reducer == "ADD" else PRODUCT


def on_floats(probe: Probe, change: Any, **options: Any) -> Array:
    """The op's real value when `change` is applied to each of its float inputs."""
    inputs = [change(x) if is_float(x.dtype) else x for x in probe.real_inputs]
    return probe.real(inputs, **options)[0]


SUMMED = Accumulated(terms=lambda probe: on_floats(probe, np.ones_like))
"""The contract for plain sums. It counts each result's terms by running the op on ones."""


class _ProductBound(Contract):
    """Allows factors to be multiplied in any order, with one rounding error for each."""

    def allowed(self, probe: Probe) -> list[Allowed]:
        (out,), (real,) = probe.node.outputs, probe.real()
        formats = probe.working(out.dtype), probe.accumulator(out.dtype)
        epsilon = max(held.epsilon for held in formats)
        growth = on_floats(probe, lambda x: np.full_like(x, 1 + epsilon)) - 1
        # A partial product may overflow or underflow in one order and not in another.
        most = on_floats(probe, lambda x: np.maximum(np.abs(x), 1))
        least = on_floats(probe, lambda x: np.where(x == 0, 1, np.minimum(np.abs(x), 1)))
        shortest = min(formats, key=lambda held: held.max)
        unspecified = ~(most < shortest.max) | (least < shortest.tiny)
        return [around(probe.node, out, real, np.abs(real) * growth, unspecified)]


PRODUCT = _ProductBound()
