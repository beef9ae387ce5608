"""StableHLO's gather and scatter. The "stack" of windows is a gather's result, or the updates."""

from collections.abc import Iterator

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import REDUCERS


@backend.kernel("STABLEHLO_GATHER")
def gather(node: Node) -> Kernel:
    (out,) = node.outputs
    room = np.subtract(node.inputs[0].shape, node.options.slice_sizes)

    def run(x: Array, indices: Array) -> Array:
        flat = np.zeros(out.shape, np.int64)
        for axis, (start, offset) in enumerate(_coordinates(node, indices, out.shape)):
            flat = flat * x.shape[axis] + np.clip(start, 0, room[axis]) + offset
        return np.asarray(x.take(flat))

    return run


@backend.kernel("STABLEHLO_SCATTER")
def scatter(node: Node) -> Kernel:
    reducer = node.options.reducer

    def run(x: Array, indices: Array, updates: Array) -> Array:
        flat, inside = np.zeros(updates.shape, np.int64), np.ones(updates.shape, bool)
        coordinates = _coordinates(node, indices, updates.shape)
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
    node: Node, indices: Array, stack: tuple[int, ...]
) -> Iterator[tuple[Array, Array]]:
    """For each axis of the operand: the windows' starts, and the offsets within a window.

    Both broadcast to the shape of the stack.
    """
    options, rank = node.options, node.inputs[0].rank
    if node.op == "STABLEHLO_GATHER":
        window_axes, dropped = options.offset_dims, options.collapsed_slice_dims
        indexed = options.start_index_map
    else:
        window_axes, dropped = options.update_window_dims, options.inserted_window_dims
        indexed = options.scatter_dims_to_operand_dims
    kept = [axis for axis in range(rank) if axis not in dropped]
    if options.index_vector_dim == indices.ndim:
        indices = indices[..., None]
    columns = np.moveaxis(indices.astype(np.int64), options.index_vector_dim, 0)
    starts = dict(zip(indexed, columns, strict=True))
    grid = np.indices(stack, sparse=True)
    offsets = {a: grid[b] for a, b in zip(kept, window_axes, strict=True)}
    zero = np.zeros((), np.int64)
    for axis in range(rank):
        start = np.expand_dims(starts[axis], window_axes) if axis in starts else zero
        yield start, offsets.get(axis, zero)
