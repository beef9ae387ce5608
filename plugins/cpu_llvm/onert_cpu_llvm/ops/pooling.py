"""Pooling ops. A window includes only input elements, never padding."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from onert_core import Decline, Node
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I32,
    Expr,
    Index,
    Pointer,
    absolute,
    as_expr,
    clamp,
    current_target,
    intrinsic,
    loop,
    maximum,
    minimum,
    select,
)
from onert_cpu_llvm.kinds import CODES
from onert_cpu_llvm.loops.fold import fold_range
from onert_cpu_llvm.loops.nest import fitting_lanes, typed, vectors
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.numerics.activations import result_limits
from onert_cpu_llvm.numerics.convert import resized


class _Axis(NamedTuple):
    extent: int
    places: int
    taps: int
    stride: int

    def window(self, place: Index) -> tuple[Index, Index]:
        """The first input position under the window at this output position, and their count."""
        overhang = (self.places - 1) * self.stride + self.taps - self.extent
        if overhang <= 0:
            return place * self.stride, self.taps
        start = as_expr(place * self.stride - overhang // 2)
        first = maximum(start, 0)
        return first, minimum(start + self.taps, self.extent) - first

    @property
    def most(self) -> int:
        return min(self.taps, self.extent)


@dataclass(frozen=True)
class _PoolRoutine(Routine):
    op: str
    source: Buffer
    result: Buffer
    down: _Axis
    across: _Axis
    limits: tuple[float, float]
    even_from: int | None
    """If a mean rounds ties to even, the zero point from which its steps are counted."""

    @property
    def work(self) -> int:
        return self.result.shape[0] * self.result.shape[1]

    @property
    def cycles(self) -> float:
        return self.result.size * self.down.most * self.across.most / 8

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        source, result = typed(pointers, self.source, self.result)
        (_, rows, columns, channels), old, new = (
            self.result.shape,
            self.source.strides,
            self.result.strides,
        )
        size = self.source.itemsize if self.op == "MAX_POOL_2D" else 4
        lanes = fitting_lanes(channels, 4 * current_target().vector_bytes // size, 8)
        with loop(begin, end) as line, loop(columns) as column:
            image, row = line // rows, line % rows
            (top, height), (left, width) = self.down.window(row), self.across.window(column)
            corner = source + image * old[0] + top * old[1] + left * old[2]
            out = result + image * new[0] + row * new[1] + column * new[2]
            for start in vectors(channels, lanes):
                pooled = self._pooled(corner + start, height, width, lanes)
                (out + start).store(resized(clamp(pooled, *self.limits), out.element))

    def _pooled(self, corner: Pointer, height: Index, width: Index, lanes: int) -> Expr:
        combine = maximum if self.op == "MAX_POOL_2D" else operator.add

        def cell(y: Index, x: Index) -> Expr:
            value = (corner + y * self.source.strides[1] + x * self.source.strides[2]).load(lanes)
            if self.op == "AVERAGE_POOL_2D" and not value.type.is_float:
                return value.to(I32)
            return value * value if self.op == "L2_POOL_2D" else value

        total = fold_range(
            0, height, lambda y: fold_range(0, width, partial(cell, y), combine), combine
        )
        if self.op == "MAX_POOL_2D":
            return total
        cells = as_expr(height * width).to(I32)
        if not total.type.is_float:
            return self._rounded_mean(total, cells)
        mean = total / cells.to(F32)
        return intrinsic("sqrt", mean) if self.op == "L2_POOL_2D" else mean

    def _rounded_mean(self, total: Expr, cells: Expr) -> Expr:
        """Divide and round. Float division is exact enough if the sum fits."""
        largest = self.down.most * self.across.most << 8 * self.source.itemsize
        real = F32 if largest < 2**23 else F64
        if self.even_from is not None:
            steps = (total - cells * self.even_from).to(real) / cells.to(real)
            return intrinsic("rint", steps).to(I32) + self.even_from
        size = ((absolute(total) + (cells >> 1)).to(real) / cells.to(real)).to(I32)
        return select(total < 0, -size, size)


@lowers("AVERAGE_POOL_2D", "MAX_POOL_2D", dtypes=("float32", *CODES))
@lowers("L2_POOL_2D", dtypes=["float32"])
class Pool(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        options, (x,), (out,) = node.options, node.inputs, node.outputs
        self._down = _Axis(x.shape[1], out.shape[1], options.filter_height, options.stride_h)
        self._across = _Axis(x.shape[2], out.shape[2], options.filter_width, options.stride_w)
        cells = self._down.most * self._across.most
        if node.dtype in CODES and cells << 8 * x.dtype.itemsize >= 2**31:
            raise Decline("its sums may not fit in 32 bits")

    def lower(self, site: Site) -> None:
        (x,), (out,), limits = self.node.inputs, self.node.outputs, result_limits(self.node)
        source, result = site.read(x, slack=False), site.write(out)
        even_from = out.zero_point if out.quantization and out.quantization.ties_to_even else None
        routine = _PoolRoutine(
            self.node.op, source.buffer, result.buffer, self._down, self._across, limits, even_from
        )
        site.call(routine, source, result)
