"""The routine for depthwise convolutions. Each vector lane holds one channel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import ALIGNMENT, ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.output import Output, OutputWriter
from onert_cpu_llvm.dense.tile import Tile
from onert_cpu_llvm.emit import (
    I32,
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    chunks,
    current_target,
    interleave,
    loop,
    minimum,
    table,
)
from onert_cpu_llvm.loops.indexing import Grid, Partition, unravel
from onert_cpu_llvm.lowering import Routine

HELD_COLUMNS = 5
"""The largest number of weight vectors of one line that are kept in registers at once."""

_MAX_UNROLLED_STEPS = 9


class DepthwiseWindow(NamedTuple):
    """A window's size in taps, and the distances between neighbouring taps, in elements."""

    height: int
    width: int
    down: int
    across: int

    def lines(self, dot: Dot) -> int:
        return ceil_div(self.height, dot.depth)


@dataclass(frozen=True)
class Depthwise(Routine):
    """Its pointers are the input, the weights, and then the pointers of `Output`.

    It slides over *lines* of 32-bit words. For floats, a line is one input row. For integers, two
    or four rows are interleaved into a line, so that one step handles that many taps. The lines may
    then hold more rows than the window needs. In that case a *band* of result rows shares them, and
    each row of the band uses the weights shifted down.
    """

    dot: Dot
    source: Type
    code_offset: int
    """The number that is added to the input codes when they are converted to the dot's type."""
    x: Grid
    """The top left corner of each pixel's window. Each "matrix" is one row of one image."""
    height: int
    """The number of rows in one result image."""
    window: DepthwiseWindow
    stride: int
    """The number of taps by which the window moves down between two rows of a band."""
    band: int
    row_step: int
    """Bands this far apart read the same input, so they run consecutively to keep it in cache."""
    pitch: int
    """The number of weight words for one step: one for each channel, plus padding."""
    output: Output
    tile: Tile
    """The tile's height is a number of neighbouring pixels, which share their input loads."""
    strips: Partition
    """Splits each row of pixels into strips whose lines fit in the first-level cache."""

    @property
    def work(self) -> int:
        return self._images * self._bands * self.strips.parts

    @property
    def cycles(self) -> float:
        pixels = self.x.matrices.count * self.x.rows.count
        vectors = pixels * ceil_div(self.output.channels, self.tile.lanes)
        return vectors * (0.7 * self._steps + self.dot.depth // 2 + self.output.cycles)

    @property
    def scratch(self) -> int:
        return self.window.lines(self.dot) * self._line_words * I32.size * (self.dot.depth > 1)

    def pack(self, weights: Array) -> Array:
        """Reorder [height, width, channels] weights to [band, line, width, channel, depth]."""
        height, width, channels = weights.shape
        lines, depth = self.window.lines(self.dot), self.dot.depth
        moved = np.zeros((self.band, lines * depth, width, self.pitch), self.dot.weight.dtype)
        for row in range(self.band):
            moved[row, row * self.stride :][:height, :, :channels] = weights
        return np.moveaxis(moved.reshape(self.band, lines, depth, width, -1), 2, -1)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        tile, depth = self.tile, self.dot.depth
        with loop(begin, end) as unit:
            image, turn, strip = unravel(unit, (self._images, self._bands, self.strips.parts))
            top = self._band_at(turn) * self.band
            first_row, rows = image * self.height + top, self._rows_from(top)
            lines = pointers[0].cast(self.source) + self.x.matrices.offset(first_row)
            if depth > 1:
                lines = self._stage(lines, rows, strip, scratch.cast(I32))
            with loop(rows) as row:
                weights = pointers[1].cast(self.dot.weight) + row * self._steps * self.pitch * depth
                writer = self.output.at(pointers[2:], first_row + row, tile.lanes, tile.height)
                for pixel, count in self.strips.tiles(strip):
                    for channel, width in chunks(self.output.channels, tile.width):
                        self._emit_tile(lines, weights, writer, pixel, count, channel, width)

    def _emit_tile(
        self,
        lines: Pointer,
        weights: Pointer,
        writer: OutputWriter,
        pixel: Index,
        count: int,
        channel: Index,
        width: int,
    ) -> None:
        dot, window, lanes = self.dot, self.window, self.tile.lanes
        channels = writer.channels(channel, width)
        starts = [self.output.rule.start(vector, dot.total) for vector in channels]
        totals = [[Var(start) for _ in range(count)] for start in starts]
        corner, weights = lines + self.x.rows.offset(pixel) + channel, weights + channel * dot.depth
        line_stride = self._line_words if dot.depth > 1 else window.down
        together = window.lines(dot) if self._steps <= _MAX_UNROLLED_STEPS else 1
        for first_line, line_count in chunks(window.lines(dot), together):
            for left, columns in chunks(window.width, HELD_COLUMNS):
                for line in (first_line + n for n in range(line_count)):
                    words = corner + (line * line_stride + left * window.across)
                    step = weights + (line * window.width + left) * self.pitch * dot.depth
                    for n, vector in enumerate(totals):
                        self._add_line(
                            vector, words + n * lanes, step + n * lanes * dot.depth, columns
                        )
        by_pixel = [[total.value for total in each] for each in zip(*totals, strict=True)]
        writer.store(by_pixel, writer.rows(pixel, count, channel), channels, width)

    def _add_line(
        self, totals: Sequence[Var[Expr]], words: Pointer, weights: Pointer, columns: int
    ) -> None:
        """Load each vector of words once, and add it to every total whose window holds it."""
        dot, lanes = self.dot, self.tile.lanes
        users: dict[int, list[tuple[Var[Expr], Expr]]] = defaultdict(list)
        for column in range(columns):
            factors = dot.factors(weights + column * self.pitch * dot.depth, lanes)
            for pixel, total in enumerate(totals):
                offset = self.x.rows.offset(pixel) + column * self.window.across
                users[offset].append((total, factors))
        for offset in sorted(users):
            vector = (words + offset).load(lanes)
            for total, factors in users[offset]:
                total.value = dot.add(total.value, vector, factors)

    def _stage(self, x: Pointer, rows: Index, strip: Index, lines: Pointer) -> Pointer:
        """Interleave a strip's input rows into lines. Offsets in a row stay valid in a line."""
        window, depth, lanes = self.window, self.dot.depth, current_target().lanes
        first, stop = self.strips.span(strip, self.x.rows, self._reach)
        lines += 0 - first
        lowest = window.height - 1 + (rows - 1) * self.stride
        for top, count in chunks(window.height + (self.band - 1) * self.stride, depth):
            sources = [x + _least(top + n, lowest) * window.down for n in range(count)]
            line = lines + top // depth * self._line_words
            with loop(first, stop, depth * lanes) as start:
                for n, words in enumerate(self._words([row + start for row in sources], lanes)):
                    (line + start + n * lanes).store(words)
        return lines

    def _words(self, rows: Sequence[Pointer], lanes: int) -> list[Expr]:
        """Load a register from each row and interleave them. Unused rows have zero weights."""
        dot, count = self.dot, self.dot.depth * lanes
        if len(rows) == 1 and not self.code_offset:
            return [(rows[0] + start).load(lanes).to(I32) for start in range(0, count, lanes)]
        codes = [row.load(count) + self.code_offset for row in rows]
        if self.source.bits < dot.element.bits:  # interleave first: bytes need fewer shuffles
            return [pairs.to(dot.element).bitcast(I32) for pairs in interleave(codes)]
        return [words.bitcast(I32) for words in interleave((codes * dot.depth)[: dot.depth])]

    def _band_at(self, turn: Index) -> Index:
        if self.row_step == 1 or self._bands == 1:
            return turn
        return table(np.argsort(np.arange(self._bands) % self.row_step, kind="stable"))[turn]

    def _rows_from(self, top: Index) -> Index:
        return _least(self.band, self.height - top) if self.height % self.band else self.band

    @property
    def _images(self) -> int:
        return self.x.matrices.count // self.height

    @property
    def _bands(self) -> int:
        return ceil_div(self.height, self.band)

    @property
    def _steps(self) -> int:
        return self.window.lines(self.dot) * self.window.width

    @property
    def _reach(self) -> int:
        """The number of elements that one pixel's window spans along a row."""
        return (self.window.width - 1) * self.window.across + self.output.channels

    @property
    def _line_words(self) -> int:
        return round_up(self.strips.longest_span(self.x.rows, self._reach), ALIGNMENT) + 16


def _least(a: Index, b: Index) -> Index:
    return minimum(a, b) if isinstance(a, Expr) or isinstance(b, Expr) else min(a, b)
