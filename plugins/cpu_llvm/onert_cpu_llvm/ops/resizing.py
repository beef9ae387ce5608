"""Ops that resize an image. The source positions are computed at compile time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onert_core import Array, Node
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import (
    F32,
    I32,
    I64,
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    as_expr,
    current_target,
    fma,
    loop,
    when,
)
from onert_cpu_llvm.kinds import CODES
from onert_cpu_llvm.loops.copying import as_bits, copy_block
from onert_cpu_llvm.loops.nest import fitting_lanes, nest, typed, vectors
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.numerics.codes import nearest
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.views import coalesce, leading, pick_axes

_FIXED_BITS = 10


class _Taps(NamedTuple):
    """For each output position on an axis: its two input positions, and the second's weight."""

    cells: Array
    weights: Array


@dataclass(frozen=True)
class _ResizeRoutine(Routine):
    """Its pointers are the source, the result, the tables for rows, and the tables for columns."""

    source: Buffer
    result: Buffer

    @property
    def work(self) -> int:
        return self.result.shape[0] * self.result.shape[1]

    @property
    def cycles(self) -> float:
        return self.result.size / 4

    def lines(self, pointers: Sequence[Pointer], line: Index) -> tuple[Index, Pointer, Pointer]:
        """For a work unit: its row number, its source image, and the address of its result row."""
        source, result = typed(pointers, self.source, self.result)
        image, row = line // self.result.shape[1], line % self.result.shape[1]
        out = result + image * self.result.strides[0] + row * self.result.strides[1]
        return row, source + image * self.source.strides[0], out

    def lanes(self, extent: int, element: Type) -> int:
        return fitting_lanes(extent, 4 * current_target().vector_bytes // element.size, 8)


@dataclass(frozen=True)
class _NearestRoutine(_ResizeRoutine):
    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        rows, columns = (pointer.cast(I64) for pointer in pointers[2:])
        pixel = pick_axes(self.result, [3])
        with loop(begin, end) as line:
            row, image, out = self.lines(pointers, line)
            image += rows[row]
            with loop(self.result.shape[2]) as column:
                copy_block(
                    pixel, pixel, image + columns[column], out + column * self.result.strides[2]
                )


@dataclass(frozen=True)
class _Separable(_ResizeRoutine):
    """Resizes two source rows horizontally into scratch, then blends output rows from them."""

    element: Type
    bits: tuple[int, int]
    """For integers, the number of fractional bits in the row weights and the column weights."""

    @property
    def scratch(self) -> int:
        return 2 * self.result.shape[2] * self.result.shape[3] * self.element.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        rows, row_weights = pointers[2].cast(I64), pointers[3].cast(self.element)
        wide = Buffer.packed(self.element.dtype, self.result.shape[2:])
        stretched = scratch.cast(self.element)
        buffers = coalesce([wide, pick_axes(self.result, [2, 3])])
        extent = buffers[0].shape[-1]
        lanes = self.lanes(extent, self.element) if buffers[1].strides[-1] == 1 else 1
        held = [Var(as_expr(0)), Var(as_expr(0))]
        with loop(begin, end) as line:
            row, image, out = self.lines(pointers, line)
            wanted = [(image + rows[2 * row + side]).address.to(I64) for side in (0, 1)]
            with when(wanted[0].ne(held[0].value) | wanted[1].ne(held[1].value)):
                with loop(2) as side:
                    self._stretch(
                        pointers, image + rows[2 * row + side], stretched + side * wide.size
                    )
                held[0].value, held[1].value = wanted
            weight = row_weights[row]
            with nest([*map(leading, buffers)], [stretched, out]) as (upper, target):
                for start in vectors(extent, lanes):
                    pair = [(upper + start + offset).load(lanes) for offset in (0, wide.size)]
                    result = self._rounded(_blend(pair, weight, self.bits[0]))
                    (target + start * buffers[1].strides[-1]).store(resized(result, out.element))

    def _stretch(self, pointers: Sequence[Pointer], source: Pointer, out: Pointer) -> None:
        columns, weights = pointers[4].cast(I64), pointers[5].cast(self.element)
        channels = self.result.shape[3]
        lanes = self.lanes(channels, self.element)
        with loop(self.result.shape[2]) as column:
            cells, weight = (
                [source + columns[2 * column + side] for side in (0, 1)],
                weights[column],
            )
            for start in vectors(channels, lanes, unroll=True):
                pair = [(cell + start).load(lanes).to(self.element) for cell in cells]
                (out + column * channels + start).store(_blend(pair, weight, self.bits[1]))

    def _rounded(self, total: Expr) -> Expr:
        """Remove the fractional bits, rounding ties away from zero."""
        if not (bits := sum(self.bits)):
            return total
        toward_zero = total >> total.type.bits - 1 if total.type.kind == "i" else 0
        return total + (1 << bits - 1) + toward_zero >> bits


def _blend(pair: Sequence[Expr], weight: Expr, bits: int) -> Expr:
    first, second = pair
    if first.type.is_float:
        return fma(second, weight, first * (1.0 - weight))
    return (first << bits) + (second - first) * weight


@dataclass(frozen=True)
class _FourTerms(_ResizeRoutine):
    """For uint8 with inexact weights, where the order of LiteRT's float32 steps affects codes."""

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        def neighbours(first: int, index: Index) -> list[tuple[Expr, Expr]]:
            cells, weight = (
                pointers[first].cast(I64) + 2 * index,
                pointers[first + 1].cast(F32)[index],
            )
            return [(cells[0], 1.0 - weight), (cells[1], weight)]

        channels = self.result.shape[3]
        lanes = self.lanes(channels, F32)
        with loop(begin, end) as line:
            row, image, out = self.lines(pointers, line)
            vertical = neighbours(2, row)
            with loop(self.result.shape[2]) as column:
                horizontal = neighbours(4, column)
                for start in vectors(channels, lanes):
                    a, b, c, d = (
                        (image + y + x + start).load(lanes).to(I32).to(F32) * down * across
                        for x, across in horizontal
                        for y, down in vertical
                    )
                    codes = resized((a + b + c + d + 0.5).to(I32), out.element)
                    (out + column * self.result.strides[2] + start).store(codes)


@lowers("RESIZE_NEAREST_NEIGHBOR", dtypes=("float32", *CODES))
class Nearest(Lowering):
    def lower(self, site: Site) -> None:
        node = self.node
        source, result = site.read(node.inputs[0], slack=False), site.write(node.outputs[0])
        tables = []
        for axis in (1, 2):
            cells = (nearest if node.options.align_corners else np.floor)(_centres(node, axis))
            cells = cells.astype(np.int64).clip(0, source.buffer.shape[axis] - 1)
            tables.append(site.constant(cells * source.buffer.strides[axis]))
        site.call(
            _NearestRoutine(as_bits(source.buffer), as_bits(result.buffer)), source, result, *tables
        )


@lowers("RESIZE_BILINEAR", dtypes=("float32", *CODES))
class Bilinear(Lowering):
    def lower(self, site: Site) -> None:
        x, (out,) = self.node.inputs[0], self.node.outputs
        source, result = site.read(x, slack=False), site.write(out)
        taps = [self._taps(axis) for axis in (1, 2)]
        rows, columns = (_bits_after_point(each.weights) for each in taps)
        routine: Routine
        # With so few bits LiteRT's float32 arithmetic is exact, so integers give the same result.
        if x.dtype.kind == "i" or (x.dtype.kind == "u" and rows + columns <= 14):
            needed = 8 * x.dtype.itemsize + rows + columns
            element = Type(x.dtype.kind, next(n for n in (16, 32, 64) if n >= needed))
            routine = _Separable(source.buffer, result.buffer, element, (rows, columns))
        elif x.dtype.kind == "u":
            element, rows, columns = F32, 0, 0
            routine = _FourTerms(source.buffer, result.buffer)
        else:
            element, rows, columns = F32, 0, 0
            routine = _Separable(source.buffer, result.buffer, F32, (0, 0))
        tables = []
        for (cells, weights), bits, stride in zip(
            taps, (rows, columns), source.buffer.strides[1:], strict=False
        ):
            tables += [cells * stride, (weights * 2**bits).astype(element.dtype)]
        site.call(routine, source, result, *map(site.constant, tables))

    def _taps(self, axis: int) -> _Taps:
        node, halves = self.node, self.node.options.half_pixel_centers
        if node.inputs[0].dtype.kind == "i":
            old, new = _ratio(node, axis)
            step = ((old << _FIXED_BITS) + new // 2) // new
            start = (step - 2**_FIXED_BITS) // 2 if halves else 0
            positions = (start + step * np.arange(node.outputs[0].shape[axis])) / 2**_FIXED_BITS
        else:
            positions = _centres(node, axis) - np.float32(halves / 2)
        ends = np.stack([np.floor(positions), np.ceil(positions)], 1)
        cells = ends.clip(0, node.inputs[0].shape[axis] - 1)
        weights = positions - cells[:, 0]
        if node.dtype != "quint8":  # if both positions are equal, the weight must have no effect
            weights[cells[:, 0] == cells[:, 1]] = 0
        return _Taps(cells.astype(np.int64), weights)


def _ratio(node: Node, axis: int) -> tuple[int, int]:
    old, new = node.inputs[0].shape[axis], node.outputs[0].shape[axis]
    return (old - 1, new - 1) if node.options.align_corners and new > 1 else (old, new)


def _centres(node: Node, axis: int) -> Array:
    old, new = map(np.float32, _ratio(node, axis))
    places = np.arange(node.outputs[0].shape[axis], dtype=np.float32)
    return (places + np.float32(node.options.half_pixel_centers / 2)) * (old / new)


def _bits_after_point(weights: Array) -> int:
    return next((bits for bits in range(24) if not (weights * 2**bits % 1).any()), 24)
