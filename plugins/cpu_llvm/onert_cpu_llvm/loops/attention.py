"""The routine for attention: two matrix products with a softmax between them.

Queries lie in the vector lanes. So keys and values are read where they lie, a softmax needs no sum
across lanes, and its results are already in the order in which the second product reads them.

Keys are taken in blocks whose scores stay in the first-level cache. When a block raises a query's
greatest score, the sums of the earlier blocks are scaled down to match.
"""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from onert_cpu_llvm.buffer import ALIGNMENT, Buffer, ceil_div
from onert_cpu_llvm.emit import (
    F32,
    I64,
    Expr,
    Index,
    Pointer,
    Var,
    as_expr,
    chunks,
    const,
    current_target,
    fma,
    loop,
    maximum,
    minimum,
)
from onert_cpu_llvm.loops.chain import ChainEpilogue
from onert_cpu_llvm.loops.copying import copy_block
from onert_cpu_llvm.loops.indexing import StridedAxes
from onert_cpu_llvm.loops.nest import typed
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.numerics.real_math import exp_of_negative
from onert_cpu_llvm.target import Target
from onert_cpu_llvm.views import pick_axes

_MOST_TILE_ROWS = 12
_TILES_PER_BLOCK = 16
_LOWEST = float(np.finfo(np.float32).min)  # unlike -inf, it gives no NaN if a whole block is masked

_Row: TypeAlias = list[Expr]
"""A number for each query of a work unit, in vector registers."""
_Vars: TypeAlias = list[Var[Expr]]


class _Matrix(NamedTuple):
    start: Pointer
    down: Index
    across: int
    columns: int

    @classmethod
    def of(cls, start: Pointer, buffer: Buffer) -> "_Matrix":
        down, across = buffer.strides
        return cls(start, down, across, buffer.shape[-1])

    def row(self, number: Index) -> Pointer:
        return self.start + number * self.down

    def prefetch_row(self, number: Index) -> None:
        if self.across == 1:
            first = self.row(number)
            for offset in range(0, min(self.columns, 256), ALIGNMENT // first.element.size):
                (first + offset).prefetch()


def _choose_width(target: Target, queries: int) -> int:
    """The number of queries in a tile. The last tile overlaps the one before it."""
    widths = [n * target.lanes for n in range(1, target.registers // 8 + 1)]
    return min(
        (width for width in widths if width <= queries),
        key=lambda width: ceil_div(queries, width) * (width + target.lanes / 4),
    )


@dataclass(frozen=True)
class Attend(Routine):
    """Its pointers are its `sizes` and then its `tensors`. Its code serves any number of rows."""

    tensors: Sequence[Buffer] = field(compare=False)
    """The queries, keys, values and result, and then the operands of `chain`.

    Each is a batch of matrices, whose rows are queries or keys.
    """
    queries: Buffer
    """The shape of one row of that tensor, with the strides of its matrices. So are the next."""
    keys: Buffer
    values: Buffer
    result: Buffer
    chain: ChainEpilogue | None
    """The ops between the scores and the softmax. Its operands have a row for each key."""
    beta: float
    width: int
    """The number of queries in one work unit."""
    height: int
    """The largest number of rows in a tile of sums. There are at least as many keys."""
    halvings: int
    """Each power is halved this often, so that all add up to at most 1 and cannot overflow."""

    @classmethod
    def of(
        cls, tensors: Sequence[Buffer], chain: ChainEpilogue | None, beta: float, target: Target
    ) -> "Attend":
        queries, keys, values, result = (
            Buffer(each.dtype, (1, each.shape[-1]), each.strides[-2:]) for each in tensors[:4]
        )
        width = _choose_width(target, tensors[0].shape[-2])
        height = min((target.registers - 2) // (width // target.lanes) - 1, _MOST_TILE_ROWS)
        halvings = tensors[1].shape[-2].bit_length()
        return cls(tensors, queries, keys, values, result, chain, beta, width, height, halvings)

    @property
    def work(self) -> int:
        *batch, queries, _ = self.tensors[0].shape
        return math.prod(batch) * ceil_div(queries, self.width)

    @property
    def cycles(self) -> float:
        steps = self.tensors[1].shape[-2] * (self.keys.shape[-1] + self.values.shape[-1] + 12)
        return self.work * self.width * steps / 16

    @property
    def scratch(self) -> int:
        rows = self.keys.shape[-1] + self.values.shape[-1] + self.height + self._block
        return rows * self.width * F32.size

    @property
    def sizes(self) -> Sequence[int]:
        """The numbers of queries and keys, the chain's row strides, and each matrix's offsets."""
        counts = [each.shape[-2] for each in self.tensors[:2]]
        batches = [StridedAxes.along(each, 0, -2) for each in self.tensors]
        offsets = [batch.offset(n) for n in range(batches[0].count) for batch in batches]
        return [*counts, *(each.strides[-2] for each in self.tensors[4:]), *offsets]

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        extras = self.chain.operands if self.chain else ()
        starts = typed(pointers[1:], self.queries, self.keys, self.values, self.result, *extras)
        sizes, channels, width = pointers[0].cast(I64), self.values.shape[-1], self.width
        query_count, count, *row_strides = (sizes[n] for n in range(2 + len(extras)))
        columns, tiles = scratch.cast(F32), ceil_div(query_count, width)
        sums = columns + self._depth * width
        scores = sums + (channels + self.height) * width  # a last tile may begin before them
        with loop(begin, end) as unit:
            first = minimum(unit % tiles * width, query_count - width)
            offsets = sizes + (2 + len(extras) + unit // tiles * len(starts))
            queries, keys, values, result, *others = (p + offsets[n] for n, p in enumerate(starts))
            operands = [
                _Matrix(start + first * buffer.strides[-1], down, buffer.strides[-1], width)
                for start, buffer, down in zip(others, extras, row_strides, strict=True)
            ]
            own, packed = (pick_axes(each, (1, 0)) for each in self._layouts(self.queries))
            copy_block(own, packed, queries + first * self.queries.strides[-2], columns)
            with loop(channels) as channel:
                self._store(sums, channel, self._filled(0))

            peaks, totals = ([*map(Var, self._filled(start))] for start in (_LOWEST, 0))
            with loop(0, count, self._block) as key:
                size = minimum(self._block, count - key)
                self._score(keys + key * self.keys.strides[-2], size, columns, scores)
                before = _values(peaks)
                self._raise_peaks(peaks, scores, key, size, operands)
                gaps = map(operator.sub, before, _values(peaks))
                decays = [exp_of_negative(self._scaled(gap)) for gap in gaps]
                upcoming = [(_Matrix.of(values, self.values), key)]
                for matrix in (_Matrix.of(keys, self.keys), *operands):
                    upcoming.append((matrix, key + self._block))
                added = self._exponentiate(scores, size, _values(peaks), upcoming)
                for total, decay, more in zip(totals, decays, added, strict=True):
                    total.value = fma(total.value, decay, more)
                self._add_values(values + key * self.values.strides[-2], size, scores, sums, decays)

            shares = [1.0 / total.value for total in totals]
            with loop(channels) as channel:
                self._store(sums, channel, map(operator.mul, self._load(sums, channel), shares))
            own, packed = self._layouts(self.result)
            copy_block(packed, own, sums, result + first * self.result.strides[-2])

    def _score(self, keys: Pointer, size: Index, queries: Pointer, scores: Pointer) -> None:
        height, (down, across) = self.height, self.keys.strides[-2:]
        with loop(0, size, height) as start:
            top = minimum(as_expr(start), size - height)
            rows = [keys + top * down + n * down for n in range(height)]
            zeros = [self._filled(0)] * height
            for n, row in enumerate(self._multiply(zeros, rows, across, queries, self._depth)):
                self._store(scores + top * self.width, n, row)

    def _raise_peaks(
        self, peaks: _Vars, scores: Pointer, first: Index, size: Index, operands: Sequence[_Matrix]
    ) -> None:
        """Apply the chain to a block's scores, and update each query's greatest score."""
        with loop(size) as key:
            row = self._load(scores, key)
            if self.chain:
                starts = [(each.row(first + key), each.across) for each in operands]
                for n, lane in enumerate(self._lanes):
                    places = [start + lane * across for start, across in starts]
                    row[n] = self.chain.apply(row[n], places)
                self._store(scores, key, row)
            for peak, vector in zip(peaks, row, strict=True):
                peak.value = maximum(vector, peak.value)

    def _exponentiate(
        self,
        scores: Pointer,
        size: Index,
        peaks: _Row,
        upcoming: Sequence[tuple[_Matrix, Index]],
    ) -> _Row:
        """Replace the scores by their powers, and return the sums of those.

        Meanwhile it prefetches as many rows of each `upcoming` matrix, from the given one on.
        """
        totals = [*map(Var, self._filled(0))]
        with loop(size) as key:
            for matrix, first in upcoming:
                matrix.prefetch_row(first + key)
            gaps = map(operator.sub, self._load(scores, key), peaks)
            powers = [exp_of_negative(self._scaled(gap), self.halvings) for gap in gaps]
            self._store(scores, key, powers)
            for total, power in zip(totals, powers, strict=True):
                total.value += power
        return _values(totals)

    def _add_values(
        self, values: Pointer, size: Index, powers: Pointer, sums: Pointer, decays: _Row
    ) -> None:
        channels, (down, across) = self.values.shape[-1], self.values.strides[-2:]
        for top, height in chunks(channels, ceil_div(channels, ceil_div(channels, self.height))):
            kept = sums + top * self.width
            starts = [[*map(operator.mul, self._load(kept, n), decays)] for n in range(height)]
            rows = [values + top * across + n * across for n in range(height)]
            for n, row in enumerate(self._multiply(starts, rows, down, powers, size)):
                self._store(kept, n, row)

    def _multiply(
        self, starts: list[_Row], rows: Sequence[Pointer], step: int, matrix: Pointer, terms: Index
    ) -> list[_Row]:
        """Add to `starts` the product of some rows and a matrix with a column for each query."""
        totals = [[*map(Var, row)] for row in starts]
        with loop(terms) as term:
            factors, offset = self._load(matrix, term), term * step
            for own, row in zip(totals, rows, strict=True):
                word = row[offset].splat(factors[0].lanes)
                for total, factor in zip(own, factors, strict=True):
                    total.value = fma(word, factor, total.value)
        return [*map(_values, totals)]

    def _load(self, matrix: Pointer, row: Index) -> _Row:
        first = matrix + row * self.width
        return [(first + lane).load(self._lanes.step) for lane in self._lanes]

    def _store(self, matrix: Pointer, row: Index, vectors: Iterable[Expr]) -> None:
        first = matrix + row * self.width
        for lane, vector in zip(self._lanes, vectors, strict=True):
            (first + lane).store(vector)

    def _filled(self, number: float) -> _Row:
        return [const(number, F32.vector(self._lanes.step))] * len(self._lanes)

    def _scaled(self, gap: Expr) -> Expr:
        return gap if self.beta == 1 else gap * self.beta

    def _layouts(self, buffer: Buffer) -> tuple[Buffer, Buffer]:
        """The layout of a work unit's rows in `buffer`, and in the scratch area."""
        shape = (self.width, buffer.shape[-1])
        own = replace(buffer, shape=shape, strides=buffer.strides[-2:])
        return own, pick_axes(Buffer.packed(np.float32, shape[::-1]), (1, 0))

    @property
    def _lanes(self) -> range:
        """The first query of each vector."""
        return range(0, self.width, current_target().lanes)

    @property
    def _depth(self) -> int:
        return self.keys.shape[-1]

    @property
    def _block(self) -> int:
        return self.height * _TILES_PER_BLOCK


def _values(variables: _Vars) -> _Row:
    return [variable.value for variable in variables]
