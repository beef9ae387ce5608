"""The routine that quantizes a hybrid op's float input to 8 bits on each run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from onert_cpu_llvm.buffer import ceil_div
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I16,
    I32,
    U8,
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    as_expr,
    chunks,
    clamp,
    const,
    current_target,
    intrinsic,
    loop,
    maximum,
    minimum,
    reduce_each,
    reduce_lanes,
    round_to_int,
    saturate,
    select,
    stack,
)
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.numerics.convert import round_half_away

_VECTORS = 4
_SHORT_ROW = 128


@dataclass(frozen=True)
class QuantizeRows(Routine):
    """Quantizes each row with its own scale.

    The pointers are the floats, the codes, and each row's F32 scale and I32 zero point. I16 codes
    have their zero point subtracted. U8 codes and their zero point have 128 added.
    """

    rows: int
    length: int
    element: Type
    reference: Literal["symmetric", "asymmetric"] | None = None
    """If set, it rounds just as LiteRT's reference does. The default is asymmetric, and faster."""

    @property
    def work(self) -> int:
        return ceil_div(self.rows, self._group)

    @property
    def cycles(self) -> float:
        return self.rows * (20 + self.length / 3)

    @property
    def _group(self) -> int:
        """Short rows are taken in groups, so that one vector computes their scales."""
        is_short = self.length <= _SHORT_ROW
        return next(size for size in (16, _VECTORS, 1) if size <= (self.rows if is_short else 1))

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        group, together = self._group, min(self._group, _VECTORS)
        lows, highs, inverses = (stack(F32, group) for _ in range(3))
        points, lift = stack(I32, group), 128 * (self.element == U8)
        with loop(begin, end) as unit:
            first = minimum(as_expr(unit * group), self.rows - group)  # the last group may overlap
            x = pointers[0].cast(F32) + first * self.length
            with loop(0, group, together) as row:
                low, high = self._extremes([x + (row + n) * self.length for n in range(together)])
                (lows + row).store(low)
                (highs + row).store(high)
            scale, inverse, point = _METHODS[self.reference](lows.load(group), highs.load(group))
            inverses.store(inverse)
            points.store(point)
            pairs = [lane + half * group for lane in range(group) for half in range(2)]
            numbers = scale.bitcast(I32).shuffle(pairs, point + lift)
            (pointers[2].cast(I32) + first * 2).store(numbers)
            with loop(group) as row:
                codes = pointers[1].cast(self.element) + (first + row) * self.length
                self._quantize(x + row * self.length, inverses[row], points[row], codes)

    def _quantize(self, x: Pointer, inverse: Expr, zero_point: Expr, codes: Pointer) -> None:
        lanes = current_target().lanes
        for start, count in chunks(self.length, _VECTORS * lanes):
            steps = [(x + start + n).load(lanes) * inverse for n in range(0, count, lanes)]
            if self.reference:
                rounded = [(step + intrinsic("copysign", 0.5, step)).to(I32) for step in steps]
            else:
                rounded = [round_to_int(step) for step in steps]
            (codes + start).store(self._codes(rounded, zero_point), count)

    def _extremes(self, rows: Sequence[Pointer]) -> tuple[Expr, Expr]:
        """The minimum and the maximum of each row, extended to include 0. A row has one lane."""
        lanes, ways = current_target().lanes, _VECTORS if len(rows) == 1 else 1
        lows, highs = ([Var(const(0, F32.vector(lanes))) for _ in range(_VECTORS)] for _ in "lh")
        for start, count in chunks(self.length, ways * lanes):
            parts = [(row, n) for row in rows for n in range(0, count, lanes)]
            for (row, n), low, high in zip(parts, lows, highs, strict=False):
                values = (row + start + n).load(lanes, min(lanes, count - n))
                low.value, high.value = minimum(values, low.value), maximum(values, high.value)
        fold = _fold if len(rows) == 1 else reduce_each
        return fold([v.value for v in lows], minimum), fold([v.value for v in highs], maximum)

    def _codes(self, rounded: list[Expr], zero_point: Expr) -> Expr:
        if self.element == I16:
            offset = zero_point.to(I16)
            return clamp(saturate(rounded, I16), -128 - offset, 127 - offset)
        offset = zero_point + 128 * (self.element == U8)
        return saturate([steps + offset for steps in rounded], self.element)


def _fold(vectors: Sequence[Expr], combine: Callable[[Expr, Expr], Expr]) -> Expr:
    return reduce_lanes(reduce(combine, vectors), combine)


def _symmetric(low: Expr, high: Expr) -> tuple[Expr, Expr, Expr]:
    """The scale, its inverse and the zero point."""
    peak = maximum(-low, high)
    peak = select(peak.eq(0), 127, peak)
    return peak / 127, 127 / peak, const(0, I32.vector(peak.lanes))


def _asymmetric(low: Expr, high: Expr) -> tuple[Expr, Expr, Expr]:
    scale = select(low.eq(high), 1, (high - low).to(F64) / 255)
    below, above = low.to(F64) / scale, high.to(F64) / scale
    # Either end gives the zero point; the one nearer to zero gives it with less rounding error.
    real = select(128 - below < 127 + above, -128 - below, 127 - above)
    zero_point = round_half_away(minimum(maximum(real, -128), 127))
    return scale.to(F32), 1 / scale.to(F32), zero_point


def _in_float32(low: Expr, high: Expr) -> tuple[Expr, Expr, Expr]:
    scale = select(low.eq(high), 1, high * (1 / 255) - low * (1 / 255))
    inverse = 1 / scale
    return scale, inverse, -128 - round_to_int(maximum(low * inverse, -255))


_METHODS = {"symmetric": _symmetric, "asymmetric": _asymmetric, None: _in_float32}
