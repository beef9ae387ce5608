"""Multiply a few rows by weights that are computed at run time, without packing the weights.

Packing would cost more than such a product. Attention over a KV cache is the main case.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from onert_cpu_llvm.buffer import ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot, LongPairs
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.streams import CACHE_LINE, read_ahead
from onert_cpu_llvm.dense.tile import Tile
from onert_cpu_llvm.emit import (
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    as_expr,
    chunks,
    const,
    current_target,
    loop,
    minimum,
    reduce_each,
)
from onert_cpu_llvm.loops.indexing import Grid, Partition, unravel
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.target import Target

_SUMMED_TOGETHER = 4  # the channels whose lanes `reduce_each` adds at once
_MOST_ROWS = 16
_MOST_CHANNELS = 512  # their sums stay in the first-level cache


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

    @property
    def scratch(self) -> int:
        return self.tile.height * self._sums_per_row * self.dot.total.size

    @property
    def _sums_per_row(self) -> int:
        return round_up(self.slices.size, self.tile.lanes) + _SUMMED_TOGETHER

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        tile, inputs, kernels = self.tile, self.x.grid, self.weights.grid
        multiply = self._along_terms if kernels.step == 1 else self._along_channels
        sums = [scratch.cast(self.dot.total) + n * self._sums_per_row for n in range(tile.height)]
        with loop(begin, end) as unit:
            matrix, part = unravel(unit, (inputs.matrices.count, self.slices.parts))
            x = pointers[0].cast(self.x.element) + inputs.matrices.offset(matrix)
            weights = pointers[1].cast(self.weights.element) + kernels.matrices.offset(matrix)
            writer = self.output.at(pointers[2:], matrix, tile.lanes, tile.height)
            for channel, width in self.slices.tiles(part):
                for row, height in chunks(inputs.rows.count, tile.height):
                    rows = inputs.rows.pointers(x, row, height, tile.height)
                    multiply(rows, weights + kernels.rows.offset(channel), width, sums[:height])
                    for start, count in chunks(width, tile.lanes):
                        (own,) = writer.channels(channel + start, count)
                        bias = self.output.rule.start(own, self.dot.total)
                        totals = [[(s + start).load(tile.lanes) + bias] for s in sums[:height]]
                        writer.store(
                            totals, writer.rows(row, height, channel + start), [own], count
                        )

    def _along_terms(
        self, rows: list[Pointer], first: Pointer, width: int, sums: list[Pointer]
    ) -> None:
        """The terms lie in the lanes. The channels are read as four streams, far apart."""
        distance, pitch = ceil_div(width, _SUMMED_TOGETHER), self.weights.grid.rows.offset(1)
        with loop(distance) as channel:
            # The last streams may pass the end. They then repeat the last channel, unused.
            numbers = [as_expr(channel + n * distance) for n in range(_SUMMED_TOGETHER)]
            inside = [minimum(n, width - 1) if width % _SUMMED_TOGETHER else n for n in numbers]
            totals = self._dots(rows, [first + number * pitch for number in inside])
            for own, total in zip(sums, totals, strict=True):
                for lane, number in enumerate(numbers):
                    own[number] = total[lane]

    def _dots(self, rows: list[Pointer], columns: list[Pointer]) -> list[Expr]:
        """For each row, a vector of its products with the columns."""
        dot, lanes = self.dot, self.tile.lanes
        zeros, step = const(0, dot.total.vector(lanes)), lanes * dot.depth
        totals = [[Var(zeros) for _ in columns] for _ in rows]
        for start, length in chunks(self.depth, max(step, CACHE_LINE // self.weights.element.size)):
            for column in columns:
                read_ahead(column + start, length)
            for term in range(0, length, step):
                count = min(step, length - term)
                inputs = [self.x.factors(row + start + term, count, dot) for row in rows]
                for n, column in enumerate(columns):
                    factors = self.weights.factors(column + start + term, count, dot)
                    for own, values in zip(totals, inputs, strict=True):
                        own[n].value = dot.add(own[n].value, values, factors)
        return [reduce_each([total.value for total in own], operator.add) for own in totals]

    def _along_channels(
        self, rows: list[Pointer], first: Pointer, width: int, sums: list[Pointer]
    ) -> None:
        """The channels lie in the lanes, as they do with packed weights."""
        dot, lanes = self.dot, self.tile.lanes
        for channel, count in chunks(width, self.tile.width):
            starts = range(0, count, lanes)
            totals = [[Var(const(0, dot.total.vector(lanes))) for _ in starts] for _ in rows]
            with loop(self.depth) as term:
                line = first + channel + term * self.weights.grid.step
                words = [dot.word(row + term, lanes, 1) for row in rows]
                for n, start in enumerate(starts):
                    factors = (line + start).load(lanes, min(lanes, count - start))
                    for own, word in zip(totals, words, strict=True):
                        own[n].value = dot.add(own[n].value, word, factors)
            for place, own in zip(sums, totals, strict=True):
                for start, total in zip(starts, own, strict=True):
                    (place + channel + start).store(total.value)


def unpacked_slices(channels: int, tile: Tile, threads: int) -> Partition:
    """Split the channels into blocks, and the blocks among threads."""
    size = min(round_up(ceil_div(channels, threads), tile.width), _MOST_CHANNELS)
    return Partition(channels, size, max(1, min(threads, channels // size)))


def unpacked_tile(target: Target, dot: Dot, rows: int, depth: int, weights: Operand) -> Tile | None:
    """The tile for `UnpackedProduct`, or None if it is faster to pack the weights."""
    tallest, grid = target.registers // 5, weights.grid
    height = ceil_div(rows, ceil_div(rows, tallest))
    if isinstance(dot, LongPairs):
        return None
    if grid.step == 1:
        # Adding the lanes costs each row about as much as packing four terms.
        pays = depth >= target.lanes and rows <= min(depth // 4, _MOST_ROWS)
        return Tile(height, 1, target.lanes) if pays else None
    if (
        weights.element == dot.weight == dot.total
        and grid.rows.offset(1) == 1
        and rows <= 2 * tallest
    ):
        return Tile(height, 8 if height == 1 else 4, target.lanes)
    return None
