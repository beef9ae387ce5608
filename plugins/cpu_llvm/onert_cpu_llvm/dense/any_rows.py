"""A `MatrixProduct` that reads its number of rows at run time, so all lengths share its code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from onert_cpu_llvm.dense.matrix import MatrixProduct
from onert_cpu_llvm.dense.tile import Tile
from onert_cpu_llvm.dense.tiling import Tiling, fastest
from onert_cpu_llvm.emit import I64, Index, Pointer, loop, select, when
from onert_cpu_llvm.loops.indexing import Grid, Partition, StridedAxes
from onert_cpu_llvm.lowering import Routine

_FEWEST_ROWS = 16  # fewer rows are faster with tiles of their own
_TALLEST_TILE = 7  # the code holds a tile of each smaller height too
_TYPICAL_ROWS = 840  # whole tiles of any height


def tiling_for_any_rows(tiling: Tiling) -> tuple[Tiling, Tile] | None:
    """The choice for constant weights that serves any number of rows, if these rows suit it."""
    grids = tiling.output.grids
    is_plain = all(len(rows.axes) == 1 for rows in (tiling.rows, *(grid.rows for grid in grids)))
    if not is_plain or tiling.rows.count < _FEWEST_ROWS:
        return None
    output = replace(tiling.output, grids=tuple(map(_typical_grid, grids)))
    typical = replace(tiling, rows=_typical(tiling.rows), output=output, tallest=_TALLEST_TILE)
    best, tile = fastest(typical, constant=True)
    return replace(tiling, dot=best.dot), tile


@dataclass(frozen=True)
class AnyRows(Routine):
    """Its `sizes` are the numbers of rows and of panels. The product's pointers follow."""

    pattern: MatrixProduct
    """The product for a typical number of rows. It determines the code."""
    sized: MatrixProduct = field(compare=False)

    @classmethod
    def of(cls, product: MatrixProduct) -> "AnyRows":
        pattern = replace(
            product,
            x=_typical_grid(product.x),
            output=replace(product.output, grids=tuple(map(_typical_grid, product.output.grids))),
            panels=Partition(_TYPICAL_ROWS, product.tile.height),
            estimate=0,
        )
        return cls(pattern, product)

    @property
    def work(self) -> int:
        return self.sized.work

    @property
    def cycles(self) -> float:
        return self.sized.cycles

    @property
    def scratch(self) -> int:
        return self.sized.scratch

    @property
    def sizes(self) -> Sequence[int]:
        return self.sized.panels.total, self.sized.panels.parts

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        sizes = pointers[0].cast(I64)
        panels = _RunTimePartition(sizes[0], self.pattern.tile.height, sizes[1])
        replace(self.pattern, panels=panels).emit(pointers[1:], scratch, begin, end)


@dataclass(frozen=True)
class _RunTimePartition(Partition):
    """Its `total` and `parts` are generated values."""

    total: Any
    parts: Any = 1

    @property
    def tiles_per_part(self) -> int:
        """A guess. It only sets the pace of prefetching."""
        return 3

    def tiles(self, part: Index) -> Iterator[tuple[Index, int]]:
        with loop(self.start(part), self.start(part + 1), self.size) as start:
            yield start, self.size
        odd = select(self.parts - 1 <= part, self.total % self.size, 0)
        for size in range(1, self.size):
            with when(odd.eq(size)):
                yield self.total - size, size


def _typical(rows: StridedAxes) -> StridedAxes:
    ((_, stride),) = rows.axes
    return StridedAxes(((_TYPICAL_ROWS, stride),))


def _typical_grid(grid: Grid) -> Grid:
    return replace(grid, rows=_typical(grid.rows))
