"""Ops that find positions in a tensor."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend


@backend.kernel("ARG_MAX", "ARG_MIN")
def arg_extremum(node: Node) -> Kernel:
    (out,), axis = node.outputs, node.inputs[1].data.item()
    find, worst = (np.argmax, -np.inf) if node.op == "ARG_MAX" else (np.argmin, np.inf)
    if not out.size:
        return lambda x, _: np.empty(out.shape, out.dtype)

    def run(x: Array, _: Array) -> Array:
        if x.dtype.kind == "f" and (nans := np.isnan(x)).any():
            # As in LiteRT, a NaN wins if it is the first element, and is ignored otherwise.
            best = find(np.where(nans, worst, x), axis)
            return np.where(nans.take(0, axis), 0, best).astype(out.dtype)
        return np.asarray(find(x, axis), out.dtype)

    return run


@backend.kernel("TOPK_V2")
def top_k(node: Node) -> Kernel:
    positions = node.outputs[1]

    def run(x: Array, k: Array) -> tuple[Array, Array]:
        # For integers, ~x reverses the order as -x does, but cannot overflow.
        falling = np.argsort(-x if x.dtype.kind == "f" else ~x, kind="stable")
        best = falling[..., : positions.shape[-1]]
        return np.take_along_axis(x, best, -1), best.astype(positions.dtype)

    return run


@backend.kernel("WHERE")
def where(node: Node) -> Kernel:
    return lambda condition: np.argwhere(condition).astype(np.int64)


@backend.kernel("UNIQUE")
def unique(node: Node) -> Kernel:
    def run(x: Array) -> tuple[Array, Array]:
        _, firsts, groups = np.unique(x, return_index=True, return_inverse=True)
        in_order = np.sort(firsts)
        return x[in_order], in_order.searchsorted(firsts)[groups].astype(node.outputs[1].dtype)

    return run


@backend.kernel("BUCKETIZE")
def bucketize(node: Node) -> Kernel:
    boundaries = np.array(node.options.boundaries)
    # C++ compares an integer with a float32 boundary in float32.
    compared = np.float64 if node.dtype == "float64" else np.float32
    return lambda x: np.asarray(boundaries.searchsorted(x.astype(compared), "right"), np.int32)
