"""FULLY_CONNECTED with 4-bit weights. They are stored two to a byte, as numbers from 0 to 15.

With blockwise scales, each block's integer sum is scaled and added to a float total.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from onert_core import Array, Value
from onert_cpu_llvm.buffer import Ref, ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot, fits_halves
from onert_cpu_llvm.dense.operands import Results
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.rules import Channels, DequantizeBlocks, Finishing
from onert_cpu_llvm.dense.streams import MANY_WEIGHTS, Streams, read_ahead
from onert_cpu_llvm.dense.tile import Tile
from onert_cpu_llvm.dense.weighted import WeightedSum
from onert_cpu_llvm.emit import (
    F32,
    I32,
    U8,
    U32,
    Expr,
    Index,
    Pointer,
    Type,
    Var,
    chunks,
    const,
    dot_nibbles,
    fma,
    loop,
    reduce_lanes,
)
from onert_cpu_llvm.loops.indexing import Partition, StridedAxes
from onert_cpu_llvm.lowering import Routine, Site

_OFFSET = 8  # added to the weights to make them unsigned
_STEP_TERMS = 16  # the terms per channel in one step, which loads two vectors of weights
_UNROLLED_TERMS = 32

_Totals: TypeAlias = list[list[Var[Expr]]]


@dataclass(frozen=True)
class NibbleProduct(Routine):
    """Its pointers are the input codes, the weights, their scales, and the `Output` pointers."""

    dot: Dot
    code_offset: int
    """The number that is added to the input codes when they are converted to the dot's type."""
    rows: StridedAxes
    blocks: int
    block_size: int
    """A multiple of `_STEP_TERMS`. The last block may be padded with zero weights."""
    scale: Type | None
    """The type of the blocks' scales, or None if the weights are not blockwise."""
    output: Output
    tile: Tile
    slices: Streams

    @property
    def work(self) -> int:
        return self.slices.parts

    @property
    def cycles(self) -> float:
        return self.rows.count * self._depth * self.output.channels / self.tile.lanes / 4

    @property
    def scratch(self) -> int:
        return self.rows.count * (self._depth + self.blocks * I32.size)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        tile, x = self.tile, scratch.cast(self.dot.element)
        starts = (scratch + self.rows.count * self._depth).cast(I32)
        self._stage(pointers[0].cast(self.dot.element), x, starts)
        writer = self.output.at(pointers[3:], 0, tile.lanes, tile.height)
        with loop(begin, end) as part:
            for firsts, width in self.slices.tiles(part):
                weights = [pointers[1].cast(U8) + n * (self._depth // 2) for n in firsts]
                scales = [pointers[2].cast(self.scale or F32) + n * self.blocks for n in firsts]
                channels = [writer.channels(first, width) for first in firsts]
                for row, height in chunks(self.rows.count, tile.height):
                    totals = [
                        [[Var(self._start(each)) for each in own] for _ in range(height)]
                        for own in channels
                    ]
                    with loop(self.blocks) as block:
                        numbers = [(row + n) * self.blocks + block for n in range(height)]
                        rows = [(x + n * self.block_size, starts + n) for n in numbers]
                        for stream in zip(totals, weights, scales, strict=True):
                            self._add_block(*stream, block, rows)
                    for first, own, sums in zip(firsts, channels, totals, strict=True):
                        values = [[total.value for total in each] for each in sums]
                        writer.store(values, writer.rows(row, height, first), own, width)

    def _add_block(
        self,
        totals: _Totals,
        weights: Pointer,
        scales: Pointer,
        block: Index,
        rows: Sequence[tuple[Pointer, Pointer]],
    ) -> None:
        """`rows` point at each row's codes in this block, and at their correction."""
        size = self.tile.width * self.block_size // 2
        weights, scales = weights + block * size, scales + block * self.tile.width
        if self.slices.prefetches:
            read_ahead(weights, size)
            if self.scale:
                read_ahead(scales, self.tile.width)
        sums = [[Var(start[0].splat(self.tile.lanes)) for _ in totals[0]] for _, start in rows]
        for first, count in chunks(self.block_size, _UNROLLED_TERMS):
            for term in range(0, count, _STEP_TERMS):
                self._multiply(sums, [codes for codes, _ in rows], weights, first + term)
        self._add(totals, sums, scales)

    def _start(self, channels: Channels) -> Expr:
        return self.output.rule.start(channels, F32 if self.scale else I32)

    def _stage(self, source: Pointer, x: Pointer, starts: Pointer) -> None:
        """Pack the rows, and compute each block's correction for the weights' `_OFFSET`."""
        with loop(self.rows.count) as row, loop(self.blocks) as block:
            number, total = row * self.blocks + block, Var(const(0, I32.vector(_STEP_TERMS)))
            first = source + self.rows.offset(row) + block * self.block_size
            with loop(0, self.block_size, _STEP_TERMS) as term:
                codes = (first + term).load(_STEP_TERMS) + self.code_offset
                (x + number * self.block_size + term).store(codes)
                total.value += codes.to(I32)
            starts[number] = reduce_lanes(total.value, operator.add) * -_OFFSET

    def _multiply(
        self, sums: _Totals, rows: Sequence[Pointer], weights: Pointer, term: Index
    ) -> None:
        lanes, size = self.tile.lanes, 4 * self.tile.lanes
        for vector, column in enumerate(zip(*sums, strict=True)):
            first = weights + term * (self.tile.width // 2) + 2 * vector * size
            packed = [(first + n * size).cast(U32).load(lanes) for n in range(2)]
            nibbles = [both >> shift & 0x0F0F0F0F for both in packed for shift in (0, 4)]
            for total, row in zip(column, rows, strict=True):
                words = [self.dot.word(row + term + 4 * n, lanes, 4) for n in range(4)]
                total.value = dot_nibbles(total.value, words, nibbles)

    def _add(self, totals: _Totals, sums: _Totals, scales: Pointer) -> None:
        lanes = self.tile.lanes
        for row, own in zip(totals, sums, strict=True):
            for vector, (total, block) in enumerate(zip(row, own, strict=True)):
                if self.scale:
                    scale = (scales + vector * lanes).load(lanes)
                    total.value = fma(block.value.to(F32), scale.to(F32), total.value)
                else:
                    total.value += block.value

    @property
    def _depth(self) -> int:
        return self.blocks * self.block_size


def block_size(weights: Value) -> int | None:
    return weights.quantization.block_size if weights.quantization else None


def takes(weights: Value) -> bool:
    """Whether weights have the form that `multiply_nibbles` needs."""
    size = block_size(weights)
    whole_steps = not size or (size % _STEP_TERMS == 0 and weights.shape[1] % size == 0)
    return whole_steps and weights.bits is not None and not np.any(weights.zero_point)


def multiply_nibbles(site: Site, op: WeightedSum, dot: Dot, x: Ref, results: Results) -> None:
    target, weights, rows = site.target, op.centered_weights(), StridedAxes.along(x.buffer, 0, -1)
    channels, depth = weights.shape
    height = min(rows.count, target.registers // 8)
    tile = Tile(height, min(2, ceil_div(channels, target.lanes)), target.lanes)
    is_streamed = rows.count <= 2 and weights.size >= MANY_WEIGHTS
    streams = Streams(Partition(channels, tile.width, max(channels // tile.width, 1)))
    if is_streamed:
        streams = Streams.of(channels, tile.width, tile.height * tile.vectors, site)
    packed = scales = site.derived(_pack, weights, tile.one_row)
    if size := block_size(op.weights):
        real = op.weights.scale
        sums = (
            np.einsum("cbt->cb", weights.reshape(channels, -1, size), dtype=np.int32) * real
        ).sum(axis=1)
        finishing = Finishing(DequantizeBlocks(), np.resize(op.constant_bias(), channels), [sums])
        narrow = real.astype(np.float16 if fits_halves(real, target) else np.float32)
        scales = site.constant(_by_tile(narrow, tile, 1).swapaxes(1, 2))
    else:
        finishing = op.finishing(site.target, dot, weights)
    output, pointers = op.output(site, results, finishing)
    # Streams take turns block by block, so weights with one scale are cut into blocks too.
    terms = round_up(depth, _STEP_TERMS)
    block = size or (math.gcd(terms, 2 * _UNROLLED_TERMS) if is_streamed else terms)
    routine = NibbleProduct(
        dot,
        op.code_offset(dot),
        rows,
        terms // block,
        block,
        Type.of(scales.buffer.dtype) if size else None,
        output,
        tile,
        streams,
    )
    site.call(routine, x, packed, scales, *pointers)


def _pack(weights: Array, tile: Tile) -> Array:
    """Pack as [tile, step, vector, half step, lane, 4]. A byte holds terms that are 4 apart."""
    words = (_by_tile(weights, tile, _STEP_TERMS) + _OFFSET).view(np.uint32)
    joined = words[..., ::2] | words[..., 1::2] << 4
    by_step = joined.reshape(len(words), tile.vectors, tile.lanes, -1, 2).transpose(0, 3, 1, 4, 2)
    return np.ascontiguousarray(by_step).view(np.uint8)


def _by_tile(matrix: Array, tile: Tile, step: int) -> Array:
    """Reshape to [tile, channel, column], padded with zeros to whole tiles and steps."""
    rows, columns = -len(matrix) % tile.width, -matrix.shape[1] % step
    padded = np.pad(matrix, ((0, rows), (0, columns))) if rows or columns else matrix
    return padded.reshape(-1, tile.width, padded.shape[1])
