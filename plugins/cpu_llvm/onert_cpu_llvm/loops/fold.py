"""The loops that combine many elements into one, for reductions, pools and norms."""

from collections.abc import Callable
from typing import TypeAlias

from onert_cpu_llvm.emit import (
    I32,
    Expr,
    Index,
    Var,
    as_expr,
    const,
    current_target,
    loop,
    reduce_lanes,
    select,
)
from onert_cpu_llvm.loops.nest import fitting_lanes

Combine: TypeAlias = Callable[[Expr, Expr], Expr]

_LONGEST_UNROLL = 4


def row_lanes(extent: int, itemsize: int = 4, registers: int = 2) -> int:
    """The vector length for a row. Long rows get several registers, to overlap latencies."""
    lanes = current_target().vector_bytes // itemsize
    return fitting_lanes(extent, lanes * registers if extent >= 2 * lanes * registers else lanes)


def fold_range(
    begin: Index, end: Index, term: Callable[[Index], Expr], combine: Combine, step: int = 1
) -> Expr:
    """Combine `term(i)` over a non-empty range, from the first index to the last."""
    total = Var(term(begin))
    if isinstance(begin, int) and isinstance(end, int) and end - begin <= _LONGEST_UNROLL * step:
        for index in range(begin + step, end, step):
            total.value = combine(total.value, term(index))
    else:
        with loop(begin + step, end, step) as position:
            total.value = combine(total.value, term(position))
    return total.value


def fold_row(extent: Index, lanes: int, terms: Callable[[Index], Expr], combine: Combine) -> Expr:
    """Reduce a row to a scalar. `terms(i)` gives the vector that starts at position i."""
    rest = extent % lanes
    total = fold_range(0, extent - rest, terms, combine, lanes)
    if isinstance(rest, Expr) or rest:  # the last vector overlaps, and only its new lanes count
        is_new = const(range(lanes), I32) >= as_expr(lanes - rest, I32).to(I32)
        total = select(is_new, combine(total, terms(extent - lanes)), total)
    return reduce_lanes(total, combine)
