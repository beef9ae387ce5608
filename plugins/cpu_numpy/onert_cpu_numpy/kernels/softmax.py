"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

import math
from collections.abc import Callable

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy import fixed_math, real_math
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import (
    INT32_MAX,
    doubling_high_multiply,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)
from onert_cpu_numpy.tables import interpolate, segment_table

_EIGHT_BIT = ("qint8", "quint8")
_LOG_2 = round(math.log(2) * 2**26)  # in Q5


@backend.kernel("SOFTMAX")
def softmax(node: Node) -> Kernel:
    def run(x: Array) -> Array:
        powers = real_math.exp(-_below_maximum(x) * node.options.beta)
        return powers / _row_sums(powers)

    return real_math.widened(run)


@backend.kernel("LOG_SOFTMAX")
def log_softmax(node: Node) -> Kernel:
    def run(x: Array) -> Array:
        logits = -_below_maximum(x)
        return logits - real_math.log(_row_sums(real_math.exp(logits)))

    return real_math.widened(run)


@backend.kernel("SOFTMAX", dtypes=_EIGHT_BIT)
def softmax_8_bit(node: Node) -> Kernel:
    _, powers = _logits_and_powers(node.options.beta * node.inputs[0].scale)
    info = np.iinfo(node.outputs[0].dtype)

    def run(gaps: Array) -> Array:
        numerators = powers[gaps]
        inverse, bits = fixed_math.reciprocal(_row_sums(rounding_shift_right(numerators, 12)))
        shares = doubling_high_multiply(inverse, numerators)
        return rounding_shift_right(shares, bits + 12 - info.bits) + info.min

    return _on_gaps(node, run)


@backend.kernel("LOG_SOFTMAX", dtypes=_EIGHT_BIT)
def log_softmax_8_bit(node: Node) -> Kernel:
    logits, powers = _logits_and_powers(node.inputs[0].scale)
    terms = rounding_shift_right(powers, 12)

    def run(gaps: Array) -> Array:
        total = _row_sums(terms[gaps])
        halvings = np.maximum(fixed_math.bit_length(total) - 31, 0)  # if it outgrows 32 bits
        log_total = fixed_math.log(total >> halvings, 12) + halvings * _LOG_2
        return rounding_shift_right(logits[gaps] - log_total, 22) + node.outputs[0].zero_point

    return _on_gaps(node, run)


@backend.kernel("SOFTMAX", dtypes=["qint16"])
def softmax_16_bit(node: Node) -> Kernel:
    unit = 1 / np.float64(65535)
    exp = segment_table(np.exp, 10 / np.float64(65535), 32767, 2 * unit)  # over [-10, 0]
    one_over_one_plus = segment_table(lambda x: 1 / (1 + x), unit, -32768, 2 * unit)
    logit_scale = node.inputs[0].scale * node.options.beta
    multiplier = quantize_multiplier(logit_scale / (10 / 65535))

    def run(gaps: Array) -> Array:
        powers = interpolate(exp, np.maximum(rescale(-gaps, *multiplier) + 32767, -32768))
        total = _row_sums(powers)
        bits = fixed_math.bit_length(total)
        mantissa = ((total << 18 >> bits) + 1) >> 1  # from 1 to 2, with 16 fractional bits
        inverse = interpolate(one_over_one_plus, np.minimum(mantissa - 3 * 32768, 32767))
        return rounding_shift_right(powers * inverse, bits - 1)

    return _on_gaps(node, run)


def _logits_and_powers(scale: float) -> tuple[Array, Array]:
    """Two tables, indexed by (row maximum - code): the logit in Q5, and its exp in Q0."""
    q, exponent = quantize_multiplier(min(scale * 2**26, INT32_MAX))
    gaps = np.arange(256)
    fits = gaps <= (31 << 26) >> max(int(exponent), 0)
    logits = np.where(fits, rescale(-gaps, q, exponent), -(2**31))
    return logits, np.where(fits, fixed_math.exp_on_negative(logits, 5), 0)


def _on_gaps(node: Node, function: Callable[[Array], Array]) -> Kernel:
    """Make a kernel that applies `function` to (row maximum - code), and saturates the result."""
    (out,) = node.outputs
    info = np.iinfo(out.dtype)
    if not out.size:
        return lambda codes: np.empty(out.shape, out.dtype)

    def run(codes: Array) -> Array:
        result = function(_below_maximum(codes.astype(np.int64)))
        return result.clip(info.min, info.max).astype(out.dtype)

    return run


def _below_maximum(x: Array) -> Array:
    return x.max(-1, keepdims=True) - x if x.size else x


def _row_sums(x: Array) -> Array:
    return x.sum(-1, keepdims=True)
