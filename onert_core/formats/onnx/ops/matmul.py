"""Matrix products."""

import math

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol
from onert_core.spec.op import require

_MOST_BATCH_AXES = 3  # of BATCH_MATMUL


def matmul(a: Symbol, b: Symbol) -> Symbol:
    """Like `numpy.matmul`."""
    require(a.rank and b.rank, f"it cannot multiply {a!r} by {b!r}: a scalar is no matrix")
    if b.rank == 1:
        return matmul(a, b.unsqueeze(1)).squeeze(-1)
    if a.rank == 1:
        return matmul(a.unsqueeze(0), b).squeeze(-2)
    require(a.shape[-1] == b.shape[-2], f"it cannot multiply {a!r} by {b!r}: their depths differ")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, a.shape[-2], b.shape[-1])
    if not a.size or not b.size:
        return a.body.full(shape, 0, a.kind)
    if a.kind != "float32":
        return (a.unsqueeze(-1) * b.unsqueeze(-3)).reduce("SUM", [-2], keep=False)
    if b.rank == 2 and b.data is not None:
        return dense(a, b.transpose((1, 0)))
    if len(batch) > _MOST_BATCH_AXES:
        a, b = (x.broadcast_to((*batch, *x.shape[-2:])) for x in (a, b))
        a, b = (x.reshape((math.prod(batch), *x.shape[-2:])) for x in (a, b))
    return a.apply("BATCH_MATMUL", b).reshape(shape)


def dense(x: Symbol, weights: Symbol, bias: Symbol | None = None) -> Symbol:
    """x times the transposed weights, plus a bias for each of their rows."""
    if x.kind == "float32" and x.size and weights.size:
        require(x.shape[-1] == weights.shape[-1], f"the weights {weights!r} do not fit {x!r}")
        return x.body.op("FULLY_CONNECTED", x, weights, bias, keep_num_dims=x.rank != 2)
    product = matmul(x, weights.transpose((1, 0)))
    return product + bias if bias else product


@converts("MatMul", in_float32=True)
def matmul_op(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    return matmul(a, b)


@converts("Gemm", in_float32=True)
def gemm(node: OnnxNode, a: Symbol, b: Symbol, c: Symbol | None = None) -> Symbol:
    fits = b.rank == 2 and (a.rank == 2 or (a.rank and node.version >= 29))
    require(fits, f"{a!r} and {b!r} must be matrices")
    x = a.moveaxis(-1, -2) if node["transA"] and a.rank > 1 else a
    weights = b if node["transB"] else b.transpose((1, 0))
    offset = _scaled(c, node["beta"]) if c and node["beta"] else None
    units = weights.shape[0]
    if (
        node["alpha"] == 1
        and offset
        and offset.shape in ((units,), (1, units)[-a.rank :])
        and a.is_float
    ):
        return dense(x, weights, offset.reshape((units,)))
    product = _scaled(dense(x, weights), node["alpha"])
    if offset is None:
        return product
    if offset.kind != product.kind:
        product, offset = product.cast("float64"), offset.cast("float64")
    return product + offset.broadcast_to(product.shape)


def _scaled(x: Symbol, factor: float) -> Symbol:
    if factor == 1:
        return x
    return (x if x.is_float or factor.is_integer() else x.cast("float64")) * factor
