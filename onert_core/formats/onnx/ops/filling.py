"""Ops that make a tensor from a shape or a few numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require


def _kind_of_value(attributes: Mapping[str, Any], _: Sequence[Value | None]) -> list[str]:
    return [attributes["value"].kind if "value" in attributes else "float32"]


@converts("ConstantOfShape", kinds=_kind_of_value)
def constant_of_shape(node: OnnxNode, shape: Symbol) -> Symbol:
    extents, value = shape.numbers(), node.get("value")
    require(min(extents, default=0) >= 0, f"the shape {extents} has a negative extent")
    fill = Symbol(node.body, value).number() if value else 0
    return node.body.full(extents, fill, node.kinds[0])


@converts("EyeLike")
def eye_like(node: OnnxNode, x: Symbol) -> Symbol:
    require(x.rank == 2, f"the input is {x!r}, but must be a matrix")
    return node.body.constant(np.eye(x.shape[0], x.shape[1], node["k"], bool), node.kinds[0])


@converts("Range", in_float32=True)
def range_op(node: OnnxNode, start: Symbol, limit: Symbol, delta: Symbol) -> Symbol:
    first, end, step = (each.number() for each in (start, limit, delta))
    require(step, "its step is 0")
    count = max(
        int(np.ceil((end - first) / step)) if start.is_float else -((first - end) // step), 0
    )
    within_limits(Value.of(start.kind, [count]))
    return node.body.constant(first + np.arange(count) * step, start.kind)
