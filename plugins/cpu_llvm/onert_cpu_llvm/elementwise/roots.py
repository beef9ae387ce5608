"""Quantized square roots. A code cannot represent NaN, so a negative operand fails the run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Array, Node
from onert_cpu_llvm.elementwise.interpolated import Interpolated
from onert_cpu_llvm.elementwise.tabulated import Tabulated
from onert_cpu_llvm.emit import I32, I64, Index, Pointer, Type, minimum, when
from onert_cpu_llvm.kinds import CODES
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.reduce import Fold, reduce_axes, unchanged
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.numerics.codes import scaled
from onert_cpu_llvm.numerics.fixed_math import product


@lowers("SQRT", dtypes=CODES)
@lowers("RSQRT", dtypes=["qint8", "qint16"])
class Root(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        inverse = Interpolated if node.dtype == "qint16" else _RsqrtTable
        self._table = (_SqrtTable if node.op == "SQRT" else inverse)(node)

    def lower(self, site: Site) -> None:
        (x,), least = self.node.inputs, site.temporary(np.int32, ())
        fold, widened = Fold(minimum, Type.of(x.dtype)), Formula(unchanged, codes=True)
        reduce_axes(site, site.read(x, slack=False), range(x.rank), least, fold, widened)
        fault = site.fault("the code {} is a negative number, which has no quantized square root")
        site.call(_RequireAtLeast(), least, site.constant(np.array(x.zero_point, np.int32)), fault)
        self._table.lower(site)


@dataclass(frozen=True)
class _RequireAtLeast(Routine):
    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        number, bound, fault = map(Pointer.cast, pointers, (I32, I32, I64))
        with when(number[0] < bound[0]):
            fault[0], fault[1] = 1, number[0].to(I64)


class _SqrtTable(Tabulated):
    def steps(self, x: Array) -> Array:
        scale, out_scale = self.scales
        return np.trunc(np.sqrt(x.astype(np.float32) * scale) / out_scale)  # LiteRT does not round


class _RsqrtTable(Tabulated):
    def steps(self, x: Array) -> Array:
        scale, out_scale = self.scales
        roots = scaled(
            _inverse_roots(np.maximum(x, 1)), 2.0**-20 / float(np.sqrt(scale) * out_scale)
        )
        return np.where(x > 0, roots, 255)


def _inverse_roots(x: Array) -> Array:
    """2^20 / sqrt(x) for x from 1 to 255, after five steps of Newton's method in Q3."""
    quarterings = (29 - np.frexp(x)[1]) // 2
    half, guess = x << 2 * quarterings - 2, np.full_like(x, 2**28)
    for _ in range(5):
        cube = product(product(guess, guess, 32), guess, 32) << 6
        guess = product(guess, 3 << 27, 32) - product(half, cube, 32) << 3
    mantissa = product(guess, round(math.sqrt(0.5) * 2**31), 32)
    return np.where(x > 1, product(2 ** (quarterings + 9), mantissa, 32), 2**20)
