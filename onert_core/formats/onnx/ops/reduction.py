"""Reductions along axes, and running sums and products."""

from collections.abc import Callable

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.shaping import listed
from onert_core.formats.onnx.symbol import Symbol


def _extreme(op: str, x: Symbol, axes: list[int]) -> Symbol:
    if x.size:
        return x.reduce(op, axes)
    if x.is_float or x.kind == "bool":
        ends = (-np.inf, np.inf) if x.is_float else (False, True)
    else:
        ends = np.iinfo(x.value.dtype).min, np.iinfo(x.value.dtype).max
    shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    return x.body.full(shape, ends[op == "REDUCE_MIN"], x.kind)


def _real(x: Symbol) -> Symbol:
    return x if x.is_float else x.cast("float64")


def _log_sum_exp(x: Symbol, axes: list[int]) -> Symbol:
    peak = _extreme("REDUCE_MAX", x, axes)
    shift = (abs(peak) < np.inf).where(peak, 0)
    return (x - shift).apply("EXP").reduce("SUM", axes).apply("LOG") + shift


_REDUCTIONS: dict[str, Callable[[Symbol, list[int]], Symbol]] = {
    "ReduceSum": lambda x, axes: x.reduce("SUM", axes),
    "ReduceMean": lambda x, axes: x.reduce("MEAN", axes),
    "ReduceProd": lambda x, axes: x.reduce("REDUCE_PROD", axes),
    "ReduceMax": lambda x, axes: _extreme("REDUCE_MAX", x, axes),
    "ReduceMin": lambda x, axes: _extreme("REDUCE_MIN", x, axes),
    "ReduceL1": lambda x, axes: abs(x).reduce("SUM", axes),
    "ReduceL2": lambda x, axes: _real((x * x).reduce("SUM", axes)).apply("SQRT"),
    "ReduceSumSquare": lambda x, axes: (x * x).reduce("SUM", axes),
    "ReduceLogSum": lambda x, axes: _real(x.reduce("SUM", axes)).apply("LOG"),
    "ReduceLogSumExp": lambda x, axes: _log_sum_exp(_real(x), axes),
}


@converts(*_REDUCTIONS, in_float32=True)
def reduce(node: OnnxNode, x: Symbol, axes: Symbol | None = None) -> Symbol:
    chosen = sorted({x.axis(axis) for axis in listed(node, "axes", axes)})
    if not chosen and not node.get("noop_with_empty_axes"):
        chosen = list(range(x.rank))
    result = _REDUCTIONS[node.op_type](x, chosen)
    if node["keepdims"]:
        return result
    return result.reshape(extent for axis, extent in enumerate(x.shape) if axis not in chosen)


@converts("ArgMax", "ArgMin")
def arg_extreme(node: OnnxNode, x: Symbol) -> Symbol:
    axis, op = x.axis(node["axis"]), "ARG_MAX" if node.op_type == "ArgMax" else "ARG_MIN"
    if node.get("select_last_index"):
        found = x.shape[axis] - 1 - node.body.op(op, x.part(axis, None, None, -1), axis)
    else:
        found = node.body.op(op, x, axis)
    return found.unsqueeze(axis) if node["keepdims"] else found


@converts("CumSum", "CumProd", in_float32=True)
def running(node: OnnxNode, x: Symbol, axis: Symbol) -> Symbol:
    along, is_sum = x.axis(axis.number()), node.op_type == "CumSum"
    if is_sum and x.kind != "float64":
        options = {name: bool(node[name]) for name in ("exclusive", "reverse")}
        return node.body.op(
            "CUMSUM", x.cast("int64") if x.kind == "uint64" else x, along, **options
        )

    def shifted(terms: Symbol, by: int) -> Symbol:
        edges = [(by if position == along else 0, 0) for position in range(x.rank)]
        return terms.pad(edges, 0 if is_sum else 1).part(along, 0, x.shape[along])

    direction = -1 if node["reverse"] else 1
    result = x.part(along, None, None, direction)
    result = shifted(result, 1) if node["exclusive"] else result
    # Each round combines the result with a copy that is shifted twice as far as the last.
    for power in range(max(x.shape[along] - 1, 0).bit_length()):
        result = result.apply("ADD" if is_sum else "MUL", shifted(result, 1 << power))
    return result.part(along, None, None, direction)
