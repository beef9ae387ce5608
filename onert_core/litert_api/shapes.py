"""Work out the shapes of a graph's inner tensors without running the model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.ir.graph import UNKNOWN, Graph, Node, Value
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import run_node
from onert_core.spec.nodes import specialise
from onert_core.spec.op import NeedsData
from onert_core.util.errors import Error

_MOST_VALUES_IN_A_SHAPE = 64
"""Only integer tensors up to this size are computed, because they may hold another op's shape."""


def infer_shapes(graph: Graph, given: Mapping[Value, Value]) -> dict[Value, Value]:
    """Map each value of `graph` to one with the shape that follows from `given`.

    `given` maps the inputs and the variable tensors. Shapes that depend on data are left out.
    """
    known = dict(given)
    for node in graph.nodes:
        if all(not value or value in known or value.data is not None for value in node.inputs):
            with suppress(NeedsData, Error):  # allocate_tensors() or invoke() reports the error
                inputs = [known.get(value, value) for value in node.inputs]
                results = zip(node.outputs, _results(node, inputs), strict=False)
                known |= {old: new for old, new in results if new and UNKNOWN not in new.shape}
    return known


def _results(node: Node, inputs: list[Value]) -> list[Value | None]:
    if node.is_composite or node.op == "CALL":
        (body,) = node.bodies
        inner = infer_shapes(body, dict(zip(body.inputs, inputs, strict=True)))
        return [inner.get(value) for value in body.outputs]
    if node.options.run_by_core:
        pairs = zip(node.inputs, inputs, strict=True)
        is_resized = any(old and old.shape != new.shape for old, new in pairs)
        return [] if is_resized else list(node.outputs)
    node = specialise(node, inputs)
    has_data = not node.options.reads_data or all(not v or v.data is not None for v in inputs)
    if not has_data or not all(map(_may_hold_a_shape, node.outputs)):
        return list(node.outputs)
    arrays: list[Any] = [
        v and (np.zeros(v.shape, v.dtype) if v.data is None else v.data) for v in inputs
    ]
    results = run_node(resolve("cpu_numpy"), node, arrays)
    return [replace(v, data=array) for v, array in zip(node.outputs, results, strict=True)]


def _may_hold_a_shape(value: Value) -> bool:
    return value.kind in ("int32", "int64") and 0 <= value.size <= _MOST_VALUES_IN_A_SHAPE
