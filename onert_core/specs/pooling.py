"""Pooling ops. Padding does not count as part of a window."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.accuracy import (
    Allowed,
    Averaged,
    Contract,
    Exact,
    Probe,
    around,
    before_activation,
    finite_limit,
    sum_error,
)
from onert_core.draw import Draw, usual
from onert_core.dtypes import Array, Shape, is_float
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Activation, Example, Op, Padding, require
from onert_core.spec.signature import QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.windows import Sliding, require_image, window_counts


def _cells(probe: Probe) -> int:
    options, (_, height, width, _) = probe.node.options, probe.node.inputs[0].shape
    return min(options.filter_height, height) * min(options.filter_width, width)


def _window_is_not_finite(probe: Probe) -> Array | None:
    (x,) = probe.inputs
    if not is_float(x.dtype):
        return None
    # Kernels may start from -FLT_MAX and clamp to FLT_MAX, so infinite results are open.
    (has_nan,) = before_activation(probe, [np.isnan(x).astype(np.float64)])
    return (has_nan > 0) | ~np.isfinite(before_activation(probe)[0])


class _NearestCode(Contract):
    """The mean of the codes, rounded once, with a tie rounded up or down."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (out,) = probe.node.outputs
        (mean,) = before_activation(probe, [probe.inputs[0].astype(np.float64)])
        return [around(probe.node, out, (mean - out.zero_point) * out.scale, 0)]


class _RootOfSum(Contract):
    """Allows half the relative error of the sum of squares, and two more roundings."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (out,), cells = probe.node.outputs, _cells(probe)
        (real,) = before_activation(probe)
        working, accumulator = probe.working(out.dtype), probe.accumulator(out.dtype)
        underflow = np.sqrt(real**2 + max(working.tiny, accumulator.tiny)) - real
        error = (sum_error(cells, accumulator.unit) / 2 + 4 * working.unit) * real + 3 * underflow
        may_overflow = ~(real**2 * cells < finite_limit(probe, out.dtype))
        return [around(probe.node, out, real, error, may_overflow)]


class _Pool(Op):
    padding: Padding = "VALID"
    stride_w: int = 1
    stride_h: int = 1
    filter_width: int
    filter_height: int
    fused_activation_function: Activation = "NONE"

    signatures = each("T -> T", f"f32 {QUANTIZED}")
    on_codes = True
    default_cases = 400

    def infer(self, x: Value) -> list[Shape]:
        require_image(x)
        window, strides = (self.filter_height, self.filter_width), (self.stride_h, self.stride_w)
        extents = window_counts(self.padding, x.shape[1:3], window, strides, (1, 1))
        return [(x.shape[0], *extents, x.shape[3])]

    def validate(self, node: Node) -> None:
        require(np.ndim(node.outputs[0].scale) == 0, "a pool takes one scale, not one per channel")

    def case_facts(self, node: Node) -> dict[str, Any]:
        batch, height, width, channels = node.inputs[0].shape
        window, strides = (self.filter_height, self.filter_width), (self.stride_h, self.stride_w)
        sliding = Sliding(batch, self.padding, (height, width), window, strides, (1, 1))
        return sliding.facts | {"channels": channels, "terms": math.prod(window)}

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        sliding = Sliding.drawn(draw, usual.POOLS, dilated=False)
        if not draw.integer(0, 3):  # a global pool, whose sum and count may outgrow 8 or 16 bits
            pixels = draw.length(600, [side**2 for side in usual.SIDES])
            height = math.isqrt(pixels) if pixels > 300 or draw.integer(0, 2) else 1
            image = height, -(-pixels // height)
            # A padded window that slid over a large image would take billions of additions.
            is_costly = sliding.padding == "SAME" and pixels > 300
            strides = image if draw.boolean() or is_costly else sliding.strides
            sliding = sliding._replace(extents=image, window=image, strides=strides)
        extents, window = sliding.extents, sliding.window
        options = cls(
            filter_height=window[0],
            filter_width=window[1],
            fused_activation_function=draw.activation(),
            **sliding.options,
        )
        return options, [draw.tensor(x, (sliding.batch, *extents, draw.length(65)))]


@builtin("AVERAGE_POOL_2D")
class AveragePool2D(_Pool):
    """The mean of each window. Quantized codes are averaged as they are, ties away from zero."""

    accuracy = Averaged(_cells)

    def contract(self, node: Node) -> Contract:
        return _NearestCode() if node.outputs[0].quantization else self.accuracy


@builtin("MAX_POOL_2D")
class MaxPool2D(_Pool):
    """The maximum of each window. Quantized codes are compared as they are."""

    accuracy = Exact(unspecified=_window_is_not_finite)


@builtin("L2_POOL_2D")
class L2Pool2D(_Pool):
    """The root of the mean square of each window."""

    signatures = ("f32 -> f32",)
    accuracy = _RootOfSum()
