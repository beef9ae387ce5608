"""The layer that runs every convolution but the depthwise, and every matrix product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.tile import Lookahead, Terms, Tile, accumulate
from onert_cpu_llvm.dense.walk import Grid, Split, Walk, round_up, unravel
from onert_cpu_llvm.emit import I32, Index, Pointer, Type, const, current_target, loop
from onert_cpu_llvm.layer import ALIGNMENT, Layer

_FEW_WEIGHT_BYTES = 32 << 10


@dataclass(frozen=True)
class MatrixProduct(Layer):
    """A series of products of input rows with packed weights.

    A convolution's row is the window of one pixel, read where it lies. The pointers are the
    input, the weights and then the output's.
    """

    dot: Dot
    source: Type
    lift: int
    """What is added to the input's codes on their way to the dot's type."""
    x: Grid
    terms: Terms
    weights: Walk
    """Where each matrix's weights begin."""
    row_sums: bool
    """Whether weights have a zero point. One more vector of them then holds it in every lane."""
    output: Output
    tile: Tile
    panels: Split
    slices: Split
    estimate: float

    @property
    def work(self) -> int:
        return self.x.matrices.count * self.panels.parts * self.slices.parts

    @property
    def cycles(self) -> float:
        return self.estimate

    @property
    def scratch(self) -> int:
        return self._staged_bytes + self.row_sums * self.panels.total * I32.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        dot, tile, units = self.dot, self.tile, (self.x.matrices.count, self.panels.parts)
        corrections = (scratch + self._staged_bytes).cast(I32)
        with loop(begin, end) as unit:
            matrix, panel, part = unravel(unit, (*units, self.slices.parts))
            x = pointers[0].cast(self.source) + self.x.matrices.offset(matrix)
            weights = pointers[1].cast(dot.weight) + self.weights.offset(matrix)
            sink = self.output.at(pointers[2:], matrix, tile.lanes)
            if self._is_staged:
                x = self._stage(x, panel, scratch.cast(dot.element))
            if self.row_sums:
                self._sum_rows(x, weights, panel, corrections)

            for channel, width in self.slices.tiles(part):
                channels = sink.channels(channel, width)
                block = weights + channel * self._channel_size
                ahead = self._lookahead(block + round_up(width, tile.lanes) * self._channel_size)
                for row, height in self.panels.tiles(panel):
                    starts = [self.output.rule.start(vector, dot.total) for vector in channels]
                    rows = self.x.rows.pointers(x, row, height, tile.height)
                    totals = accumulate(starts, rows, block, self.terms, dot, tile.unroll, ahead)
                    if self.row_sums:
                        excess = [corrections[row + n].splat(tile.lanes) for n in range(height)]
                        totals = [[t - e for t in ts] for ts, e in zip(totals, excess, strict=True)]
                    places = sink.rows(row, height, tile.height, channel)
                    sink.store(totals, places, channels, width)

    @property
    def _is_staged(self) -> bool:
        return self.source != self.dot.element or self.lift != 0

    @property
    def _channel_size(self) -> int:
        return self.terms.steps(self.dot) * self.dot.depth

    @property
    def _staged_bytes(self) -> int:
        if not self._is_staged:
            return 0
        first, stop = self._span(np.arange(self.panels.parts))
        longest = int(np.max(stop - first)) * self.dot.element.size
        return round_up(longest, ALIGNMENT) + 4 * ALIGNMENT

    def _lookahead(self, next_block: Pointer) -> Lookahead | None:
        """The processor prefetches well enough when weights are few, or read only once."""
        tiles = self.panels.whole_tiles // self.panels.parts
        size = self.output.channels * self._channel_size * self.dot.weight.size
        return Lookahead(next_block, tiles) if tiles > 1 and size > _FEW_WEIGHT_BYTES else None

    def _span(self, panel: Any) -> tuple[Any, Any]:
        """The offsets between which the input of a panel lies."""
        first, last = self.panels.start(panel), self.panels.stop(panel) - 1
        window = self.terms.taps.last + self.terms.run
        return self.x.rows.offset(first), self.x.rows.offset(last) + window

    def _stage(self, x: Pointer, panel: Index, staged: Pointer) -> Pointer:
        """Convert a panel's input, gaps and all, so that the same offsets lead into the copy."""
        first, stop = self._span(panel)
        lanes = current_target().vector_bytes // self.dot.element.size
        staged += 0 - first
        with loop(first, stop, 2 * lanes) as start:
            for offset in (start, start + lanes):
                codes = (x + offset).load(lanes).to(self.dot.element)
                (staged + offset).store(codes + self.lift)
        return staged

    def _sum_rows(self, x: Pointer, weights: Pointer, panel: Index, corrections: Pointer) -> None:
        """Find what the weights' zero point adds to each row's sums."""
        tile = self.tile
        block = weights + round_up(self.output.channels, tile.lanes) * self._channel_size
        starts = [const(0, I32.vector(tile.lanes))]
        for row, height in self.panels.tiles(panel):
            rows = self.x.rows.pointers(x, row, height, tile.height)
            for n, (total,) in enumerate(accumulate(starts, rows, block, self.terms, self.dot, 2)):
                corrections[row + n] = total[0]
