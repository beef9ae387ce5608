"""Name what a kernel may branch on in one node: its options, kinds, sizes and quantization."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from onert_core.ir.graph import Node, Value
from onert_core.spec.op import operands


def facts(node: Node) -> dict[str, Any]:
    """The facts of a specialised node, by name. `docs/conformance.md` lists the names."""
    found = node.options.as_dict()
    for name, value in (*named_operands(node), *(("result", v) for v in node.outputs[:1])):
        found |= {f"{name}.{key}": fact for key, fact in _of_operand(value).items()}
    given = [value for value in node.inputs if value]
    found["empty"] = any(value.size == 0 for value in (*given, *node.outputs))
    found["repeated"] = len(set(given)) < len(given)
    return found | node.options.case_facts(node)


def named_operands(node: Node) -> Iterator[tuple[str, Value | None]]:
    """Each input with its name in the spec. An operand that repeats is numbered from 0."""
    for position, operand in enumerate(operands(type(node.options))):
        if operand.kind is inspect.Parameter.VAR_POSITIONAL:
            yield from ((f"{operand.name}{n}", v) for n, v in enumerate(node.inputs[position:]))
        else:
            yield operand.name, node.inputs[position]


def _of_operand(value: Value | None) -> dict[str, Any]:
    if value is None:
        return {"kind": "omitted"}
    found = {
        "kind": value.kind,
        "shape": value.shape,
        "rank": value.rank,
        "size": value.size,
        "last": value.shape[-1] if value.shape else 1,
        "constant": value.data is not None,
    }
    if not (quantization := value.quantization):
        return found
    if quantization.axis is None:
        return found | {"scales": "tensor", "scale": value.scale, "zero_point": value.zero_point}
    return found | {
        "scales": "block" if quantization.block_size else "channel",
        "scale": float(value.scale.max(initial=0)),
        "zero_point": int(value.zero_point.flat[np.abs(value.zero_point).argmax()]),
    }
