"""Multiply a few rows by weights that are computed at run time, without packing the weights.

Packing would cost more than such a product. Attention over a KV cache is the main case.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from onert_cpu_llvm.buffer import ceil_div
from onert_cpu_llvm.dense.dots import Dot, LongPairs
from onert_cpu_llvm.dense.indexing import Grid, Partition, unravel
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.tile import CACHE_LINE, Tile
from onert_cpu_llvm.emit import (
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    chunks,
    const,
    current_target,
    loop,
    reduce_each,
)
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.target import Target

_SUMMED_TOGETHER = 4  # the channels whose lanes `reduce_each` adds at once
_MOST_ROWS = 16
_PREFETCH_BYTES = 4096


@dataclass(frozen=True)
class Operand:
    """A batch of matrices, and how their elements become factors."""

    element: Type
    offset: int
    """The number that is added to each code."""
    grid: Grid

    def factors(self, first: Pointer, count: int, dot: Dot) -> Expr:
        """A vector of `count` factors, and then zeros."""
        lanes = current_target().lanes * dot.depth
        values = resized(first.load(lanes, count), dot.element)
        offsets = [self.offset * (lane < count) for lane in range(lanes)]
        return values + const(offsets, dot.element) if self.offset else values


@dataclass(frozen=True)
class UnpackedProduct(Routine):
    """Its pointers are the input, the weights, and then the pointers of `Output`."""

    dot: Dot
    x: Operand
    weights: Operand
    """Its rows are the output channels. Either the terms or the channels are contiguous."""
    depth: int
    output: Output
    tile: Tile
    slices: Partition

    @property
    def work(self) -> int:
        return self.x.grid.matrices.count * self.slices.parts

    @property
    def cycles(self) -> float:
        rows = self.x.grid.matrices.count * self.x.grid.rows.count
        return rows * self.output.channels * (self.depth / 8 + 2)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        tile, inputs, kernels = self.tile, self.x.grid, self.weights.grid
        multiply = self._along_terms if kernels.step == 1 else self._along_channels
        with loop(begin, end) as unit:
            matrix, part = unravel(unit, (inputs.matrices.count, self.slices.parts))
            x = pointers[0].cast(self.x.element) + inputs.matrices.offset(matrix)
            weights = pointers[1].cast(self.weights.element) + kernels.matrices.offset(matrix)
            writer = self.output.at(pointers[2:], matrix, tile.lanes, tile.height)
            for channel, width in self.slices.tiles(part):
                channels = writer.channels(channel, width)
                for row, height in chunks(inputs.rows.count, tile.height):
                    rows = inputs.rows.pointers(x, row, height, tile.height)
                    sums = multiply(rows, weights + kernels.rows.offset(channel), width)
                    biases = [self.output.rule.start(each, self.dot.total) for each in channels]
                    totals = [[a + b for a, b in zip(s, biases, strict=True)] for s in sums]
                    writer.store(totals, writer.rows(row, height, channel), channels, width)

    def _along_terms(self, rows: list[Pointer], first: Pointer, width: int) -> list[list[Expr]]:
        """The terms of a sum lie in the lanes, which are added at the end."""
        dot, lanes, size = self.dot, current_target().lanes, first.element.size
        zeros, step = const(0, dot.total.vector(lanes)), lanes * dot.depth
        columns = [first + self.weights.grid.rows.offset(n) for n in range(width)]
        totals = [[Var(zeros) for _ in columns] for _ in rows]
        # Read ahead by whole tiles, since the hardware does not follow several short runs well.
        pitch = max(self.weights.grid.rows.offset(_SUMMED_TOGETHER), 1)
        ahead = pitch * ceil_div(_PREFETCH_BYTES, pitch * size)
        for start, length in chunks(self.depth, max(step, CACHE_LINE // size)):
            for column in columns:
                (column + start + ahead).prefetch()
            for term in range(0, length, step):
                count = min(step, length - term)
                inputs = [self.x.factors(row + start + term, count, dot) for row in rows]
                for n, column in enumerate(columns):
                    factors = self.weights.factors(column + start + term, count, dot)
                    for own, values in zip(totals, inputs, strict=True):
                        own[n].value = dot.add(own[n].value, values, factors)
        padding = [zeros] * (_SUMMED_TOGETHER - width)
        return [[reduce_each([t.value for t in own] + padding, operator.add)] for own in totals]

    def _along_channels(self, rows: list[Pointer], first: Pointer, width: int) -> list[list[Expr]]:
        """The channels lie in the lanes, as they do with packed weights."""
        dot, lanes = self.dot, self.tile.lanes
        starts = range(0, width, lanes)
        totals = [[Var(const(0, dot.total.vector(lanes))) for _ in starts] for _ in rows]
        with loop(self.depth) as term:
            line = first + term * self.weights.grid.step
            words = [dot.word(row + term, lanes, 1) for row in rows]
            for n, start in enumerate(starts):
                factors = (line + start).load(lanes, min(lanes, width - start))
                for own, word in zip(totals, words, strict=True):
                    own[n].value = dot.add(own[n].value, word, factors)
        return [[total.value for total in own] for own in totals]


def unpacked_tile(target: Target, dot: Dot, rows: int, depth: int, weights: Operand) -> Tile | None:
    """The tile for `UnpackedProduct`, or None if it is faster to pack the weights."""
    tallest, grid = target.registers // 5, weights.grid
    height = ceil_div(rows, ceil_div(rows, tallest))
    if isinstance(dot, LongPairs):
        return None
    if grid.step == 1:
        # Adding the lanes costs each row about as much as packing four terms.
        pays = depth >= target.lanes and rows <= min(depth // 4, _MOST_ROWS)
        return Tile(height, 1, _SUMMED_TOGETHER) if pays else None
    if (
        weights.element == dot.weight == dot.total
        and grid.rows.offset(1) == 1
        and rows <= 2 * tallest
    ):
        return Tile(height, 8 if height == 1 else 4, target.lanes)
    return None
