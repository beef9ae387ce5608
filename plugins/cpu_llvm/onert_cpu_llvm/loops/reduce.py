"""Reduce any axes of a strided tensor, with any combining function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.emit import (
    I64,
    Expr,
    Index,
    Pointer,
    Type,
    as_expr,
    const,
    current_target,
    loop,
)
from onert_cpu_llvm.loops.fold import Combine, fold_range, fold_row, row_lanes
from onert_cpu_llvm.loops.formula import ChainStep, Formula, as_data
from onert_cpu_llvm.loops.nest import (
    fitting_lanes,
    load_strided,
    rows_to_join,
    typed,
    vectors,
)
from onert_cpu_llvm.lowering import Routine, Site
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.views import permute, pick_axes, reshape

_SHORTEST_ROW = 6  # shorter rows are reduced in parallel, one in each lane
_LEAST_TERMS = 4  # a partial sum needs this many terms to be worth a second pass


def _converted(x: Expr, positions: Callable[[], Expr], element: Type) -> Expr:
    return x.to(element)


class Fold(NamedTuple):
    combine: Combine
    element: Type
    term: Callable[[Expr, Callable[[], Expr], Type], Expr] = _converted
    """Maps elements and their positions on the reduced axis to the terms to combine."""


@dataclass(frozen=True)
class _Reduce(Routine):
    """Reduces the middle axis of [outer, count, inner]."""

    source: Buffer
    result: Buffer
    fold: Fold
    finish: ChainStep
    any_count: bool
    """Whether the code reads `count` and the outer stride at run time."""

    @property
    def sizes(self) -> Sequence[int]:
        return (self.source.shape[1], self.source.strides[0]) if self.any_count else ()

    @property
    def work(self) -> int:
        return self.source.shape[0]

    @property
    def cycles(self) -> float:
        return self.source.size / 4

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        (_, count, inner), (pitch, step, stride) = self.source.shape, self.source.strides
        fold, size = self.fold, self.fold.element.size
        along_rows = inner == 1 and step == 1
        most = 4 * current_target().vector_bytes // size if stride == 1 else 8
        lanes = row_lanes(count, size, 4) if along_rows else fitting_lanes(inner, most, 8)
        sizes: Sequence[Index] = count, pitch
        if self.any_count:
            table, *pointers = pointers
            sizes = [table.cast(I64)[n] for n in range(2)]
        terms, down = sizes
        finish = self.finish.bind(pointers[2], 1 if along_rows else lanes)

        def term(first: Pointer, position: Index) -> Expr:
            def positions() -> Expr:
                offsets = const(range(lanes) if along_rows else [0] * lanes, fold.element)
                return offsets + as_expr(position).to(fold.element)

            values = load_strided(first + position * step, 1 if along_rows else stride, lanes)
            return fold.term(values, positions, fold.element)

        source, result = typed(pointers, self.source, self.result)
        with loop(begin, end) as outer:
            row, out = source + outer * down, result + outer * inner
            if along_rows:
                total = fold_row(terms, lanes, partial(term, row), fold.combine)
                out.store(resized(finish([total]), out.element))
                return
            for start in vectors(inner, lanes):
                total = fold_range(0, terms, partial(term, row + start * stride), fold.combine)
                (out + start).store(resized(finish([total]), out.element))


def reduce_axes(
    site: Site, source: Ref, axes: Sequence[int], result: Ref, fold: Fold, finish: Formula
) -> None:
    """Reduce `axes` of `source` into a packed `result`, and apply `finish` to each total."""
    shape = source.buffer.shape
    folded = sorted(axis for axis in axes if shape[axis] != 1)
    kept = [axis for axis in range(len(shape)) if axis not in folded]
    before = [axis for axis in kept if not folded or axis < folded[-1]]
    groups = before, folded, kept[len(before) :]
    source = permute(source, [axis for group in groups for axis in group])
    outer, count, inner = (math.prod(shape[axis] for axis in group) for group in groups)
    if not source.buffer.reshaped((outer, count, inner)):
        scattered, source = source, site.temporary(source.buffer.dtype, source.buffer.shape)
        site.copy(scattered, source)
    buffer = reshape(source, (outer, count, inner)).buffer
    joined = rows_to_join(count, inner, count // _LEAST_TERMS) if inner > 1 else 1
    if joined > 1 and fold.term is _converted and pick_axes(buffer, (1, 2)).is_packed:
        # Few channels cannot fill a vector. Reduce several pixels in parallel, then combine them.
        partial_sums = site.temporary(fold.element.dtype, (outer, joined * inner))
        wide = reshape(source.viewed(buffer), (outer, count // joined, joined * inner))
        _call_reduce(site, wide, partial_sums, fold, Formula(unchanged))
        source = reshape(partial_sums, (outer, joined, inner))
        buffer = source.buffer
    elif inner == 1 and outer > 1 and (count < _SHORTEST_ROW or buffer.strides[1] != 1):
        buffer = pick_axes(buffer, (2, 1, 0))
    _call_reduce(site, source.viewed(buffer), result, fold, finish)


def _call_reduce(site: Site, source: Ref, result: Ref, fold: Fold, finish: Formula) -> None:
    data, buffer = bytearray(), source.buffer
    step = ChainStep.of(finish, [(0, fold.element.dtype)], result.buffer.dtype, data)
    outer, _, inner = buffer.shape
    # The rows of a norm are many and keep their length. Other counts may follow the input's shape.
    any_count = site.resized and (outer == 1 or inner > 1)
    totals = Buffer.packed(result.buffer.dtype, (outer, inner))
    routine = _Reduce(buffer, totals, fold, step, any_count)
    site.call(routine, source, result, site.constant(as_data(data)))


def unchanged(total: Expr) -> Expr:
    return total
