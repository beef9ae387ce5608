"""Ops that join tensors along an axis, and ops that take them apart."""

from itertools import accumulate, pairwise

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import round_half_away


@backend.kernel("CONCATENATION")
def concatenation(node: Node) -> Kernel:
    axis, (out,) = node.options.axis, node.outputs
    join: Kernel = np.concatenate if node.inputs[0].rank else np.stack
    rescaled = node.options.rescaled(node)
    if not any(rescaled):
        return lambda *parts: join(parts, axis)
    tables = [
        _recoding(part, out) if changes else None
        for part, changes in zip(node.inputs, rescaled, strict=True)
    ]
    return lambda *parts: join(
        [x if table is None else table.take(x) for x, table in zip(parts, tables, strict=True)],
        axis,
    )


def _recoding(part: Value, out: Value) -> Array:
    """A table from the operand's 256 codes to the result's, with LiteRT's float32 roundings."""
    with np.errstate(all="ignore"):
        ratio = np.float32(part.scale) * (1 / np.float32(out.scale))
        steps = np.arange(256, dtype=np.float32) * ratio - part.zero_point * ratio
        return np.clip(round_half_away(steps) + out.zero_point, 0, 255).astype(np.uint8)


@backend.kernel("PACK")
def pack(node: Node) -> Kernel:
    return lambda *parts: np.stack(parts, node.options.axis)


@backend.kernel("UNPACK")
def unpack(node: Node) -> Kernel:
    def run(x: Array) -> tuple[Array, ...]:
        slices = np.moveaxis(x, node.options.axis, 0)
        return tuple(slices[i, ...] for i in range(len(slices)))

    return run


@backend.kernel("SPLIT")
def split(node: Node) -> Kernel:
    parts = _parts(node, node.inputs[0].data.item())
    return lambda axis, x: tuple(x[part] for part in parts)


@backend.kernel("SPLIT_V")
def split_v(node: Node) -> Kernel:
    parts = _parts(node, node.inputs[2].data.item())
    return lambda x, sizes, axis: tuple(x[part] for part in parts)


def _parts(node: Node, axis: int) -> list[tuple[slice, ...]]:
    """The index of each result within the tensor that is split."""
    along = axis % node.outputs[0].rank
    cuts = accumulate((out.shape[along] for out in node.outputs), initial=0)
    return [(*[slice(None)] * along, slice(start, stop)) for start, stop in pairwise(cuts)]
