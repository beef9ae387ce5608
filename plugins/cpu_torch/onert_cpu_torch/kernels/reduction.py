"""Ops that reduce over some axes. Each kernel reshapes to a matrix and reduces its rows."""

import math

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    QUANTIZED,
    quantize_multiplier,
    rescale,
    rescale_wide,
)
from onert_cpu_torch.tables import Curve
from onert_cpu_torch.ties_to_even import or_ties_to_even

_IN_TORCH: dict[str, TorchKernel] = {
    "SUM": torch.sum,
    "MEAN": torch.mean,
    "REDUCE_PROD": torch.prod,
    "REDUCE_MAX": torch.amax,
    "REDUCE_MIN": torch.amin,
}


@kernel(*_IN_TORCH, "REDUCE_ANY", "REDUCE_ALL")
def fold(node: Node) -> TorchKernel:
    if node.dtype == "bool":
        is_any = node.op in ("REDUCE_ANY", "REDUCE_MAX", "SUM")
        return _by_rows(node, lambda rows: rows.any(1) if is_any else rows.all(1))
    if node.op in ("REDUCE_MAX", "REDUCE_MIN") and not _length(node):
        dtype = torch_dtype(node.outputs[0])
        info = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
        neutral = info.min if node.op == "REDUCE_MAX" else info.max
        return _by_rows(node, lambda rows: rows.new_full(rows.shape[:1], neutral))
    return _by_rows(node, lambda rows: _IN_TORCH[node.op](rows, 1))


@kernel("MEAN", dtypes=["int32", "int64"])
def integer_mean(node: Node) -> TorchKernel:
    return _by_rows(node, lambda rows: rows.sum(1).div(_length(node) or 1, rounding_mode="trunc"))


@kernel("SUM", "MEAN", dtypes=QUANTIZED)
@or_ties_to_even(fold)
def quantized_sum(node: Node) -> TorchKernel:
    q, e = quantize_multiplier(node.inputs[0].scale / node.outputs[0].scale)
    if node.op == "MEAN" and (length := _length(node)):
        kept_bits = (e + 31).clamp(max=min(int(math.log2(length)), 32))
        q, e = (q << kept_bits) // length, e - kept_bits
    ratio = node.inputs[0].scale / node.outputs[0].scale
    ratio /= max(_length(node), 1) if node.op == "MEAN" else 1

    def rescaled(rows: Tensor) -> Tensor:
        total = rows.sum(1)
        wide = total.sign() * (total.abs().double() * ratio + 0.5).clamp(max=INT32_MAX).long()
        return torch.where(total.abs() > INT32_MAX, wide, rescale(total, q, e))

    return _by_rows_of_steps(node, rescaled)


@kernel("REDUCE_PROD", dtypes=QUANTIZED)
def quantized_product(node: Node) -> TorchKernel:
    length, out_scale = _length(node), node.outputs[0].scale
    if not length:
        return _by_rows_of_steps(node, lambda rows: (rows.double().prod(1) / out_scale).round())
    q, e = quantize_multiplier(node.inputs[0].scale / math.pow(out_scale, 1 / length))

    def multiply(rows: Tensor) -> Tensor:
        product, *rest = rows.unbind(1)
        # There is one rescaling for each factor, so a last factor of 1 makes up for the first.
        for factor in (*rest, torch.tensor(1)):
            product = rescale_wide(product * factor, q, e).clamp(INT32_MIN, INT32_MAX)
        return product

    return _by_rows_of_steps(node, multiply)


def _by_rows(node: Node, function: Curve) -> TorchKernel:
    x, out, folded = node.inputs[0], node.outputs[0], node.options.axes(*node.inputs)
    order = [*(axis for axis in range(x.rank) if axis not in folded), *folded]
    matrix, dtype = (out.size, _length(node)), torch_dtype(out)
    return lambda x, axis: function(x.permute(order).reshape(matrix)).to(dtype).reshape(out.shape)


def _by_rows_of_steps(node: Node, function: Curve) -> TorchKernel:
    finish, zero_point = finisher(node), node.inputs[0].zero_point
    return _by_rows(node, lambda rows: finish(function(rows.long() - zero_point)))


def _length(node: Node) -> int:
    x, axis = node.inputs
    return math.prod(x.shape[n] for n in node.options.axes(x, axis))
