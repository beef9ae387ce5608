"""Float products that skip the zeros in their input. A ReLU often makes most of it zero.

Each row is multiplied alone, by one input at a time. That needs a load for each multiply-add, so it
pays only if enough inputs are zero. Each panel of rows counts them, and otherwise runs as usual.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import ALIGNMENT, ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.matrix import MatrixProduct
from onert_cpu_llvm.dense.output import OutputWriter
from onert_cpu_llvm.dense.streams import CACHE_LINE
from onert_cpu_llvm.dense.tile import Terms
from onert_cpu_llvm.dense.tiling import L1_BUDGET
from onert_cpu_llvm.emit import (
    BOOL,
    F32,
    I64,
    U8,
    U32,
    U64,
    Expr,
    Index,
    Pointer,
    Var,
    as_expr,
    call,
    const,
    fma,
    intrinsic,
    loop,
    minimum,
    repeat,
    select,
    when,
)
from onert_cpu_llvm.loops.indexing import Partition, unravel
from onert_cpu_llvm.lowering import Routine, Site

_FEWEST_PRODUCTS = 1 << 24  # a smaller layer does not justify compiling both ways
_FEWEST_ROWS = 32
_FEWEST_WEIGHTS = 1 << 13  # for one row
_FEWEST_CHANNELS = 64
_MOST_VECTORS = 12
_FEWEST_TERMS, _MOST_TERMS = 32, 64  # in a block, which has one word of flags
_BYTE = 8


def skipping_zeros(dense: MatrixProduct, terms: Terms, weights: Array, site: Site) -> Routine:
    """A routine that skips zeros, if this product suits it. Otherwise `dense`."""
    tile, rows, channels = dense.tile, dense.x.rows, dense.output.channels
    strides = [terms.run, *(stride for _, stride in (*rows.axes, *terms.taps.axes))]
    if rows.count == 1:
        is_worthwhile = site.weights_stay_cached and weights.size >= _FEWEST_WEIGHTS
    else:
        is_worthwhile = rows.count >= _FEWEST_ROWS and rows.count * weights.size >= _FEWEST_PRODUCTS
    suits = (
        site.target.vector_bytes >= 32  # with shorter vectors, the loads limit the speed too much
        and dense.dot == Dot()
        and dense.x.matrices.count == 1
        and is_worthwhile
        and channels >= _FEWEST_CHANNELS
        and terms.run >= _MOST_TERMS
        and not any(stride % _BYTE for stride in strides)
        and np.isfinite(weights).all()  # 0 times infinity is not 0
    )
    if not suits:
        return dense
    vectors, latency = ceil_div(channels, tile.lanes), 256 // site.target.vector_bytes

    def cycles(size: int) -> int:
        return sum(max(min(size, vectors - n), latency) + 2 for n in range(0, vectors, size))

    size = min(range(tile.vectors, _MOST_VECTORS + 1, tile.vectors), key=cycles)
    return SparseProduct(dense, terms, Partition(channels, size * tile.lanes, dense.slices.parts))


@dataclass(frozen=True)
class SparseProduct(Routine):
    """It has the pointers, the packed weights and the work units of `dense`."""

    dense: MatrixProduct
    terms: Terms
    groups: Partition
    """Splits the channels into groups whose sums stay in registers, and those among threads."""

    @property
    def work(self) -> int:
        return self.dense.work

    @property
    def cycles(self) -> float:
        return self.dense.cycles

    @property
    def scratch(self) -> int:
        span = self.dense.panels.longest_span(self.dense.x.rows, self._reach)
        own = self._sum_bytes + self._offset_bytes + span // _BYTE + U64.size
        return max(own, self.dense.scratch)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        dense, panels = self.dense, self.dense.panels
        offsets = (scratch + self._sum_bytes).cast(I64)
        flags = scratch + self._sum_bytes + self._offset_bytes
        with loop(begin, end) as unit:
            panel, part = unravel(unit, (panels.parts, self.groups.parts))
            first, count = panels.start(panel), panels.stop(panel) - panels.start(panel)
            start, stop = panels.span(panel, dense.x.rows, self._reach)
            x = pointers[0].cast(F32) + start
            _flag_nonzeros(x, stop - start, flags)
            with loop(count) as row:
                offsets[row] = dense.x.rows.offset(first + row) - start
            rows = _Rows(x, flags, offsets, first, count)
            is_sparse = self._is_sparse(rows)
            with when(is_sparse):
                writer = dense.output.at(pointers[2:], 0, dense.tile.lanes, 1)
                for channel, width in self.groups.tiles(part):
                    weights = pointers[1].cast(F32) + channel * self._depth
                    self._multiply(rows, weights, writer, channel, width, scratch.cast(F32))
            with when(~is_sparse):
                dense.emit_unit(pointers, scratch, unit)

    def _is_sparse(self, rows: "_Rows") -> Expr:
        """Whether skipping is faster, judged by the middle tap of each row."""
        middle = self.terms.taps.offset(self.terms.taps.count // 2)
        terms, nonzeros = self.terms.run - self.terms.run % _MOST_TERMS, Var(const(0, U64))
        with loop(rows.count) as row, loop(middle, middle + terms, _MOST_TERMS) as term:
            nonzeros.value += intrinsic("ctpop", rows.flags_at(rows.offsets[row] + term))
        vectors = self._width // self.dense.tile.lanes
        percent = 60 if vectors >= 6 else 50  # measured: each input also costs a few cycles
        if self.dense.x.rows.count == 1:  # a dense product also needs a load for each multiply-add
            percent = 85
        return nonzeros.value.to(I64) * 100 < rows.count * terms * percent

    def _multiply(
        self,
        rows: "_Rows",
        weights: Pointer,
        writer: OutputWriter,
        channel: Index,
        width: int,
        sums: Pointer,
    ) -> None:
        """Compute a group of channels. Each block of its weights stays in cache for all rows."""
        tile, terms, size = self.dense.tile, self.terms, self._block_terms
        channels, pitch = writer.channels(channel, width), round_up(width, tile.lanes)
        lanes = range(0, pitch, tile.lanes)
        parts = [(n * self._depth, min(tile.width, pitch - n)) for n in range(0, pitch, tile.width)]
        biases = sums + self.dense.panels.longest * pitch
        for lane, own in zip(lanes, channels, strict=True):
            (biases + lane).store(self.dense.output.rule.start(own, F32))

        with loop(terms.taps.count) as tap, loop(0, terms.run, size) as term:
            done, length = as_expr(tap * terms.run + term), minimum(size, terms.run - term)
            block = [(weights + (start + done * step), step) for start, step in parts]
            is_last = done + length >= self._depth
            following = [
                weights
                + select(is_last, start + pitch * self._depth, start + (done + length) * step)
                for start, step in parts
            ]
            so_far = sums + select(done > 0, 0, self.dense.panels.longest * pitch)
            down, wanted = select(done > 0, pitch, 0), const(-1, U64) >> (64 - length).to(U64)
            corner = terms.taps.offset(tap) + term
            with loop(rows.count) as row:
                for ahead, (_, step) in zip(following, parts, strict=True):
                    self._prefetch(ahead, size * step, row)
                with when(is_last):
                    writer.prefetch(rows.first + row, channel, width)
                totals = [Var((so_far + (row * down + lane)).load(tile.lanes)) for lane in lanes]
                offset = rows.offsets[row] + corner
                _add_nonzeros(totals, rows.x + offset, rows.flags_at(offset) & wanted, block)
                for lane, total in zip(lanes, totals, strict=True):
                    (sums + (row * pitch + lane)).store(total.value)

        with loop(rows.count) as row:
            results = [(sums + (row * pitch + lane)).load(tile.lanes) for lane in lanes]
            writer.store([results], writer.rows(rows.first + row, 1, channel), channels, width)

    def _prefetch(self, first: Pointer, count: int, row: Index) -> None:
        """Prefetch one row's share of `count` weights. One row reads only those that it needs."""
        if self.dense.x.rows.count == 1:
            return
        share = ceil_div(count, self.dense.x.rows.count // self.dense.panels.parts)
        for offset in range(0, share, CACHE_LINE // F32.size):
            (first + (row * share + offset)).prefetch()

    @property
    def _width(self) -> int:
        return min(self.groups.size, round_up(self.groups.total, self.dense.tile.lanes))

    @property
    def _block_terms(self) -> int:
        fitting = L1_BUDGET // (self._width * F32.size)
        return min(max(round_up(fitting, _BYTE), _FEWEST_TERMS), _MOST_TERMS)

    @property
    def _depth(self) -> int:
        return self.terms.taps.count * self.terms.run

    @property
    def _reach(self) -> int:
        return self.terms.taps.last + self.terms.run

    @property
    def _sum_bytes(self) -> int:
        """For the sums of each row, and the biases."""
        return round_up((self.dense.panels.longest + 1) * self._width * F32.size, ALIGNMENT)

    @property
    def _offset_bytes(self) -> int:
        return self.dense.panels.longest * I64.size


@dataclass(frozen=True)
class _Rows:
    """A panel of input rows."""

    x: Pointer
    flags: Pointer
    """A bit for each element from `x` on, which is set unless the element is zero."""
    offsets: Pointer
    """Where each row begins, in elements from `x`."""
    first: Index
    count: Index

    def flags_at(self, offset: Expr) -> Expr:
        """The flags of 64 elements. `offset` is a multiple of 8."""
        return (self.flags + (offset >> 3)).cast(U64).load()


def _flag_nonzeros(x: Pointer, count: Index, flags: Pointer) -> None:
    with loop(0, count, U32.bits) as position:
        start = minimum(as_expr(position), count - U32.bits)
        bits = (x + start).load(U32.bits).ne(0).bitcast(U32)
        (flags.cast(U8) + (start >> 3)).cast(U32).store(bits)


def _add_nonzeros(
    totals: Sequence[Var[Expr]], x: Pointer, flags: Expr, block: Sequence[tuple[Pointer, int]]
) -> None:
    """Add the products of the flagged inputs. `block` has each tile's weights and their pitch."""
    lanes, left = totals[0].value.lanes, Var(flags)
    with when(flags.ne(0)), repeat() as again:
        term = call("llvm.cttz.i64", I64, left.value, const(True, BOOL))
        word = x[term].splat(lanes)
        lines = [(weights + term * pitch, pitch) for weights, pitch in block]
        places = [line + lane for line, pitch in lines for lane in range(0, pitch, lanes)]
        for total, place in zip(totals, places, strict=True):
            total.value = fma(word, place.load(lanes), total.value)
        left.value &= left.value - 1
        again.value = left.value.ne(0)
