"""The Fourier transform and the magnitudes of an audio front end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Decline, Node, Value
from onert_cpu_llvm.elementwise.chain import apply_formula
from onert_cpu_llvm.elementwise.copying import as_bits
from onert_cpu_llvm.elementwise.formula import Formula
from onert_cpu_llvm.elementwise.walk import fitting_lanes, load_strided, store_strided, vectors
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I64,
    U64,
    Expr,
    Index,
    Pointer,
    absolute,
    const,
    fma,
    intrinsic,
    loop,
    select,
)
from onert_cpu_llvm.layer import Halo, Layer, Lowering, Site, lowers


@dataclass(frozen=True)
class _RealFft(Layer):
    """Radix 2, with one row in each lane. Its tables: bit-reversed positions, and the roots."""

    rows: int
    row_stride: int
    length: int
    lanes: int

    @property
    def work(self) -> int:
        return -(-self.rows // self.lanes)

    @property
    def cycles(self) -> float:
        return self.work * self.length * (2 * self.length.bit_length() + 2 * self.lanes)

    @property
    def scratch(self) -> int:
        return 2 * self.length * self.lanes * F32.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        x, result, order, roots = map(Pointer.cast, pointers, (F32, U64, I64, F32))
        lanes, bins, points = self.lanes, self.length // 2 + 1, scratch.cast(F32)
        for row in vectors(self.rows, lanes, (begin, end)):
            with loop(self.length) as n:
                real = load_strided(x + row * self.row_stride + n, self.row_stride, lanes)
                point = points + order[n] * 2 * lanes
                point.store(real)
                (point + lanes).store(const(0, real.type))
            with loop(self.length.bit_length() - 1) as stage:
                self._butterflies(points, roots, 1 << stage)
            with loop(bins) as n:
                pairs = [lane // 2 + lane % 2 * lanes for lane in range(2 * lanes)]
                numbers = (points + n * 2 * lanes).load(2 * lanes).shuffle(pairs)
                store_strided(result + row * bins + n, bins, numbers.bitcast(U64))

    def _butterflies(self, points: Pointer, roots: Pointer, half: Index) -> None:
        lanes, spacing = self.lanes, self.length // 2 // half
        with loop(self.length // 2) as number:
            turn = number & half - 1
            first = points + (2 * number - turn) * 2 * lanes
            second, root = first + half * 2 * lanes, roots + 2 * turn * spacing
            real, imaginary = second.load(lanes), (second + lanes).load(lanes)
            turned = (
                fma(real, root[0], -(imaginary * root[1])),
                fma(real, root[1], imaginary * root[0]),
            )
            for offset, part in zip((0, lanes), turned, strict=True):
                kept = (first + offset).load(lanes)
                (first + offset).store(kept + part)
                (second + offset).store(kept - part)


@lowers("RFFT2D", dtypes=["float32"])
class Rfft(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        height, self._length = node.inputs[1].data.tolist()
        if height != 1 or node.inputs[0].shape[-2] != 1 or self._length.bit_count() != 1:
            raise Decline("it transforms only single rows, at a length that is a power of two")

    def halos(self) -> dict[Value, Halo]:
        x = self.node.inputs[0]
        return {x: (*[(0, 0)] * (x.rank - 1), (0, max(self._length - x.shape[-1], 0)))}

    def lower(self, site: Site) -> None:
        ((x, halo),), (out,), length = self.halos().items(), self.node.outputs, self._length
        source, rows = site.read(x, halo=halo, packed=True), out.size // out.shape[-1]
        order = np.arange(length).reshape([2] * (length.bit_length() - 1)).T.ravel()
        roots = np.exp(-2j * np.pi * np.arange(length // 2) / length).astype(np.complex64)
        layer = _RealFft(
            rows, source.buffer.shape[-1], length, fitting_lanes(rows, site.target.lanes)
        )
        site.call(layer, source, site.write(out, packed=True), *map(site.constant, (order, roots)))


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
