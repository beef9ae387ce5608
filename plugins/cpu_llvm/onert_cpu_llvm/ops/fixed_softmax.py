"""The integer softmax of LiteRT's reference. On 8 bits it is gemmlowp's algorithm."""

import operator

import numpy as np

from onert_core import Array, Decline, Node
from onert_cpu_llvm.emit import (
    BOOL,
    I16,
    I32,
    I64,
    U32,
    Expr,
    Index,
    Pointer,
    call,
    const,
    maximum,
    minimum,
)
from onert_cpu_llvm.kinds import CODES
from onert_cpu_llvm.loops.fold import fold_row, row_lanes
from onert_cpu_llvm.loops.lookup import look_up
from onert_cpu_llvm.loops.nest import vectors
from onert_cpu_llvm.lowering import Lowering, Site, lowers
from onert_cpu_llvm.numerics.codes import scaled
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.numerics.fixed_math import exp_of_negative, product, two_over_one_plus
from onert_cpu_llvm.numerics.fixed_point import split_multiplier
from onert_cpu_llvm.numerics.interpolation import interpolated_table
from onert_cpu_llvm.ops.rows import call_rows

_ONE = 2**31 - 1
_SUM_BITS = 12  # the integer bits in the sum of the exponentials


@lowers("SOFTMAX", dtypes=CODES)
class FixedSoftmax(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not node.options.beta >= 0:
            raise Decline("its beta is negative")

    def lower(self, site: Site) -> None:
        (x,), (out,) = self.node.inputs, self.node.outputs
        refs, input_scale = [site.read(x, slack=False), site.write(out)], self.node.options.beta
        if x.dtype == np.int16:
            call_rows(site, _wide_softmax, refs, _wide_tables(input_scale * x.scale), I16.size)
        else:
            call_rows(site, _softmax, refs, _powers(input_scale * x.scale), U32.size)


def _sum_powers(length: int, x: Pointer, by_gap: Pointer, powers: Pointer, bits: int) -> Expr:
    """Look up and store the power of each code's gap to the maximum. Return the sum of the powers.

    Each term is first rounded by `bits` bits.
    """
    codes, lanes = row_lanes(length, x.element.size), row_lanes(length, registers=1)
    peak = fold_row(length, codes, lambda start: (x + start).load(codes), maximum)

    def terms(start: Index) -> Expr:
        found = look_up(peak - (x + start).load(lanes), by_gap)
        (powers + start).store(found)
        return (found + (1 << bits >> 1) >> bits).to(I64)

    return fold_row(length, lanes, terms, operator.add)  # the maximum's own term makes it positive


def _softmax(length: int, x: Pointer, out: Pointer, numbers: Pointer, scratch: Pointer) -> None:
    lanes, powers = row_lanes(length, registers=1), scratch.cast(U32)
    total = _sum_powers(length, x, numbers.cast(U32), powers, _SUM_BITS)
    spare_bits = _leading_zeros(total)
    inverse = minimum(two_over_one_plus(total << spare_bits >> 32 & _ONE, 32) << 1, _ONE).to(U32)
    shift = 63 - spare_bits + _SUM_BITS - out.element.bits
    half, least = (1 << shift) >> 1, int(np.iinfo(out.element.dtype.name).min)
    for start in vectors(length, lanes):
        shares = product((powers + start).load(lanes).to(I64), inverse.to(I64), 32) + half >> shift
        (out + start).store(resized(shares.to(I32) + least, out.element))


def _powers(input_scale: float) -> Array:
    """exp(-gap * input_scale) in Q0, for each gap between a code and the maximum of its row."""
    multiplier, gaps = min(input_scale * 2**26, _ONE), np.arange(256)
    in_range = gaps <= 31 * 2**26 >> max(split_multiplier(multiplier)[1], 0)
    return (exp_of_negative(scaled(-gaps, multiplier), 5, 32) * in_range).astype(np.uint32)


def _wide_softmax(
    length: int, x: Pointer, out: Pointer, numbers: Pointer, scratch: Pointer
) -> None:
    lanes, powers = row_lanes(length, registers=1), scratch.cast(I16)
    total = _sum_powers(length, x, numbers.cast(I16), powers, 0)
    bits = 64 - _leading_zeros(total)
    fraction = minimum(((total << 18 >> bits) + 1 >> 1) - 2**16, 2**16 - 1)
    inverse = numbers.cast(I16)[fraction + 2**16].to(I64)
    for start in vectors(length, lanes):
        shares = (powers + start).load(lanes).to(I64) * inverse + (1 << bits - 2) >> bits - 1
        (out + start).store(resized(shares.to(I32), I16))


def _wide_tables(input_scale: float) -> Array:
    """Two Q0 tables: exp(-gap * input_scale) for each gap, then 1 / (1 + x) for x from 0 to 1."""
    step = np.float64(1 / 65535)
    powers = interpolated_table(np.exp, -65535 * (10 * step), 0.0, 2 * step)
    inverses = interpolated_table(lambda x: 1 / (1 + x), 0.0, 65535 * step, 2 * step)
    places = 65535 + scaled(-np.arange(2**16), input_scale / (10 / 65535))
    return np.concatenate([powers[np.maximum(places, 0)], inverses])


def _leading_zeros(x: Expr) -> Expr:
    return call("llvm.ctlz.i64", I64, x, const(False, BOOL))
