"""Copies between tensors with any strides. They copy bits, whatever the dtype."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.emit import I64, Expr, Index, Pointer, concat, current_target
from onert_cpu_llvm.loops.nest import fitting_lanes, nest, typed, vectors
from onert_cpu_llvm.loops.sweep import Sweep
from onert_cpu_llvm.lowering import Routine, Site
from onert_cpu_llvm.views import coalesce, leading, pick_axes

_BLOCK_BYTES = 16  # shuffles are cheapest within blocks of this size
_MAX_PLANES = 4
_LIBRARY_SIZES = range(512, 32 << 10)  # the byte counts for memcpy; larger copies use threads


def copy(site: Site, source: Ref, destination: Ref) -> None:
    old, new = coalesce([as_bits(source.buffer), as_bits(destination.buffer)])
    size = old.size * old.itemsize
    if old.strides == new.strides == (1,) and size in _LIBRARY_SIZES:
        site.call(_Memcpy(), source, destination, site.constant(np.array(size, np.int64)))
    else:
        site.call(_copier(old, new), source, destination)


def copy_block(old: Buffer, new: Buffer, source: Pointer, destination: Pointer) -> None:
    """Emit a copy inside another routine."""
    routine = _copier(*coalesce([old, new]))
    routine.emit([source, destination], source, 0, routine.work)


def _copier(old: Buffer, new: Buffer) -> Routine:
    *outer, last = range(len(old.shape))
    along = [axis for axis in outer if old.strides[axis] == 1]
    if not along or new.strides[last] != 1 or old.strides[last] in (0, 1):
        return Sweep((old,), (new,))
    order = [*(axis for axis in outer if axis != along[0]), along[0], last]
    old, new = pick_axes(old, order), pick_axes(new, order)
    return (_Interleave if _Interleave.suits(old, new) else _TransposeRoutine)(old, new)


def as_bits(buffer: Buffer) -> Buffer:
    return replace(buffer, dtype=f"uint{8 * buffer.itemsize}")


@dataclass(frozen=True)
class _Memcpy(Routine):
    """Copies contiguous bytes. The size is a run-time value, so all such copies share the code."""

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        source, destination, size = pointers
        destination.copy_from(source, size.cast(I64).load())


@dataclass(frozen=True)
class _TransposeRoutine(Routine):
    """The source is contiguous along the second-last axis, and the destination along the last."""

    source: Buffer
    destination: Buffer

    @property
    def work(self) -> int:
        return self.source.shape[0] if len(self.source.shape) > 2 else 1

    @property
    def cycles(self) -> float:
        return self.source.size / 2

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        buffers, itemsize = (self.source, self.destination), self.source.itemsize
        rows, columns = self.source.shape[-2:]
        down, across = self.destination.strides[-2], self.source.strides[-1]
        side = fitting_lanes(min(rows, columns), _BLOCK_BYTES // itemsize)
        blocks = fitting_lanes(columns // side, current_target().vector_bytes // _BLOCK_BYTES)
        outer = [leading(buffer, 2) for buffer in buffers]
        with nest(outer, typed(pointers, *buffers), (begin, end)) as (source, destination):
            for row in vectors(rows, side):
                for column in vectors(columns, blocks * side):
                    corner = source + row + column * across
                    tile = [
                        concat(
                            [(corner + (b * side + n) * across).load(side) for b in range(blocks)]
                        )
                        for n in range(side)
                    ]
                    for n, vector in enumerate(_transposed_blocks(tile)):
                        (destination + (row + n) * down + column).store(vector)


@dataclass(frozen=True)
class _Interleave(_TransposeRoutine):
    """A transpose between planar and interleaved layouts of a few channels, in either direction."""

    @staticmethod
    def suits(source: Buffer, destination: Buffer) -> bool:
        rows, columns = source.shape[-2:]
        if rows < columns:
            return rows <= _MAX_PLANES and source.strides[-1] == rows
        return columns <= _MAX_PLANES and destination.strides[-2] == columns

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        buffers, (rows, columns) = (self.source, self.destination), self.source.shape[-2:]
        count, pixels = sorted((rows, columns))
        lanes = fitting_lanes(pixels, current_target().vector_bytes // self.source.itemsize)
        outer = [leading(buffer, 2) for buffer in buffers]
        with nest(outer, typed(pointers, *buffers), (begin, end)) as (source, destination):
            for start in vectors(pixels, lanes):
                if rows < columns:
                    interleaved = (source + start * count).load(count * lanes)
                    for n in range(count):
                        (destination + n * self.destination.strides[-2] + start).store(
                            interleaved[n::count]
                        )
                else:
                    planes = [source + n * self.source.strides[-1] + start for n in range(count)]
                    picks = [n * lanes + lane for lane in range(lanes) for n in range(count)]
                    interleaved = concat([plane.load(lanes) for plane in planes]).shuffle(picks)
                    (destination + start * count).store(interleaved)


def _transposed_blocks(tile: list[Expr]) -> list[Expr]:
    """Transpose each square block of the vectors, by interleaving them log2(side) times."""
    side, lanes = len(tile), tile[0].lanes
    low = [n // side * side + n % side // 2 + n % 2 * lanes for n in range(lanes)]
    high = [pick + side // 2 for pick in low]
    for _ in range(side.bit_length() - 1):
        pairs = zip(tile[: side // 2], tile[side // 2 :], strict=True)
        tile = [a.shuffle(picks, b) for a, b in pairs for picks in (low, high)]
    return tile
