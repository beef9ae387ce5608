"""Ops that look rows up in a table by key, or by a sparse tensor of ids."""

import math

import numpy as np

from onert_core import Array, InputError, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import as_rows, checked, flat_positions


@backend.kernel("HASHTABLE_LOOKUP")
def hashtable_lookup(node: Node) -> Kernel:
    def run(wanted: Array, keys: Array, values: Array) -> tuple[Array, Array]:
        if np.any(keys[1:] <= keys[:-1]):
            raise InputError("the table's keys must be distinct and in rising order.")
        nearest = np.minimum(keys.searchsorted(wanted), keys.size - 1)
        hits, rows = keys[nearest] == wanted, values[nearest]
        rows[~hits] = b"" if node.dtype == "string" else 0
        return rows, hits.astype(np.uint8)

    return run


@backend.kernel("EMBEDDING_LOOKUP_SPARSE")
def embedding_lookup_sparse(node: Node) -> Kernel:
    (out,), combiner = node.outputs, node.options.combiner
    grid = out.shape[: node.inputs[2].size - 1]

    def run(ids: Array, indices: Array, _: Array, weights: Array, table: Array) -> Array:
        buckets, weights = flat_positions(indices[:, :-1], grid), weights[:, None]

        def summed(terms: Array) -> Array:
            sums = np.zeros((math.prod(grid), terms.shape[1]), terms.dtype)
            np.add.at(sums, buckets, terms)
            return sums

        result = summed(as_rows(table, 1)[checked(ids, len(table), "id")] * weights)
        if combiner != "SUM":
            divisors = summed(weights) if combiner == "MEAN" else np.sqrt(summed(weights**2))
            filled = np.unique(buckets)
            result[filled] /= divisors[filled]
        return result.reshape(out.shape)

    return run
