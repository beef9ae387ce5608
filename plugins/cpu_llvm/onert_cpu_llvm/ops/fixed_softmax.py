"""The 8-bit softmax of LiteRT's reference, which is gemmlowp's fixed-point algorithm."""

import operator

import numpy as np

from onert_core import Array, Decline, Node
from onert_cpu_llvm.elementwise.codes import scaled, shifted_right
from onert_cpu_llvm.emit import (
    BOOL,
    I32,
    I64,
    Expr,
    Index,
    Pointer,
    call,
    const,
    loop,
    maximum,
    minimum,
)
from onert_cpu_llvm.emit.fixed_point import split_multiplier
from onert_cpu_llvm.kinds import BYTE_CODES
from onert_cpu_llvm.layer import Lowering, Site, lowers
from onert_cpu_llvm.ops.fixed_math import exp_of_negative, product, two_over_one_plus
from onert_cpu_llvm.ops.fold import fold_range, fold_row, row_lanes
from onert_cpu_llvm.ops.rows import call_rows

_ONE = 2**31 - 1
_SUM_BITS = 12  # of the sum of the powers, so many lie before the point


@lowers("SOFTMAX", dtypes=BYTE_CODES)
class FixedSoftmax(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not node.options.beta >= 0:
            raise Decline("its beta is negative")

    def lower(self, site: Site) -> None:
        (x,), (out,) = self.node.inputs, self.node.outputs
        powers = _powers(self.node.options.beta * x.scale)
        table = np.concatenate([powers, shifted_right(powers, _SUM_BITS)]).astype(np.int32)
        call_rows(site, _softmax, [site.read(x, slack=False), site.write(out)], table)


def _softmax(length: int, x: Pointer, out: Pointer, numbers: Pointer) -> None:
    lanes, table = row_lanes(length, 1), numbers.cast(I32)
    peak = fold_row(length, lanes, lambda start: (x + start).load(lanes), maximum).to(I64)

    def entry(position: Index, first: int) -> Expr:
        return table[peak + first - x[position].to(I64)].to(I64)

    total = fold_range(0, length, lambda position: entry(position, 256), operator.add)
    spare_bits = call("llvm.ctlz.i64", I64, total, const(False, BOOL))
    inverse = minimum(two_over_one_plus(total << spare_bits >> 32 & _ONE, 32) << 1, _ONE)
    shift = 63 - spare_bits + _SUM_BITS - out.element.bits
    half, limits = (1 << shift) >> 1, np.iinfo(out.element.dtype.name)
    with loop(length) as position:
        share = product(inverse, entry(position, 0), 32) + half >> shift
        out[position] = minimum(share + int(limits.min), int(limits.max)).to(out.element)


def _powers(sharpness: float) -> Array:
    """In Q0, exp(-gap * sharpness) for each gap between a code and its row's greatest."""
    multiplier, gaps = min(sharpness * 2**26, _ONE), np.arange(256)
    in_range = gaps <= 31 * 2**26 >> max(split_multiplier(multiplier)[1], 0)
    return exp_of_negative(scaled(-gaps, multiplier), 5, 32) * in_range
