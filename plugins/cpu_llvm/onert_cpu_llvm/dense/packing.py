"""Pack weights that are only known at run time, as in attention."""

from collections.abc import Sequence
from dataclasses import dataclass

from onert_cpu_llvm.buffer import ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.tile import Terms, Tile
from onert_cpu_llvm.emit import (
    I32,
    Expr,
    Index,
    Pointer,
    Type,
    chunks,
    concat,
    const,
    interleave,
    loop,
)
from onert_cpu_llvm.loops.indexing import Grid
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.numerics.convert import resized


@dataclass(frozen=True)
class PackWeights(Routine):
    """Does `tile.pack` at run time and subtracts the zero point. Pointers: source and result."""

    source: Type
    zero_point: int
    weights: Grid
    """Its rows are the output channels, evenly spaced. Its last axis holds all terms."""
    terms: Terms
    dot: Dot
    tile: Tile

    @property
    def matrix_size(self) -> int:
        channels = round_up(self.weights.rows.count, self.tile.lanes)
        return channels * self.terms.steps(self.dot) * self.dot.depth

    @property
    def work(self) -> int:
        return self.weights.matrices.count

    @property
    def cycles(self) -> float:
        return self.work * self.matrix_size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        grid, terms, depth, lanes = self.weights, self.terms, self.dot.depth, self.tile.lanes
        together = depth * lanes if grid.step == 1 else depth
        with loop(begin, end) as matrix:
            source = pointers[0].cast(self.source) + grid.matrices.offset(matrix)
            packed = pointers[1].cast(self.dot.weight) + matrix * self.matrix_size
            for channel, width in chunks(grid.rows.count, self.tile.width):
                block = packed + channel * (terms.steps(self.dot) * depth)
                pitch = round_up(width, lanes)
                with loop(terms.taps.count) as tap:
                    for term, count in chunks(terms.run, together):
                        step = block + (tap * terms.words(self.dot) * depth + term) * pitch
                        column = source + (tap * terms.run + term) * grid.step
                        for lane, present in chunks(width, lanes):
                            first = column + grid.rows.offset(channel + lane)
                            for n, factors in enumerate(self._steps(first, present, count)):
                                (step + (n * pitch + lane) * depth).store(factors)

    def _steps(self, first: Pointer, channels: int, terms: int) -> list[Expr]:
        """The weight vector of each step, padded with zeros after `channels` and `terms`."""
        if self.weights.step != 1:
            return [self._factors(first, channels, terms)]
        # Each channel's terms are contiguous, so transpose a square block of words.
        lanes, depth, element = self.tile.lanes, self.dot.depth, self.dot.weight
        square = [const(0, I32.vector(lanes))] * lanes
        zero_points = const([self.zero_point * (n < terms) for n in range(lanes * depth)], element)
        for channel in range(channels):
            codes = (first + self.weights.rows.offset(channel)).load(lanes * depth, terms)
            run = resized(codes, element)
            square[channel] = (run - zero_points if self.zero_point else run).bitcast(I32)
        for _ in range(lanes.bit_length() - 1):
            pairs = zip(square[: lanes // 2], square[lanes // 2 :], strict=True)
            square = [half for pair in pairs for half in interleave(pair)]
        return [words.bitcast(element) for words in square[: ceil_div(terms, depth)]]

    def _factors(self, first: Pointer, channels: int, terms: int) -> Expr:
        lanes, depth, element = self.tile.lanes, self.dot.depth, self.dot.weight
        parts = [self._channels(first + n * self.weights.step, channels) for n in range(terms)]
        parts = [resized(part, element) for part in parts]
        if self.zero_point:
            parts = [part - self.zero_point for part in parts]
        parts += [const(0, element.vector(lanes))] * (depth - terms)
        picks = [part * lanes + lane for lane in range(lanes) for part in range(depth)]
        return concat(parts).shuffle(picks)

    def _channels(self, first: Pointer, count: int) -> Expr:
        stride = self.weights.rows.offset(1)
        if stride == 1:
            return first.load(self.tile.lanes, count)
        vector = const(0, self.source.vector(self.tile.lanes))
        for lane in range(count):
            vector = vector.with_lane(lane, first[lane * stride])
        return vector
