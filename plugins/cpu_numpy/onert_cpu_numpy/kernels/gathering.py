"""Ops that read a tensor at positions that another tensor gives."""

import math

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import as_rows, checked, flat_positions


@backend.kernel("GATHER")
def gather(node: Node) -> Kernel:
    shape, (out,) = node.inputs[0].shape, node.outputs
    axis, batch = node.options.axis % len(shape), node.options.batch_dims
    batch += node.inputs[1].rank if batch < 0 else 0
    extent = shape[axis]
    batches, outer, inner = map(math.prod, (shape[:batch], shape[batch:axis], shape[axis + 1 :]))

    def run(x: Array, indices: Array) -> Array:
        picks = as_rows(checked(indices, extent), batch)
        slices = x.reshape(batches, outer, extent, inner)
        if batches == 1:
            return slices.take(picks[0], axis=2).reshape(out.shape)
        return np.take_along_axis(slices, picks[:, None, :, None], 2).reshape(out.shape)

    return run


@backend.kernel("GATHER_ND")
def gather_nd(node: Node) -> Kernel:
    def run(x: Array, indices: Array) -> Array:
        rows = flat_positions(indices, x.shape).ravel()
        return as_rows(x, indices.shape[-1])[rows].reshape(node.outputs[0].shape)

    return run


@backend.kernel("EMBEDDING_LOOKUP")
def embedding_lookup(node: Node) -> Kernel:
    table, (out,) = node.inputs[1], node.outputs
    if table.dtype == out.dtype:
        return lambda ids, table: table[checked(ids, len(table))]
    rows, depth = table.shape[0], math.prod(table.shape[1:])
    scales = np.asarray(table.scale, np.float32)
    scales = as_rows(np.broadcast_to(scales, rows) if scales.ndim == 0 else scales, 1)
    blocks = np.arange(depth) // (table.quantization.block_size or depth or 1)

    def run(ids: Array, table: Array) -> Array:
        # LiteRT reads a uint8 table's bytes as signed codes, as old converters wrote them.
        codes = as_rows(table, 1)[checked(ids, rows)].view(np.int8)
        return (codes * scales[ids][:, blocks]).astype(out.dtype).reshape(out.shape)

    return run
