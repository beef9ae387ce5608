"""The innermost loops of a matrix product: a tile of sums that stays in registers.

`pack` and `accumulate` are all that another generator needs to multiply by constant weights.
"""

import operator
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import round_up
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.streams import CACHE_LINE, read_ahead
from onert_cpu_llvm.emit import (
    Expr,
    Index,
    Pointer,
    Var,
    add_neighbours,
    chunks,
    const,
    current_target,
    loop,
)
from onert_cpu_llvm.loops.indexing import NO_AXES, StridedAxes
from onert_cpu_llvm.target import Target


@dataclass(frozen=True)
class Terms:
    """The layout of one sum's terms in the input: `run` contiguous elements at each tap."""

    run: int
    taps: StridedAxes = NO_AXES

    @classmethod
    def of(cls, taps: StridedAxes, run: int) -> "Terms":
        """Build it, and merge taps that are adjacent in memory into one run."""
        *outer, (extent, stride) = taps.axes
        if stride == run:
            return cls(extent * run, StridedAxes(tuple(outer)) if outer else NO_AXES)
        return cls(run, taps)

    def words(self, dot: Dot) -> int:
        """The number of steps for one run. The last step's weights are padded with zeros."""
        return round_up(self.run, dot.depth) // dot.depth

    def steps(self, dot: Dot) -> int:
        return self.taps.count * self.words(dot)

    def in_passes(self, dot: Dot, most_steps: int) -> tuple[StridedAxes, "Terms"]:
        """Cut a long sum into equal passes. Return their offsets and the terms of one pass."""
        if self.words(dot) <= most_steps or self.run % dot.depth:
            return self.taps, Terms(self.run)
        runs = range(most_steps * dot.depth, most_steps * dot.depth // 4, -dot.depth)
        run = next((run for run in runs if self.run % run == 0), self.run)
        return StridedAxes.of(*zip(*self.taps.axes, (self.run // run, run), strict=True)), Terms(
            run
        )


@dataclass(frozen=True)
class Tile:
    """A block of results: `height` rows by `vectors` vectors of `lanes` channels."""

    height: int
    vectors: int
    lanes: int
    """The number of channels in one vector. The vector has `lanes * dot.spread` lanes."""
    unroll: int = 1
    """The number of steps in one iteration of the inner loop."""

    @property
    def width(self) -> int:
        return self.vectors * self.lanes

    @property
    def one_row(self) -> "Tile":
        """The part of it that decides how weights are packed."""
        return Tile(1, self.vectors, self.lanes)


class Prefetcher:
    """Prefetches the next block of weights, evenly over all the tiles that use this one."""

    def __init__(self, next_block: Pointer, tiles: int) -> None:
        self._cursor, self._tiles = Var(next_block), tiles

    def advance(self, used: int) -> None:
        """Prefetch in proportion to the `used` weights that a tile has just read."""
        count = -(-used // self._tiles)
        for offset in range(0, count, CACHE_LINE // self._cursor.value.element.size):
            (self._cursor.value + offset).prefetch()
        self._cursor.value += count


def pack(weights: Array, terms: Terms, dot: Dot, tile: Tile) -> Array:
    """Reorder weights of shape [matrices, channels, terms] into the order that tiles read.

    Each matrix becomes [block of channels, step, channel, depth]. The last block has only as many
    vectors as it needs.
    """
    matrices, channels, _ = weights.shape
    shape = (
        matrices,
        round_up(channels, tile.lanes),
        terms.taps.count,
        terms.words(dot) * dot.depth,
    )
    padded = dot.stored(weights).reshape(matrices, channels, -1, terms.run)
    if padded.shape != shape:
        padded, given = np.zeros(shape, dot.weight.dtype), padded
        padded[:, :channels, :, : terms.run] = given
    # One step of a channel moves as one word, which is several times faster.
    size = dot.depth * dot.weight.size
    word = np.dtype(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")
    source = np.ascontiguousarray(padded).reshape(*shape[:2], -1).view(word)
    packed, steps = np.empty_like(source), source.shape[2]
    whole = shape[1] - shape[1] % tile.width
    for part, width in ((slice(whole), tile.width), (slice(whole, None), shape[1] - whole)):
        for old, new in zip(source[:, part], packed[:, part], strict=True) if width else ():
            new.reshape(-1, steps, width)[:] = old.reshape(-1, width, steps).swapaxes(1, 2)
    return packed.reshape(matrices, -1).view(dot.weight.dtype)


def accumulate(
    starts: Sequence[Sequence[Expr]],
    rows: Sequence[Pointer],
    weights: Pointer,
    terms: Terms,
    dot: Dot,
    unroll: int = 1,
    prefetcher: Prefetcher | None = None,
    streams: Sequence[int] = (),
    pitch: int | None = None,
) -> list[list[Expr]]:
    """Multiply each input row by blocks of packed weights, and add that to its `starts`.

    `streams` holds the offset of each block, if they are to be read ahead. Without it there is one
    block. A row's `starts` are in the order of the blocks.
    `pitch` is the distance between evenly spaced rows, which then share an address register.
    """
    blocks = streams or (0,)
    vectors, type = len(starts[0]) // len(blocks), starts[0][0].type
    vector_size = type.lanes // dot.spread * dot.depth
    # A small tile is limited by the latency of its additions, so steps alternate between totals.
    ways = count_ways(current_target(), min(unroll, terms.words(dot)), len(rows) * len(starts[0]))
    totals = [
        [[Var(const(0, type) if way else start) for start in row] for row in starts]
        for way in range(ways)
    ]
    cursor = Var(weights)
    with _each_tap(terms.taps) as tap:
        for first, count in chunks(terms.run, unroll * dot.depth):
            inputs, offsets = _moved(rows, tap + first, pitch), range(0, count, dot.depth)
            for stream in streams:
                read_ahead(cursor.value + stream, len(offsets) * vectors * vector_size)
            for step, offset in enumerate(offsets):
                own = [(step * vectors + n) * vector_size for n in range(vectors)]
                places = [cursor.value + (block + start) for block in blocks for start in own]
                present = min(dot.depth, count - offset)
                _step(totals[step % ways], [x + offset for x in inputs], present, places, dot)
            cursor.value += len(offsets) * vectors * vector_size
            if prefetcher:
                prefetcher.advance(len(offsets) * vectors * vector_size)
    return [
        [reduce(operator.add, (var.value for var in each)) for each in zip(*row, strict=True)]
        for row in zip(*totals, strict=True)
    ]


def count_ways(target: Target, unroll: int, totals: int) -> int:
    """How many sets of totals `accumulate` keeps."""
    return max(1, min(unroll, target.registers // 2 // totals))


def gather_spread(totals: Sequence[Expr], spread: int, lanes: int) -> list[Expr]:
    """Add the `spread` lanes of each channel, giving vectors of `lanes` channels."""
    for _ in range(spread.bit_length() - 1):
        pairs = (totals[n : n + 2] for n in range(0, len(totals), 2))
        totals = [add_neighbours(pair[0], pair[-1]) for pair in pairs]
    return [total[:lanes] for total in totals]


def _step(
    totals: Sequence[Sequence[Var[Expr]]],
    inputs: Sequence[Pointer],
    terms: int,
    weights: Sequence[Pointer],
    dot: Dot,
) -> None:
    """Emit one step. The smaller set of operands stays in registers; the other is streamed."""
    channels = totals[0][0].value.lanes // dot.spread
    if len(inputs) < len(weights):
        words = [dot.word(x, channels, terms) for x in inputs]
        for column, place in enumerate(weights):
            factors = dot.factors(place, channels)
            for row, word in zip(totals, words, strict=True):
                row[column].value = dot.add(row[column].value, word, factors)
    else:
        columns = [dot.factors(place, channels) for place in weights]
        for row, x in zip(totals, inputs, strict=True):
            word = dot.word(x, channels, terms)
            for total, factors in zip(row, columns, strict=True):
                total.value = dot.add(total.value, word, factors)


@contextmanager
def _each_tap(taps: StridedAxes) -> Iterator[Index]:
    with ExitStack() as loops:
        yield sum(loops.enter_context(loop(extent)) * stride for extent, stride in taps.axes)


def _moved(rows: Sequence[Pointer], offset: Index, pitch: int | None) -> list[Pointer]:
    if pitch is None:
        return [row + offset for row in rows]
    first = rows[0] + offset
    return [first + n * pitch for n in range(len(rows))]
