"""StableHLO's gather and scatter, which move windows between an operand and a stack of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import REDUCERS

if TYPE_CHECKING:
    from onert_core.specs.stablehlo_indexing import Layout


@backend.kernel("STABLEHLO_GATHER")
def gather(node: Node) -> Kernel:
    (out,), layout = node.outputs, node.options.layout()
    room = np.subtract(node.inputs[0].shape, node.options.slice_sizes)

    def run(x: Array, indices: Array) -> Array:
        flat = np.zeros(out.shape, np.int64)
        for axis, (start, offset) in enumerate(_coordinates(layout, indices, x.ndim, out.shape)):
            flat = flat * x.shape[axis] + np.clip(start, 0, room[axis]) + offset
        return np.asarray(x.take(flat))

    return run


@backend.kernel("STABLEHLO_SCATTER")
def scatter(node: Node) -> Kernel:
    layout, reducer = node.options.layout(), node.options.reducer

    def run(x: Array, indices: Array, updates: Array) -> Array:
        flat, inside = np.zeros(updates.shape, np.int64), np.ones(updates.shape, bool)
        coordinates = _coordinates(layout, indices, x.ndim, updates.shape)
        for extent, (start, offset) in zip(x.shape, coordinates, strict=True):
            position = start + offset
            flat = flat * extent + position
            inside &= (position >= 0) & (position < extent)
        result = x.flatten()
        if reducer == "REPLACE":
            result[flat[inside]] = updates[inside]
        else:
            REDUCERS[reducer].at(result, flat[inside], updates[inside])
        return result.reshape(x.shape)

    return run


def _coordinates(
    layout: Layout, indices: Array, rank: int, stack: tuple[int, ...]
) -> Iterator[tuple[Array, Array]]:
    """For each axis of the operand: the windows' starts, and the offsets within a window.

    Both broadcast to the shape of the stack.
    """
    if layout.coordinate_axis == indices.ndim:
        indices = indices[..., None]
    columns = np.moveaxis(indices.astype(np.int64), layout.coordinate_axis, 0)
    starts = dict(zip(layout.indexed_axes, columns, strict=True))
    grid = np.indices(stack, sparse=True)
    offsets = {a: grid[b] for a, b in zip(layout.kept_axes(rank), layout.window_axes, strict=True)}
    zero = np.zeros((), np.int64)
    for axis in range(rank):
        start = np.expand_dims(starts[axis], layout.window_axes) if axis in starts else zero
        yield start, offsets.get(axis, zero)
