"""The Fourier transform and the magnitudes of an audio front end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Decline, Node, Value
from onert_cpu_llvm.buffer import Halo
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I64,
    U64,
    Expr,
    Index,
    Pointer,
    absolute,
    concat,
    fma,
    intrinsic,
    loop,
    select,
)
from onert_cpu_llvm.loops.chain import apply_formula
from onert_cpu_llvm.loops.copying import as_bits
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.nest import fitting_lanes, store_strided, vectors
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers


@dataclass(frozen=True)
class _RealFft(Routine):
    """A radix-2 FFT with one row in each lane. Each pair of samples is one complex number.

    Its tables are the pairs' bit-reversed positions, and the roots of unity.
    """

    rows: int
    row_stride: int
    length: int
    lanes: int

    @property
    def work(self) -> int:
        return -(-self.rows // self.lanes)

    @property
    def cycles(self) -> float:
        return self.work * self.length * (self.length.bit_length() + self.lanes)

    @property
    def scratch(self) -> int:
        return self.length * self.lanes * F32.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        x, result, order, roots = map(Pointer.cast, pointers, (F32, U64, I64, F32))
        lanes, count, points = self.lanes, self.length // 2, scratch.cast(F32)
        for row in vectors(self.rows, lanes, (begin, end)):
            with loop(count) as n:
                first = x + row * self.row_stride + 2 * n
                pairs = concat([(first + lane * self.row_stride).load(2) for lane in range(lanes)])
                (points + order[n] * 2 * lanes).store(concat([pairs[0::2], pairs[1::2]]))
            with loop(count.bit_length() - 1) as stage:
                self._butterflies(points, roots, 1 << stage)
            with loop(count + 1) as n:
                interleaved = [lane // 2 + lane % 2 * lanes for lane in range(2 * lanes)]
                numbers = concat(self._real_bin(points, roots, n)).shuffle(interleaved)
                store_strided(result + row * (count + 1) + n, count + 1, numbers.bitcast(U64))

    def _point(self, points: Pointer, position: Index) -> tuple[Expr, Expr]:
        real = points + position * 2 * self.lanes
        return real.load(self.lanes), (real + self.lanes).load(self.lanes)

    def _butterflies(self, points: Pointer, roots: Pointer, half: Index) -> None:
        spacing = self.length // 2 // half
        with loop(self.length // 4) as number:
            turn = number & half - 1
            first = 2 * number - turn
            kept = concat(self._point(points, first))
            turned = concat(
                _twiddled(*self._point(points, first + half), roots + 2 * turn * spacing)
            )
            (points + first * 2 * self.lanes).store(kept + turned)
            (points + (first + half) * 2 * self.lanes).store(kept - turned)

    def _real_bin(self, points: Pointer, roots: Pointer, n: Index) -> list[Expr]:
        """Bin `n` of the real transform, from the mixed transforms of the even and odd samples."""
        last = self.length // 2 - 1
        a, b = (part * 0.5 for part in self._point(points, n & last))
        c, d = (part * 0.5 for part in self._point(points, -n & last))
        odd = _twiddled(b + d, c - a, roots + 2 * n)
        return [a + c + odd[0], b - d + odd[1]]


def _twiddled(real: Expr, imaginary: Expr, root: Pointer) -> tuple[Expr, Expr]:
    return fma(real, root[0], -(imaginary * root[1])), fma(real, root[1], imaginary * root[0])


@lowers("RFFT2D", dtypes=["float32"])
class Rfft(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        height, self._length = node.inputs[1].data.tolist()
        if height != 1 or node.inputs[0].shape[-2] != 1:
            raise Decline("it transforms only single rows")
        if self._length < 2 or self._length.bit_count() != 1:
            raise Decline("its length must be a power of two, from 2 up")

    def halos(self) -> dict[Value, Halo]:
        x = self.node.inputs[0]
        return {x: (*[(0, 0)] * (x.rank - 1), (0, max(self._length - x.shape[-1], 0)))}

    def lower(self, site: Site) -> None:
        ((x, halo),), (out,), length = self.halos().items(), self.node.outputs, self._length
        source, rows = site.read(x, halo=halo, packed=True), out.size // out.shape[-1]
        order = np.arange(length // 2).reshape([2] * (length.bit_length() - 2)).T.ravel()
        roots = np.exp(-2j * np.pi * np.arange(length // 2 + 1) / length).astype(np.complex64)
        routine = _RealFft(
            rows, source.buffer.shape[-1], length, fitting_lanes(rows, site.target.lanes)
        )
        site.call(
            routine, source, site.write(out, packed=True), *map(site.constant, (order, roots))
        )


@lowers("COMPLEX_ABS", dtypes=["complex64"])
class Magnitude(Lowering):
    def lower(self, site: Site) -> None:
        x, result = site.read(self.node.inputs[0], slack=False), site.write(self.node.outputs[0])
        apply_formula(site, Formula(_magnitude), [x.viewed(as_bits(x.buffer))], result, 40)


def _magnitude(pairs: Expr) -> Expr:
    parts = pairs.bitcast(F32)
    real, imaginary = parts[0::2].to(F64), parts[1::2].to(F64)
    length = intrinsic("sqrt", real * real + imaginary * imaginary)
    return select(absolute(real).eq(np.inf) | absolute(imaginary).eq(np.inf), np.inf, length).to(
        F32
    )
