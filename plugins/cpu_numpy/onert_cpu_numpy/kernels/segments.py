"""Cumulative sums, and reductions over segments of a tensor's rows."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import REDUCERS, checked

_SEGMENT_REDUCERS = {
    "SEGMENT_SUM": "ADD",
    "UNSORTED_SEGMENT_SUM": "ADD",
    "UNSORTED_SEGMENT_PROD": "MUL",
    "UNSORTED_SEGMENT_MAX": "MAXIMUM",
    "UNSORTED_SEGMENT_MIN": "MINIMUM",
}


@backend.kernel("CUMSUM")
def cumsum(node: Node) -> Kernel:
    axis, lag = node.inputs[1].data.item(), int(node.options.exclusive)
    direction = -1 if node.options.reverse else 1

    def run(x: Array, _: Array) -> Array:
        result = np.zeros_like(x)
        terms, sums = (np.moveaxis(array, axis, 0)[::direction] for array in (x, result))
        np.cumsum(terms[: len(terms) - lag], axis=0, dtype=x.dtype, out=sums[lag:])
        return result

    return run


@backend.kernel(*_SEGMENT_REDUCERS)
def segments(node: Node) -> Kernel:
    (out,), reducer = node.outputs, _SEGMENT_REDUCERS[node.op]
    limits = np.finfo(out.dtype) if out.dtype.kind == "f" else np.iinfo(out.dtype)
    initial = {"ADD": 0, "MUL": 1, "MAXIMUM": limits.min, "MINIMUM": limits.max}[reducer]

    def run(x: Array, ids: Array, *_: Array) -> Array:
        result = np.full(out.shape, initial, x.dtype)
        kept = ids >= 0
        REDUCERS[reducer].at(result, checked(ids[kept], len(result), "segment id"), x[kept])
        return result

    return run
