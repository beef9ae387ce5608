"""The ops that move elements without computing on them, as ONNX nodes."""

from typing import Any

import numpy as np

from onert_core.formats.onnx.writing.builder import GraphBuilder, element_type
from onert_core.formats.onnx.writing.table import (
    ANY,
    NUMBERS,
    constant_of,
    expect,
    finish,
    real,
    reshaped,
    writes,
)
from onert_core.ir.graph import Node, Value

_BEFORE_THE_START = np.iinfo(np.int64).min


@writes("RESHAPE", "SQUEEZE", "EXPAND_DIMS", dtypes=ANY)
def reshape(out: GraphBuilder, node: Node, x: Value, *_: Any) -> None:
    out.bind(node.outputs[0], reshaped(out, out.name(x), node.outputs[0].shape))


@writes("TRANSPOSE", dtypes=ANY)
def transpose(out: GraphBuilder, node: Node, x: Value, permutation: Value) -> None:
    order = [axis % x.rank for axis in constant_of(permutation).tolist()]
    result = out.op("Transpose", out.name(x), perm=order) if order else out.name(x)
    out.bind(node.outputs[0], result)


@writes("CONCATENATION", dtypes=ANY)
def concatenation(out: GraphBuilder, node: Node, *parts: Value) -> None:
    (y,), options = node.outputs, node.options
    expect(y.rank, "a concatenation of scalars")
    if options.fused_activation_function == "NONE" and all(x.encoding == y.encoding for x in parts):
        out.bind(y, out.op("Concat", *map(out.name, parts), axis=options.axis))
    else:
        expect(y.kind in NUMBERS, f"activating or rescaling {y.kind}")
        finish(out, node, out.op("Concat", *(real(out, x) for x in parts), axis=options.axis))


@writes("PACK", dtypes=ANY)
def pack(out: GraphBuilder, node: Node, *parts: Value) -> None:
    axis = node.options.axis
    slabs = [out.op("Unsqueeze", out.name(x), out.constant([axis])) for x in parts]
    out.bind(node.outputs[0], out.op("Concat", *slabs, axis=axis))


@writes("SPLIT", "SPLIT_V", "UNPACK", dtypes=ANY)
def split(out: GraphBuilder, node: Node, *operands: Value) -> None:
    x = operands[node.op == "SPLIT"]
    if node.op == "UNPACK":
        axis = node.options.axis
    else:
        axis = constant_of(operands[0 if node.op == "SPLIT" else 2]).item()
    start = 0
    for y in node.outputs:
        stop = start + (1 if node.op == "UNPACK" else y.shape[axis])
        part = out.op("Slice", out.name(x), *(out.constant([n]) for n in (start, stop, axis)))
        out.bind(y, part if y.rank == x.rank else reshaped(out, part, y.shape))
        start = stop


@writes("SLICE", "STRIDED_SLICE", dtypes=ANY)
def slice_(out: GraphBuilder, node: Node, x: Value, *parameters: Value) -> None:
    result, (y,) = out.name(x), node.outputs
    if ranges := node.options.ranges(x, *parameters):
        starts, steps = [r.start for r in ranges], [r.step for r in ranges]
        stops = [r.stop if r.stop >= 0 else _BEFORE_THE_START for r in ranges]
        result = out.op("Slice", result, *map(out.constant, (starts, stops, range(x.rank), steps)))
    out.bind(y, reshaped(out, result, y.shape))


@writes("PAD", "PADV2", "MIRROR_PAD", dtypes=ANY)
def pad(out: GraphBuilder, node: Node, x: Value, paddings: Value, fill: Any = None) -> None:
    (y,), edges = node.outputs, out.constant(constant_of(paddings).T.ravel())
    if node.op == "MIRROR_PAD":
        expect(node.options.mode == "REFLECT", "symmetric padding")
        out.bind(y, out.op("Pad", out.name(x), edges, mode="reflect"))
        return
    value = reshaped(out, out.name(fill), ()) if fill else out.constant(y.zero_point or 0, y.dtype)
    out.bind(y, out.op("Pad", out.name(x), edges, value))


@writes("GATHER", dtypes=ANY)
def gather(out: GraphBuilder, node: Node, x: Value, indices: Value) -> None:
    expect(not node.options.batch_dims, "batch_dims")
    positions = out.op("Cast", out.name(indices), to=element_type("int64"))
    out.bind(node.outputs[0], out.op("Gather", out.name(x), positions, axis=node.options.axis))


@writes("TILE", dtypes=ANY)
def tile(out: GraphBuilder, node: Node, x: Value, multiples: Value) -> None:
    out.bind(node.outputs[0], out.op("Tile", out.name(x), out.constant(constant_of(multiples))))


@writes("BROADCAST_TO", dtypes=ANY)
def broadcast(out: GraphBuilder, node: Node, x: Value, _: Value) -> None:
    out.bind(node.outputs[0], out.op("Expand", out.name(x), out.constant(node.outputs[0].shape)))


@writes("DEPTH_TO_SPACE", "SPACE_TO_DEPTH", dtypes=ANY)
def move_blocks(out: GraphBuilder, node: Node, x: Value) -> None:
    op = "DepthToSpace" if node.op == "DEPTH_TO_SPACE" else "SpaceToDepth"
    image = out.op("Transpose", out.name(x), perm=(0, 3, 1, 2))
    moved = out.op(op, image, blocksize=node.options.block_size)
    out.bind(node.outputs[0], out.op("Transpose", moved, perm=(0, 2, 3, 1)))
