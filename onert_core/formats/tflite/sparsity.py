"""Read sparse constants.

A file stores one as a tree with one level per axis. Each level is dense or in CSR form.
"""

import math
from typing import Any

import numpy as np

from onert_core.dtypes import Array, DType, Shape
from onert_core.formats.tflite import buffers, fields, schema
from onert_core.formats.tflite.table import Table
from onert_core.spec.op import require


def parameters(tensor: Table) -> Any:
    """A tensor's `SparsityParameters`, or None if it is dense."""
    table = tensor.table(fields.Tensor.SPARSITY)
    return table and schema.view("SparsityParameters", table.buffer, table.position)


def densify(sparsity: Any, raw: Array, dtype: DType, bits: int | None, shape: Shape) -> Array:
    order = schema.integers(sparsity.TraversalOrderAsNumpy())
    blocked = schema.integers(sparsity.BlockMapAsNumpy())
    rank = len(shape)
    require(
        sorted(order) == list(range(rank + len(blocked)))
        and sparsity.DimMetadataLength() == len(order)
        and len(set(blocked)) == len(blocked)
        and all(0 <= axis < rank for axis in blocked),
        "its sparsity parameters do not match its rank",
    )
    levels = {axis: sparsity.DimMetadata(level) for level, axis in enumerate(order)}
    extents = list(shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(rank)]
    for position, axis in enumerate(blocked):
        block = levels[rank + position].DenseSize()
        require(block > 0 and shape[axis] % block == 0, "its sparse blocks do not divide its shape")
        extents.append(block)
        strides.append(strides[axis])
        extents[axis] //= block
        strides[axis] *= block

    for axis, level in levels.items():
        require(
            not is_dense(level) or level.DenseSize() == extents[axis],
            f"its sparsity parameters give an axis {level.DenseSize():,} values, "
            f"but its shape gives it {extents[axis]:,}",
        )

    offsets = np.zeros(1, np.int64)
    for axis, level in levels.items():
        offsets = _descend(offsets, level, extents[axis], strides[axis])
    dense = np.zeros(math.prod(shape), dtype)
    dense[offsets] = buffers.decode(raw, dtype, bits, offsets.shape)
    return dense.reshape(shape)


def all_dense(shape: Shape) -> Any:
    """Return sparsity parameters in which every axis is dense, for the input of DENSIFY."""
    levels = [schema.new("DimensionMetadata", denseSize=extent) for extent in shape]
    order = list(range(len(shape)))
    return schema.new("SparsityParameters", traversalOrder=order, dimMetadata=levels)


def is_dense(level: Any) -> bool:
    return level.Format() == schema.codes("DimensionType")["DENSE"]


def _descend(offsets: Array, level: Any, extent: int, stride: int) -> Array:
    """Go down one level: return the dense offset of each child of the nodes at `offsets`."""
    if is_dense(level):
        return (offsets[:, None] + np.arange(extent) * stride).ravel()
    segments = index_vector(level.ArraySegmentsType(), level.ArraySegments())
    indices = index_vector(level.ArrayIndicesType(), level.ArrayIndices())
    counts = np.diff(segments)
    require(
        counts.size == offsets.size
        and counts.sum() == indices.size
        and ((counts >= 0) & (counts <= extent)).all()
        and ((indices >= 0) & (indices < extent)).all(),
        "its sparse indices point outside its shape",
    )
    return np.repeat(offsets, counts) + indices * stride


def index_vector(union_type: int, table: Any) -> Array:
    require(union_type and table, "a sparse axis has no indices")
    vector = schema.view(schema.names("SparseIndexVector")[union_type], table.Bytes, table.Pos)
    return np.array(schema.integers(vector.ValuesAsNumpy()), np.int64)
