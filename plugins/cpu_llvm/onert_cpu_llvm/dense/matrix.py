"""The routine for all matrix products, and for all convolutions except depthwise ones."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeAlias

from onert_cpu_llvm.buffer import ALIGNMENT, ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.rules import Channels
from onert_cpu_llvm.dense.streams import Streams
from onert_cpu_llvm.dense.tile import Prefetcher, Terms, Tile, accumulate, gather_spread
from onert_cpu_llvm.dense.tiling import choose_lanes
from onert_cpu_llvm.emit import I32, Expr, Index, Pointer, Type, const, current_target, loop
from onert_cpu_llvm.loops.indexing import Grid, Partition, StridedAxes, unravel
from onert_cpu_llvm.lowering import Routine

_FEW_WEIGHT_BYTES = 32 << 10

_Tiles: TypeAlias = Iterator[tuple[Index, list[list[Expr]]]]
"""A loop over a panel's tiles. It yields each tile's first row and its sums."""


class _Block(NamedTuple):
    """The packed weights of `width` channels, and the panel of input rows that they multiply."""

    weights: Pointer
    width: int
    panel: Index
    streams: Sequence[int]
    """The offsets of the blocks of this width that are multiplied together."""


@dataclass(frozen=True)
class MatrixProduct(Routine):
    """A series of products of input rows with packed weights.

    For a convolution, a row is one pixel's window, which is read in place. The pointers are the
    input, the weights, and then the pointers of `Output`.
    """

    dot: Dot
    source: Type
    code_offset: int
    """The number that is added to the input codes when they are converted to the dot's type."""
    x: Grid
    passes: StridedAxes
    """A long sum is cut into passes whose weights fit in cache. These are their input offsets."""
    terms: Terms
    """The terms of one pass."""
    weights: StridedAxes
    """The offset of each matrix's weights."""
    row_sums: bool
    """Whether the weights have a zero point. An extra weight vector then holds it in each lane."""
    output: Output
    tile: Tile
    panels: Partition
    """Splits the rows into panels. A panel's input stays in cache for all channels."""
    slices: Streams
    """Splits the channels among threads. Several streams allow no spread and no passes."""
    estimate: float

    @property
    def work(self) -> int:
        return self.x.matrices.count * self.panels.parts * self.slices.parts

    @property
    def cycles(self) -> float:
        return self.estimate

    @property
    def scratch(self) -> int:
        return self._staged_bytes + self._partial_bytes + self.row_sums * self.panels.longest * 4

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        with loop(begin, end) as unit:
            self.emit_unit(pointers, scratch, unit)

    def emit_unit(self, pointers: Sequence[Pointer], scratch: Pointer, unit: Index) -> None:
        dot, units = self.dot, (self.x.matrices.count, self.panels.parts, self.slices.parts)
        lanes = min(choose_lanes(current_target(), self.output.channels), self._vector.lanes)
        partial = scratch + self._staged_bytes
        matrix, panel, part = unravel(unit, units)
        x = pointers[0].cast(self.source) + self.x.matrices.offset(matrix)
        weights = pointers[1].cast(dot.weight) + self.weights.offset(matrix)
        writer = self.output.at(pointers[2:], matrix, lanes, self.tile.height)
        excess = (partial + self._partial_bytes).cast(I32) + (0 - self.panels.start(panel))
        if self._is_staged:
            x = self._stage(x, panel, scratch.cast(dot.element))
        if self.row_sums:
            self._sum_rows(x, weights, panel, excess)

        for firsts, width in self.slices.tiles(part):
            streams = [n * self.slices.distance * self._channel_size for n in range(len(firsts))]
            block = _Block(weights + firsts[0] * self._channel_size, width, panel, streams)
            channels = [writer.channels(first, width) for first in firsts]
            for row, totals in self._sums(x, block, [*chain(*channels)], partial):
                if self.row_sums:
                    totals = [[t - excess[row + n] for t in ts] for n, ts in enumerate(totals)]
                for n, (first, own) in enumerate(zip(firsts, channels, strict=True)):
                    sums = [each[n * len(own) : (n + 1) * len(own)] for each in totals]
                    writer.store(sums, writer.rows(row, len(sums), first), own, width)

    def _sums(
        self, x: Pointer, block: _Block, channels: Sequence[Channels], partial: Pointer
    ) -> _Tiles:
        """The sums including the bias, with one lane for each channel."""

        def biases() -> list[Expr]:
            return [self.output.rule.start(vector, self.dot.total) for vector in channels]

        if self.passes.count > 1:
            tiles = self._in_passes(x, block, partial.cast(self.dot.total))
        elif self.dot.spread > 1:
            tiles = self._pass(x, block, lambda _, height: [self._zeros(block)] * height)
        else:
            yield from self._pass(x, block, lambda _, height: [biases()] * height)
            return
        for row, totals in tiles:
            gathered = [gather_spread(each, self.dot.spread, channels[0].lanes) for each in totals]
            yield row, [list(map(operator.add, each, biases())) for each in gathered]

    def _pass(
        self, x: Pointer, block: _Block, starts: Callable[[Index, int], list[list[Expr]]]
    ) -> _Tiles:
        ahead, tile = self._prefetcher(block), self.tile
        pitch = self.x.rows.axes[-1][1] if self.x.rows.has_one_stride(tile.height) else None
        streams = block.streams if self.slices.prefetches else ()
        for row, height in self.panels.tiles(block.panel):
            rows = self.x.rows.pointers(x, row, height, tile.height)
            operands = starts(row, height), rows, block.weights, self.terms, self.dot
            yield row, accumulate(*operands, tile.unroll, ahead, streams, pitch)

    def _in_passes(self, x: Pointer, block: _Block, partial: Pointer) -> _Tiles:
        """Compute long sums in several passes. `partial` holds the panel's sums between them."""
        first, stop = self.panels.start(block.panel), self.panels.stop(block.panel)
        zeros, lanes = self._zeros(block), self._vector.lanes

        def place(row: Index, vector: int) -> Pointer:
            return partial + ((row - first) * len(zeros) + vector) * lanes

        def kept(row: Index, height: int) -> list[list[Expr]]:
            return [
                [place(row + n, v).load(lanes) for v in range(len(zeros))] for n in range(height)
            ]

        def keep(row: Index, totals: list[list[Expr]]) -> None:
            for n, each in enumerate(totals):
                for vector, total in enumerate(each):
                    place(row + n, vector).store(total)

        with loop(first, stop) as row:
            keep(row, [zeros])
        with loop(self.passes.count) as number:
            part = block._replace(weights=block.weights + number * self._pass_size(block))
            for row, totals in self._pass(x + self.passes.offset(number), part, kept):
                keep(row, totals)
        with loop(first, stop) as row:
            yield row, kept(row, 1)

    def _zeros(self, block: _Block) -> list[Expr]:
        return [const(0, self._vector)] * ceil_div(block.width, self.tile.lanes)

    def _pass_size(self, block: _Block) -> int:
        return round_up(block.width, self.tile.lanes) * self._channel_size // self.passes.count

    @property
    def _is_staged(self) -> bool:
        return self.source != self.dot.element or self.code_offset != 0

    @property
    def _vector(self) -> Type:
        return self.dot.total.vector(self.tile.lanes * self.dot.spread)

    @property
    def _channel_size(self) -> int:
        return self.passes.count * self.terms.steps(self.dot) * self.dot.depth

    @property
    def _reach(self) -> int:
        """The number of elements that one row's input spans."""
        return self.passes.last + self.terms.taps.last + self.terms.run

    @property
    def _staged_bytes(self) -> int:
        if not self._is_staged:
            return 0
        longest = self.panels.longest_span(self.x.rows, self._reach) * self.dot.element.size
        return round_up(longest, ALIGNMENT) + 4 * ALIGNMENT

    @property
    def _partial_bytes(self) -> int:
        return (self.passes.count > 1) * self.panels.longest * self.tile.vectors * self._vector.size

    def _prefetcher(self, block: _Block) -> Prefetcher | None:
        """None if the weights are few or read only once. Hardware prefetching is enough then."""
        tiles = self.panels.tiles_per_part
        size = self.output.channels * self._channel_size * self.dot.weight.size
        if tiles > 1 and size > _FEW_WEIGHT_BYTES:
            return Prefetcher(block.weights + self._pass_size(block), tiles)
        return None

    def _stage(self, x: Pointer, panel: Index, staged: Pointer) -> Pointer:
        """Convert a panel's input to the dot's type. Gaps are kept, so offsets stay valid."""
        first, stop = self.panels.span(panel, self.x.rows, self._reach)
        lanes = current_target().vector_bytes // self.dot.element.size
        staged += 0 - first
        with loop(first, stop, 2 * lanes) as start:
            for offset in (start, start + lanes):
                codes = (x + offset).load(lanes).to(self.dot.element)
                (staged + offset).store(codes + self.code_offset)
        return staged

    def _sum_rows(self, x: Pointer, weights: Pointer, panel: Index, corrections: Pointer) -> None:
        """Find what the weights' zero point adds to each row's sums."""
        taps = StridedAxes.of(*zip(*self.passes.axes, *self.terms.taps.axes, strict=True))
        tile, terms = self.tile, Terms(self.terms.run, taps)
        block = weights + round_up(self.output.channels, tile.lanes) * self._channel_size
        starts = [const(0, self._vector)]
        for row, height in self.panels.tiles(panel):
            rows = self.x.rows.pointers(x, row, height, tile.height)
            for n, total in enumerate(
                accumulate([starts] * height, rows, block, terms, self.dot, 2)
            ):
                corrections[row + n] = gather_spread(total, self.dot.spread, 1)[0]
