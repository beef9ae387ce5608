"""Fill the border around a tensor's interior, for a pad or a halo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from onert_cpu_llvm.buffer import Buffer, Halo, Ref
from onert_cpu_llvm.emit import Expr, Index, Pointer, as_expr, current_target, loop, when
from onert_cpu_llvm.loops.copying import as_bits
from onert_cpu_llvm.loops.nest import fitting_lanes, nest, typed, vectors
from onert_cpu_llvm.lowering import Routine, Site
from onert_cpu_llvm.views import coalesce, leading, pick_axes

_CYCLES_PER_BYTE = 0.25  # set high to favour threads, which keep their rows in their caches


def fill_halo(site: Site, whole: Ref, halo: Halo, value: Ref) -> None:
    """Write one value into the elements of `whole` that are within `halo` of its edges."""
    axes = [axis for axis, extent in enumerate(whole.buffer.shape) if extent > 1 or any(halo[axis])]
    buffer = as_bits(pick_axes(whole.buffer, axes))
    site.call(_Border(buffer, tuple(halo[axis] for axis in axes)), whole, value)


@dataclass(frozen=True)
class _Border(Routine):
    """Fills an image's border row by row, so that each thread fills the rows that it will read."""

    whole: Buffer
    halo: Halo

    @property
    def work(self) -> int:
        return self.whole.shape[0] if len(self.halo) > 2 else 1

    @property
    def cycles(self) -> float:
        extents = zip(self.whole.shape, self.halo, strict=True)
        interior = math.prod(extent - sum(margins) for extent, margins in extents)
        return (self.whole.size - interior) * self.whole.itemsize * _CYCLES_PER_BYTE

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        corner, source = typed(pointers, self.whole, self.whole)
        value = source.load()
        if self.work == 1:
            _fill_margins(corner, self.whole, self.halo, value)
            return
        (above, below), *others = self.halo
        line = pick_axes(self.whole, range(1, len(self.halo)))
        with loop(begin, end) as row:
            start = corner + row * self.whole.strides[0]
            is_outside = (as_expr(row) < above) | (as_expr(row) >= self.work - below)
            with when(is_outside):
                _fill(start, line, value)
            with when(~is_outside):
                _fill_margins(start, line, tuple(others), value)


def _fill_margins(corner: Pointer, whole: Buffer, halo: Halo, value: Expr) -> None:
    shape = list(whole.shape)
    for axis, (before, after) in enumerate(halo):
        extent, stride = shape[axis], whole.strides[axis]
        for start, thickness in ((0, before), (extent - after, after)):
            shape[axis] = thickness
            if all(shape):
                _fill(corner + start * stride, replace(whole, shape=tuple(shape)), value)
        shape[axis] = extent - before - after
        corner += before * stride


def _fill(pointer: Pointer, slab: Buffer, value: Expr) -> None:
    (slab,) = coalesce([slab])
    extent, stride = slab.shape[-1], slab.strides[-1]
    most = 2 * current_target().vector_bytes // slab.itemsize if stride == 1 else 1
    vector = value.splat(fitting_lanes(extent, most))
    with nest([leading(slab)], [pointer]) as (row,):
        for start in vectors(extent, vector.lanes, unroll=True):
            (row + start * stride).store(vector)
