"""The layers of depthwise convolutions, which have their channels in the vector lanes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from onert_core import Array
from onert_cpu_llvm.dense.output import Output, Sink
from onert_cpu_llvm.dense.walk import Grid, round_up
from onert_cpu_llvm.emit import (
    F32,
    I16,
    I32,
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    chunks,
    const,
    dot_pairs,
    fma,
    loop,
    table,
)
from onert_cpu_llvm.layer import Layer
from onert_cpu_llvm.target import Target

Tap: TypeAlias = tuple[int, int]
"""A row and a column of the window."""

_HELD_COLUMNS = 5  # of float weights, in registers
_MOST_UNROLLED_PAIRS = 16
_BLOCK_LANES = 4  # interleaving is one instruction within blocks of 128 bits


@dataclass(frozen=True)
class _Depthwise(Layer):
    """A unit of work is a row of the result. The pointers are input, weights and the output's."""

    source: Type
    x: Grid
    """The corner of each pixel's window. Its matrices are the image's rows."""
    window: tuple[int, int]
    tap_strides: tuple[int, int]
    output: Output
    lanes: int
    pixels: int
    """How many neighbours are computed together, so as to load their shared input once."""
    row_step: int
    """Rows this far apart share their input. Taking them in turn keeps it in cache."""

    @property
    def work(self) -> int:
        return self.x.matrices.count

    @property
    def cycles(self) -> float:
        vectors = self.work * self.x.rows.count * round_up(self.output.channels, self.lanes)
        return vectors / self.lanes * (0.6 * self.window[0] * self.window[1] + self.output.cycles)

    def _row(self, unit: Index) -> Index:
        if self.row_step == 1:
            return unit
        return table(np.argsort(np.arange(self.work) % self.row_step, kind="stable"))[unit]

    @property
    def _pixel_stride(self) -> int:
        return self.x.rows.offset(1)


@dataclass(frozen=True)
class FloatDepthwise(_Depthwise):
    """Its weights are as in a model file."""

    @staticmethod
    def most_pixels(target: Target, window: tuple[int, int]) -> int:
        return min(14, target.registers - min(window[1], _HELD_COLUMNS) - 3)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        with loop(begin, end) as unit:
            row = self._row(unit)
            x = pointers[0].cast(F32) + self.x.matrices.offset(row)
            sink = self.output.at(pointers[2:], row, self.lanes)
            for pixel, count in chunks(self.x.rows.count, self.pixels):
                for channel, width in chunks(self.output.channels, self.lanes):
                    channels = sink.channels(channel, width)
                    start = self.output.rule.start(channels[0], F32)
                    totals = [Var(start) for _ in range(count)]
                    corner = x + pixel * self._pixel_stride + channel
                    self._add_window(totals, corner, pointers[1].cast(F32) + channel)
                    places = sink.rows(pixel, count, self.pixels, channel)
                    sink.store([[total.value] for total in totals], places, channels, width)

    def _add_window(self, totals: list[Var[Expr]], corner: Pointer, weights: Pointer) -> None:
        (height, width), (down, across) = self.window, self.tap_strides
        for top, rows in chunks(height, height if height * width <= 9 else 1):
            for left, columns in chunks(width, _HELD_COLUMNS):
                for row in range(rows):
                    first = weights + ((top + row) * width + left) * self.output.channels
                    factors = [
                        (first + n * self.output.channels).load(self.lanes) for n in range(columns)
                    ]
                    self._add_row(totals, corner + ((top + row) * down + left * across), factors)

    def _add_row(self, totals: list[Var[Expr]], x: Pointer, factors: list[Expr]) -> None:
        """Load each input vector once, and add it to every total whose window holds it."""
        users: dict[int, list[tuple[Var[Expr], Expr]]] = {}
        for pixel, total in enumerate(totals):
            for column, factor in enumerate(factors):
                offset = pixel * self._pixel_stride + column * self.tap_strides[1]
                users.setdefault(offset, []).append((total, factor))
        for offset in sorted(users):
            values = (x + offset).load(self.lanes)
            for total, factor in users[offset]:
                total.value = fma(values, factor, total.value)


@dataclass(frozen=True)
class IntegerDepthwise(_Depthwise):
    """The inputs of two taps are interleaved as int16, so that one step takes both.

    Interleaving fills two vectors, with the channels of their 128-bit blocks alternating.
    """

    @staticmethod
    def most_pixels(target: Target, window: tuple[int, int]) -> int:
        return 8 if window[0] * window[1] <= 9 else 4

    def pack(self, weights: Array) -> Array:
        """Weights of shape [height, width, channels] as [group of channels, pair, channel, 2]."""
        group, channels = 2 * self.lanes, weights.shape[2]
        pairs = _pair_up(self.window)
        packed = np.zeros((len(pairs), round_up(channels, group), 2), np.int16)
        used: set[Tap] = set()
        for position, pair in enumerate(pairs):
            for side, tap in enumerate(pair):
                packed[position, :channels, side] = 0 if tap in used else weights[tap]
                used.add(tap)
        return packed.reshape(len(pairs), -1, group, 2)[:, :, self._order].swapaxes(0, 1)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        (down, across), pairs = self.tap_strides, _pair_up(self.window)
        offsets = [tuple(row * down + column * across for row, column in pair) for pair in pairs]
        add_window = self._unrolled if len(pairs) <= _MOST_UNROLLED_PAIRS else self._looped
        with loop(begin, end) as row:
            x = pointers[0].cast(self.source) + self.x.matrices.offset(row)
            sink = self.output.at(pointers[2:], row, self.lanes)
            for pixel, count in chunks(self.x.rows.count, self.pixels):
                for channel, width in chunks(self.output.channels, 2 * self.lanes):
                    corner = x + pixel * self._pixel_stride + channel
                    weights = pointers[1].cast(I16) + channel * (2 * len(pairs))
                    places = sink.rows(pixel, count, self.pixels, channel)
                    sums = add_window(corner, weights, offsets, count)
                    # Storing two pixels at a time frees their registers for the next two.
                    for first in range(0, count, 2):
                        totals = [next(sums) for _ in places[first : first + 2]]
                        self._store(sink, totals, places[first : first + 2], channel, width)

    def _unrolled(
        self, corner: Pointer, weights: Pointer, offsets: Sequence[Sequence[int]], count: int
    ) -> Iterator[list[Expr]]:
        """Each pixel's sums in turn. Neighbours share the loads and the interleaving."""
        load = cache(lambda offset: self._load(corner + offset))
        interleaved = cache(lambda first, second: self._interleave(load(first), load(second)))
        for pixel in range(count):
            totals = [const(0, I32.vector(self.lanes))] * 2
            for pair, taps in enumerate(offsets):
                inputs = interleaved(*(pixel * self._pixel_stride + tap for tap in taps))
                totals = self._add_pair(totals, inputs, weights, pair)
            yield totals

    def _looped(
        self, corner: Pointer, weights: Pointer, offsets: Sequence[Sequence[int]], count: int
    ) -> Iterator[list[Expr]]:
        """The same for a window that is too large to unroll."""
        known = table(np.array(offsets, np.int64))
        pixels = [[Var(const(0, I32.vector(self.lanes))) for _ in range(2)] for _ in range(count)]
        with loop(len(offsets)) as pair:
            taps = [corner + known[2 * pair + side] for side in range(2)]
            for pixel, (low, high) in enumerate(pixels):
                inputs = self._interleave(
                    *(self._load(t + pixel * self._pixel_stride) for t in taps)
                )
                low.value, high.value = self._add_pair(
                    [low.value, high.value], inputs, weights, pair
                )
        return iter([[total.value for total in totals] for totals in pixels])

    @property
    def _order(self) -> list[int]:
        """The channel in each lane of the two interleaved vectors."""
        return sorted(range(2 * self.lanes), key=lambda channel: channel // _BLOCK_LANES % 2)

    def _load(self, x: Pointer) -> Expr:
        return x.load(2 * self.lanes).to(I16)

    def _interleave(self, first: Expr, second: Expr) -> list[Expr]:
        picks = [channel + side * first.lanes for channel in self._order for side in range(2)]
        return [
            first.shuffle(half, second) for half in (picks[: first.lanes], picks[first.lanes :])
        ]

    def _add_pair(
        self, totals: list[Expr], inputs: list[Expr], weights: Pointer, pair: Index
    ) -> list[Expr]:
        size = 2 * self.lanes
        return [
            dot_pairs(totals[half], inputs[half], (weights + (2 * pair + half) * size).reload(size))
            for half in range(2)
        ]

    def _store(
        self,
        sink: Sink,
        totals: list[list[Expr]],
        places: list[list[Pointer]],
        channel: Index,
        width: int,
    ) -> None:
        channels, lanes = sink.channels(channel, width), np.argsort(self._order).reshape(2, -1)
        ordered = [
            [
                low.shuffle(picks.tolist(), high) + self.output.rule.start(vector, I32)
                for picks, vector in zip(lanes, channels, strict=False)
            ]
            for low, high in totals
        ]
        sink.store(ordered, places, channels, width)


def _pair_up(window: tuple[int, int]) -> list[tuple[Tap, Tap]]:
    """Pair rows with rows, and along an odd last row columns with columns.

    The pairs of one pixel are then those of its neighbour too. An odd last tap goes with one that
    is already taken.
    """
    height, width = window
    pairs = [((r, c), (r + 1, c)) for r in range(0, height - 1, 2) for c in range(width)]
    if height % 2:
        row = height - 1
        pairs += [((row, c), (row, c + 1)) for c in range(0, width - 1, 2)]
        if width % 2:
            before = (row, width - 2) if width > 1 else (max(row - 1, 0), 0)
            pairs.append((before, (row, width - 1)))
    return pairs
