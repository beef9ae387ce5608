"""Which rows of its operands a node needs for some rows of its result.

Rows are counted along a tensor's first axis that is longer than 1. That is the height of a single
image, or else the batch. So a range of rows is contiguous in a packed tensor.
"""

from typing import NamedTuple, TypeAlias

from onert_core import Node, Value
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.lowering import Lowering

RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_ALONG_LAST_AXIS = ("FULLY_CONNECTED", "SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION", "RMS_NORM")
_REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_POOLS = ("MAX_POOL_2D", "AVERAGE_POOL_2D")


class NeededRows(NamedTuple):
    """Rows of an operand. Rows outside it are padding. `columns` pads the left and the right."""

    rows: range
    columns: tuple[int, int] = (0, 0)


InputRows: TypeAlias = dict[int, NeededRows]
"""The needed rows by input position. An input that is not listed is needed in full."""


def row_axis(value: Value) -> int:
    for axis, extent in enumerate(value.shape):
        if extent > 1:
            return axis
    return value.rank


def row_count(value: Value) -> int:
    return (*value.shape, 1)[row_axis(value)]


def needed_rows(lowering: Lowering, rows: range) -> InputRows | None:
    """The input rows needed for these result rows. None if they cannot be computed separately."""
    node = lowering.node
    x, out, axis = node.inputs[0], node.outputs[0], row_axis(node.outputs[0])
    if len(node.outputs) > 1 or axis == out.rank or not all(v.size for v in node.inputs if v):
        return None
    if lowering.joined:
        return None
    if isinstance(lowering, Elementwise):
        is_plain = all(shape == value.shape for value, shape in lowering.operands)
        return _broadcast(node, rows) if is_plain and not _has_channel_scales(node) else None
    if node.op == "BATCH_MATMUL":
        return _broadcast(node, rows) if axis < out.rank - 2 else None
    if node.op == "CONCATENATION":
        return _broadcast(node, rows) if node.options.axis % out.rank > axis else None
    if node.op == "PAD":
        return None if node.inputs[1].data[: axis + 1].any() else {0: NeededRows(rows)}
    if node.op in (*_CONVOLUTIONS, *_POOLS):
        return (
            {0: NeededRows(rows)}
            if axis == 0
            else _under_windows(node, rows)
            if axis == 1
            else None
        )
    if node.op in _REDUCTIONS:
        keeps_rows = all(each > row_axis(x) for each in node.options.axes(*node.inputs))
        return _in_proportion(node, rows) if keeps_rows else None
    if node.op in RESHAPES or (node.op in _ALONG_LAST_AXIS and axis < out.rank - 1):
        has_rows = node.op == "RMS_NORM" and node.inputs[1].size > out.shape[-1]
        return None if has_rows else _in_proportion(node, rows)
    return None


def _has_channel_scales(node: Node) -> bool:
    values = (*node.inputs, *node.outputs)
    return any(value.quantization and value.quantization.axis is not None for value in values)


def _broadcast(node: Node, rows: range) -> InputRows:
    from_end = node.outputs[0].rank - row_axis(node.outputs[0])
    return {
        position: NeededRows(rows)
        for position, value in enumerate(node.inputs)
        if value.rank - row_axis(value) == from_end
    }


def _in_proportion(node: Node, rows: range) -> InputRows | None:
    old, new = row_count(node.inputs[0]), row_count(node.outputs[0])
    if rows.start * old % new or rows.stop * old % new:
        return None
    return {0: NeededRows(range(rows.start * old // new, rows.stop * old // new))}


def _under_windows(node: Node, rows: range) -> InputRows | None:
    options, x, out = node.options, node.inputs[0], node.outputs[0]
    if node.op in _POOLS:
        spans = [options.filter_height, options.filter_width]
    else:
        taps = zip(node.inputs[1].shape[1:3], options.dilations, strict=True)
        spans = [(count - 1) * dilation + 1 for count, dilation in taps]
    strides = options.stride_h, options.stride_w
    down, across = (
        max((out.shape[1 + n] - 1) * strides[n] + spans[n] - x.shape[1 + n], 0) for n in (0, 1)
    )
    # A hybrid op needs the whole image for its scale, and a pool must not read padding as data.
    if node.dtype == "hybrid" or (node.op in _POOLS and (down or across)):
        return None
    first, last = (row * strides[0] - down // 2 for row in (rows[0], rows[-1]))
    return {0: NeededRows(range(first, last + spans[0]), (across // 2, across - across // 2))}
