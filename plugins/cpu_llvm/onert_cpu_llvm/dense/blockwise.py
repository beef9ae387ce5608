"""FULLY_CONNECTED with 4-bit weights that have a scale for each block of terms.

Weights stay two to a byte, as the numbers from 0 to 15. Each block is summed in integers, and
then joins a float total.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Array, Value
from onert_cpu_llvm.dense.dots import Dot, fits_halves
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.rules import DequantizeBlocks
from onert_cpu_llvm.dense.tile import Tile
from onert_cpu_llvm.dense.views import Results
from onert_cpu_llvm.dense.walk import Split, count_up, round_up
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
    fma,
    loop,
    reduce_lanes,
)
from onert_cpu_llvm.emit.simd import dot_nibbles
from onert_cpu_llvm.layer import Layer, Ref, Site

_LIFT = 8  # what makes the weights unsigned
_STEP_TERMS = 16  # of one channel, in two vectors of weights


@dataclass(frozen=True)
class BlockwiseProduct(Layer):
    """The pointers are the rows of codes, the weights, their scales and then the output's."""

    dot: Dot
    scale: Type
    rows: int
    blocks: int
    block_size: int
    output: Output
    tile: Tile
    slices: Split

    @property
    def work(self) -> int:
        return self.slices.parts

    @property
    def cycles(self) -> float:
        return self.rows * self._depth * self.output.channels / self.tile.lanes / 4

    @property
    def scratch(self) -> int:
        return self.rows * self.blocks * I32.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        x, starts, tile = pointers[0].cast(self.dot.element), scratch.cast(I32), self.tile
        with loop(self.rows * self.blocks) as block:
            starts[block] = self._sum_block(x + block * self.block_size) * -_LIFT
        sink = self.output.at(pointers[3:], 0, tile.lanes, tile.height)
        with loop(begin, end) as part:
            for channel, width in self.slices.tiles(part):
                weights = pointers[1].cast(U8) + channel * (self._depth // 2)
                scales = pointers[2].cast(self.scale) + channel * self.blocks
                channels = sink.channels(channel, width)
                for row, height in chunks(self.rows, tile.height):
                    zero = const(0, F32.vector(tile.lanes))
                    totals = [[Var(zero) for _ in channels] for _ in range(height)]
                    with loop(self.blocks) as block:
                        numbers = [(row + n) * self.blocks + block for n in range(height)]
                        sums = [
                            [Var(starts[n].splat(tile.lanes)) for _ in channels] for n in numbers
                        ]
                        first = weights + block * (tile.width * self.block_size // 2)
                        self._add_block(sums, [x + n * self.block_size for n in numbers], first)
                        self._add_scaled(totals, sums, scales + block * tile.width)
                    values = [[total.value for total in each] for each in totals]
                    sink.store(values, sink.rows(row, height, channel), channels, width)

    def _add_block(
        self, sums: Sequence[Sequence[Var[Expr]]], rows: Sequence[Pointer], weights: Pointer
    ) -> None:
        lanes, size = self.tile.lanes, 4 * self.tile.lanes
        with loop(0, self.block_size, _STEP_TERMS) as term:
            for vector, column in enumerate(zip(*sums, strict=True)):
                first = weights + term * (self.tile.width // 2) + 2 * vector * size
                packed = [(first + n * size).cast(U32).load(lanes) for n in range(2)]
                nibbles = [both >> shift & 0x0F0F0F0F for both in packed for shift in (0, 4)]
                for total, row in zip(column, rows, strict=True):
                    words = [self.dot.word(row + term + 4 * n, lanes, 4) for n in range(4)]
                    total.value = dot_nibbles(total.value, words, nibbles)

    def _add_scaled(
        self,
        totals: Sequence[Sequence[Var[Expr]]],
        sums: Sequence[Sequence[Var[Expr]]],
        scales: Pointer,
    ) -> None:
        lanes = self.tile.lanes
        for vector in range(len(totals[0])):
            scale = (scales + vector * lanes).load(lanes).to(F32)
            for row, own in zip(totals, sums, strict=True):
                row[vector].value = fma(own[vector].value.to(F32), scale, row[vector].value)

    def _sum_block(self, codes: Pointer) -> Expr:
        total = Var(const(0, I32.vector(_STEP_TERMS)))
        with loop(0, self.block_size, _STEP_TERMS) as term:
            total.value += (codes + term).load(_STEP_TERMS).to(I32)
        return reduce_lanes(total.value, operator.add)

    @property
    def _depth(self) -> int:
        return self.blocks * self.block_size


def takes(weights: Value) -> bool:
    """Whether blockwise weights are of the form that `multiply_blocks` needs."""
    size = weights.quantization and weights.quantization.block_size
    whole_steps = bool(size and size % _STEP_TERMS == 0 and weights.shape[1] % size == 0)
    return whole_steps and weights.bits is not None and not weights.zero_point.any()


def multiply_blocks(site: Site, op: WeightedSum, dot: Dot, x: Ref, results: Results) -> None:
    """`x` holds the packed codes."""
    target, weights, scales = site.target, op.centered_weights(), op.weights.scale
    (channels, blocks), rows = scales.shape, x.buffer.size // weights.shape[1]
    height = min(rows, target.registers // 8)
    vectors = min(4 if height == 1 else 2, count_up(channels, target.lanes))
    tile = Tile(height, vectors, target.lanes)

    sums = (weights.reshape(channels, blocks, -1).sum(axis=2) * scales).sum(axis=1)
    output, pointers = op.output_by(site, results, DequantizeBlocks(), [sums], channels)
    scales = scales.astype(np.float16 if fits_halves(scales, target) else np.float32)
    slices = Split(channels, tile.width, max(channels // tile.width, 1))
    size = weights.shape[1] // blocks
    layer = BlockwiseProduct(dot, Type.of(scales.dtype), rows, blocks, size, output, tile, slices)
    by_tile = _padded(scales, tile).reshape(-1, tile.width, blocks).swapaxes(1, 2)
    site.call(layer, x, site.constant(_pack(weights, tile)), site.constant(by_tile), *pointers)


def _pack(weights: Array, tile: Tile) -> Array:
    """As [tile, step, vector, half of the step, lane, 4]. A byte holds terms that are 4 apart."""
    steps = weights.shape[1] // _STEP_TERMS
    lifted = _padded(weights + _LIFT, tile).view(np.uint8)
    nibbles = lifted.reshape(-1, tile.vectors, tile.lanes, steps, 2, 2, 4)
    return (nibbles[..., 0, :] | nibbles[..., 1, :] << 4).transpose(0, 3, 1, 4, 2, 5)


def _padded(by_channel: Array, tile: Tile) -> Array:
    return np.pad(
        by_channel, ((0, round_up(len(by_channel), tile.width) - len(by_channel)), (0, 0))
    )
