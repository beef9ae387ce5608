"""Seeded random inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import STRING, Array, code_range, is_float
from onert_core.inputs.indices import index_ranges
from onert_core.ir.graph import Graph, Node, Value

_WORDS = (b"a", b"fine", b"dull", b"film")
_DEFINED_ABOVE_ZERO = ("SQRT", "RSQRT", "LOG")
_SHAPE_OPERANDS = {"TRANSPOSE_CONV": 0, "CONV_3D_TRANSPOSE": 0, "RESHAPE": 1, "BROADCAST_TO": 1}


def random_inputs(
    values: Sequence[Value], seed: int = 0, graph: Graph | None = None
) -> list[Array]:
    """Draw one array for each input.

    Floats lie from -1 to 1, and 8-bit and 16-bit integers cover their range. Wider integers are 0
    or 1, since most are indices or sizes. If `graph` is given, an input that feeds an op such as
    SQRT gets only values that are valid for that op, and an index covers its whole table.
    """
    rng = np.random.default_rng(seed)
    positive, fixed = _domains(graph) if graph else ((), {})
    ranges = index_ranges(graph) if graph else {}
    counts = dict(enumerate(map(ranges.get, graph.inputs))) if graph else {}
    return [
        np.full(value.shape, fixed[position], value.dtype)
        if position in fixed
        else np.asarray(_draw(rng, value, position in positive, counts.get(position)), value.dtype)
        for position, value in enumerate(values)
    ]


def _draw(rng: np.random.Generator, value: Value, positive: bool, count: int | None) -> Array:
    shape = value.shape
    if count:
        return rng.integers(0, min(count, code_range(value.kind)[1] + 1), shape)
    if value.dtype == STRING:
        phrases = [b" ".join(rng.choice(_WORDS, 3)) for _ in range(value.size)]
        return np.array(phrases, STRING).reshape(shape)
    if value.dtype.kind == "c":
        return rng.uniform(-1, 1, shape) + 1j * rng.uniform(-1, 1, shape)
    if is_float(value.dtype):
        return rng.uniform(2**-10 if positive else -1, 1, shape)
    if value.dtype.kind not in "iu" or value.dtype.itemsize > 2:
        return rng.integers(0, 2, shape)
    low, high = code_range(value.kind)
    if positive:
        low = min(int(np.max(value.zero_point or 0)) + 1, high)
    return rng.integers(low, high + 1, shape)


def _domains(graph: Graph) -> tuple[set[int], dict[int, Any]]:
    """Find the inputs that must be positive, and those with only one valid value, by position."""
    positive = set()
    fixed: dict[Value, Any] = {}
    for node in graph.nodes:
        if node.op in _DEFINED_ABOVE_ZERO:
            positive.add(node.inputs[0])
        elif node.op == "SCATTER_ND" and 1 in node.outputs[0].shape:
            fixed[node.inputs[0]] = 0
        elif node.op in _SHAPE_OPERANDS:
            shape, result = node.inputs[_SHAPE_OPERANDS[node.op]], node.outputs[0]
            if shape and shape.shape == (result.rank,):
                fixed[shape] = result.shape
        elif node.op == "CAST" and _is_count(node):
            fixed[node.inputs[0]] = 1
    return (
        {position for position, value in enumerate(graph.inputs) if value in positive},
        {position: fixed[value] for position, value in enumerate(graph.inputs) if value in fixed},
    )


def _is_count(cast: Node) -> bool:
    """Whether one float is cast to an integer. A random one would give 0, and so empty tensors."""
    (x,), (result,) = cast.inputs, cast.outputs
    return x.size == 1 and is_float(x.dtype) and result.dtype.kind in "iu"
