"""Ops that change a tensor's shape or type, or that join and split tensors."""

import math
from itertools import accumulate, pairwise

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol, concatenate
from onert_core.spec.op import positive_axis, require


def listed(node: OnnxNode, name: str, operand: Symbol | None) -> list[int]:
    """Numbers that older opsets give as an attribute, and newer ones as an operand."""
    return operand.numbers() if operand else list(node.get(name, ()))


def distinct_axes(axes: list[int], rank: int) -> list[int]:
    found = [positive_axis(axis, rank) for axis in axes]
    require(len(set(found)) == len(found), f"the axes {axes} name one axis twice")
    return found


@converts("Identity", "Cast", "CastLike")
def identity(node: OnnxNode, x: Symbol, like: Symbol | None = None) -> Symbol:
    return x.cast(node.kinds[0])


@converts("BitCast")
def bit_cast(node: OnnxNode, x: Symbol) -> Symbol:
    return x.bits_as(node.kinds[0])


@converts("Shape")
def shape(node: OnnxNode, x: Symbol) -> Symbol:
    return node.body.constant(x.shape[node.get("start") : node.get("end")], "int64")


@converts("Size")
def size(node: OnnxNode, x: Symbol) -> Symbol:
    return node.body.constant(x.size, "int64")


@converts("Reshape")
def reshape(node: OnnxNode, x: Symbol, shape: Symbol) -> Symbol:
    wanted = shape.numbers()
    if not node.get("allowzero"):  # A zero stands for the input's extent.
        require(0 not in wanted[x.rank :], f"the shape {wanted} copies an axis that {x!r} lacks")
        wanted = [extent or x.shape[axis] for axis, extent in enumerate(wanted)]
    if wanted.count(-1) == 1 and 0 not in wanted:
        rest = x.size // -math.prod(wanted)
        wanted = [rest if extent == -1 else extent for extent in wanted]
    return x.reshape(wanted)


@converts("Flatten")
def flatten(node: OnnxNode, x: Symbol) -> Symbol:
    require(abs(node["axis"]) <= x.rank, f"axis {node['axis']} is outside {x!r}")
    return x.flatten(node["axis"])


@converts("Squeeze")
def squeeze(node: OnnxNode, x: Symbol, axes: Symbol | None = None) -> Symbol:
    ones = [axis for axis, extent in enumerate(x.shape) if extent == 1]
    chosen = [x.axis(axis) for axis in listed(node, "axes", axes)] or ones
    require(set(chosen) <= set(ones), f"the axes {chosen} of {x!r} are not all 1 long")
    return x.reshape(extent for axis, extent in enumerate(x.shape) if axis not in chosen)


@converts("Unsqueeze")
def unsqueeze(node: OnnxNode, x: Symbol, axes: Symbol | None = None) -> Symbol:
    given, shape = listed(node, "axes", axes), list(x.shape)
    for axis in sorted(distinct_axes(given, x.rank + len(given))):
        shape.insert(axis, 1)
    return x.reshape(shape)


@converts("Transpose")
def transpose(node: OnnxNode, x: Symbol) -> Symbol:
    return x.transpose(node.get("perm") or reversed(range(x.rank)))


@converts("Expand")
def expand(node: OnnxNode, x: Symbol, shape: Symbol) -> Symbol:
    return x.broadcast_to(np.broadcast_shapes(x.shape, tuple(shape.numbers())))


@converts("Tile")
def tile(node: OnnxNode, x: Symbol, repeats: Symbol) -> Symbol:
    return node.body.op("TILE", x, repeats)


@converts("Concat")
def concat(node: OnnxNode, *parts: Symbol) -> Symbol:
    return concatenate([part for part in parts if part.size] or parts, node["axis"])


@converts("Split")
def split(node: OnnxNode, x: Symbol, sizes: Symbol | None = None) -> list[Symbol]:
    axis, count = x.axis(node["axis"]), len(node.kinds)
    extent, lengths = x.shape[axis], listed(node, "split", sizes)
    if not lengths:
        step = -(-extent // count) if node.version >= 18 else extent // count
        lengths = [step] * (count - 1) + [min(step, extent - step * (count - 1))]
    require(
        len(lengths) == count and min(lengths) >= 0 and sum(lengths) == extent,
        f"axis {axis} of {x!r} does not split into {count} parts of lengths {lengths}",
    )
    return [x.part(axis, *ends) for ends in pairwise(accumulate(lengths, initial=0))]


@converts("DepthToSpace", "SpaceToDepth")
def move_blocks(node: OnnxNode, x: Symbol) -> Symbol:
    block = node["blocksize"]
    require(x.rank == 4 and block > 0, f"{x!r} must have rank 4, and the block size be positive")
    batch, channels, height, width = x.shape
    if "mode" not in node.source.attributes or node.choice("mode", ("DCR", "CRD")) == "DCR":
        op = "DEPTH_TO_SPACE" if node.op_type == "DepthToSpace" else "SPACE_TO_DEPTH"
        return x.moveaxis(1, -1).apply(op, block_size=block).moveaxis(-1, 1)
    if node.op_type == "DepthToSpace":
        blocks = x.reshape((batch, channels // block**2, block, block, height, width))
        shape = (batch, channels // block**2, height * block, width * block)
        return blocks.transpose((0, 1, 4, 2, 5, 3)).reshape(shape)
    blocks = x.reshape((batch, channels, height // block, block, width // block, block))
    shape = (batch, channels * block**2, height // block, width // block)
    return blocks.transpose((0, 1, 3, 5, 2, 4)).reshape(shape)
