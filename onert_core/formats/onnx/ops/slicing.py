"""Slices and padding."""

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.shaping import distinct_axes, listed
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require


@converts("Slice")
def slice_op(
    node: OnnxNode,
    x: Symbol,
    starts: Symbol | None = None,
    ends: Symbol | None = None,
    axes: Symbol | None = None,
    steps: Symbol | None = None,
) -> Symbol:
    firsts, lasts = listed(node, "starts", starts), listed(node, "ends", ends)
    chosen = distinct_axes(listed(node, "axes", axes) or [*range(len(firsts))], x.rank)
    strides = listed(node, "steps", steps) or [1] * len(firsts)
    counts = set(map(len, (firsts, lasts, chosen, strides)))
    require(len(counts) == 1, "its starts, ends, axes and steps differ in length")
    require(0 not in strides, "a step is 0")
    ranges = [range(extent) for extent in x.shape]
    for axis, start, end, step in zip(chosen, firsts, lasts, strides, strict=True):
        # Going backwards from before the first element, Python gives nothing, and ONNX that one.
        ranges[axis] = ranges[axis][max(start, -x.shape[axis]) : end : step]
    return x.sliced(ranges)


@converts("Pad")
def pad(
    node: OnnxNode,
    x: Symbol,
    pads: Symbol | None = None,
    value: Symbol | None = None,
    axes: Symbol | None = None,
) -> Symbol:
    mode = node.choice("mode", ("constant", "reflect", "edge", "wrap"))
    amounts = listed(node, "pads", pads)
    chosen = distinct_axes(axes.numbers(), x.rank) if axes else [*range(x.rank)]
    require(len(amounts) == 2 * len(chosen), f"it has {len(amounts)} pads for {len(chosen)} axes")
    edges = np.zeros((x.rank, 2), np.int64)
    edges[chosen] = np.reshape(amounts, (2, -1)).T
    shape = [n + before + after for n, (before, after) in zip(x.shape, edges.tolist(), strict=True)]
    require(min(shape, default=0) >= 0, f"the pads {amounts} remove more than all of {x!r}")
    within_limits(Value.of(x.kind, shape))
    if mode == "constant":
        fill = value.reshape(()) if value and value.size else x.like(node.get("value", 0))
        is_zero = fill.data is not None and not any(fill.data.tobytes())
        if x.value.quantization:
            is_zero = fill.data is not None and fill.number() == x.value.zero_point
        return _cropped(x.pad(edges.clip(0).tolist(), None if is_zero else fill), edges)
    x, edges = _cropped(x, edges), edges.clip(0)
    if mode == "reflect" and edges.any() and (edges.max(1) < x.shape).all():
        return node.body.op("MIRROR_PAD", x, edges, mode="REFLECT")
    for axis in np.flatnonzero(edges.any(1)).tolist():
        x = x.take(np.pad(np.arange(x.shape[axis]), edges[axis], mode), axis)
    return x


def _cropped(x: Symbol, edges: np.ndarray) -> Symbol:
    """Remove what the negative pads remove."""
    cuts = zip(x.shape, (-edges).clip(0).tolist(), strict=True)
    return x.sliced([range(before, extent - after) for extent, (before, after) in cuts])


@converts("Trilu")
def triangle(node: OnnxNode, x: Symbol, k: Symbol | None = None) -> Symbol:
    require(x.rank >= 2, f"the input is {x!r}, but must have rank 2 or more")
    if not x.size:
        return x
    rows, columns = x.shape[-2:]
    diagonals = node.body.constant(np.arange(columns), "int64") - np.arange(rows)[:, None]
    first = k.reshape(()) if k else 0
    return (diagonals >= first if node["upper"] else diagonals <= first).where(x, 0)


@converts("ReverseSequence")
def reverse_sequence(node: OnnxNode, x: Symbol, lengths: Symbol) -> Symbol:
    axes = {"seq_dim": node["time_axis"], "batch_dim": node["batch_axis"]}
    return node.body.op("REVERSE_SEQUENCE", x, lengths, **axes)
