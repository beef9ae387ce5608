"""Ops that write values at positions in a larger tensor."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import as_rows, flat_positions


@backend.kernel("SCATTER_ND")
def scatter_nd(node: Node) -> Kernel:
    (out,) = node.outputs

    def run(indices: Array, updates: Array, shape: Array) -> Array:
        result = np.zeros(out.shape, updates.dtype)
        rows = flat_positions(indices, out.shape).ravel()
        np.add.at(as_rows(result, indices.shape[-1]), rows, as_rows(updates, indices.ndim - 1))
        return result

    return run


@backend.kernel("SPARSE_TO_DENSE")
def sparse_to_dense(node: Node) -> Kernel:
    (out,) = node.outputs

    def run(indices: Array, shape: Array, values: Array, default: Array) -> Array:
        result = np.full(out.size, default.reshape(()))
        coordinates = indices if indices.ndim == 2 else indices.reshape(-1, 1)
        result[flat_positions(coordinates, out.shape)] = values
        return result.reshape(out.shape)

    return run


@backend.kernel("MATRIX_DIAG")
def matrix_diag(node: Node) -> Kernel:
    (out,) = node.outputs
    return lambda diagonal: _set_diagonal(np.zeros(out.shape, out.dtype), diagonal)


@backend.kernel("MATRIX_SET_DIAG")
def matrix_set_diag(node: Node) -> Kernel:
    return lambda x, diagonal: _set_diagonal(x.copy(), diagonal)


def _set_diagonal(matrices: Array, diagonal: Array) -> Array:
    places = np.arange(diagonal.shape[-1])
    matrices[..., places, places] = diagonal
    return matrices
