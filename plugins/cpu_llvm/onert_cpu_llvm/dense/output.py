"""The output stage: rescale the sums, clamp them, apply the epilogue and store the results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_cpu_llvm.dense.rules import Channels, OutputRule
from onert_cpu_llvm.dense.streams import CACHE_LINE
from onert_cpu_llvm.emit import (
    F32,
    U8,
    Expr,
    Index,
    Pointer,
    Type,
    clamp,
    concat,
    current_target,
    saturate,
)
from onert_cpu_llvm.loops.indexing import Grid, StridedAxes
from onert_cpu_llvm.lowering import Epilogue


@dataclass(frozen=True)
class Output:
    """Describes how a routine turns its sums into stored results.

    Its pointers are the bias, the rule's table, and then one for each of `grids`.
    """

    rule: OutputRule
    bias: Type
    table_rows: int
    channels: int
    """The length of each row of the result."""
    first_channels: StridedAxes
    """The offset of each matrix's first channel in the bias and in the table."""
    element: Type
    bounds: tuple[float, float]
    epilogue: Epilogue | None
    grids: tuple[Grid, ...]
    """The layouts of the result, the epilogue's operands, and a hybrid op's input scales."""

    @property
    def cycles(self) -> float:
        """The estimated cycles for one vector of results."""
        return self.rule.cycles + 0.5 + (0 if self.epilogue is None else 1)

    def at(
        self, pointers: Sequence[Pointer], matrix: Index, lanes: int, height: int
    ) -> "OutputWriter":
        return OutputWriter(self, pointers, matrix, lanes, height)


class OutputWriter:
    """Emits an `Output` for the tiles of one matrix, which begin at multiples of `height`."""

    def __init__(
        self, output: Output, pointers: Sequence[Pointer], matrix: Index, lanes: int, height: int
    ) -> None:
        self._output, self._lanes, self._height = output, lanes, height
        bias, table, *tensors = pointers
        first = output.first_channels.offset(matrix)
        self._bias = bias.cast(output.bias) + first
        self._columns = []
        for column in output.rule.columns:
            self._columns.append(table.cast(column) + first)
            table = table.cast(U8) + output.table_rows * column.size
        operands = output.epilogue.operands if output.epilogue else ()
        self._operand_count = len(operands)
        elements = [output.element, *(Type.of(operand.dtype) for operand in operands), F32]
        self._bases = [
            tensor.cast(element) + grid.matrices.offset(matrix)
            for tensor, element, grid in zip(tensors, elements, output.grids, strict=False)
        ]

    def channels(self, first: Index, count: int) -> list[Channels]:
        """The bias and table entries of `count` channels, one item for each vector."""
        bias, columns = self._bias + first, [column + first for column in self._columns]
        return [
            Channels(bias + start, [column + start for column in columns], self._lanes)
            for start in range(0, count, self._lanes)
        ]

    def rows(self, first: Index, count: int, channel: Index) -> list[list[Pointer]]:
        """For each row of a tile, its address in every grid."""
        by_grid = [
            grid.rows.pointers(base + (channel if grid.step else 0), first, count, self._height)
            for base, grid in zip(self._bases, self._output.grids, strict=True)
        ]
        return [list(row) for row in zip(*by_grid, strict=True)]

    def prefetch(self, row: Index, channel: Index, width: int) -> None:
        """Prefetch a row's part of the result and the epilogue's operands, if those are large."""
        grids, cache = self._output.grids[: 1 + self._operand_count], current_target().cache_bytes
        for base, grid in zip(self._bases, grids, strict=False):
            if grid.step and grid.rows.last * base.element.size > cache // 2:
                first = base + channel + grid.rows.offset(row)
                for start in range(0, width, CACHE_LINE // base.element.size):
                    (first + start).prefetch()

    def store(
        self,
        totals: Sequence[Sequence[Expr]],
        rows: Sequence[Sequence[Pointer]],
        channels: Sequence[Channels],
        count: int,
    ) -> None:
        """Store the first `count` channels of each row of totals."""
        # Narrowing is cheapest when it fills a register, so take several rows if needed.
        channels = [vector.fresh() for vector in channels]
        per_register = 32 // self._output.element.bits
        height = max(per_register // len(channels), 1)
        for top in range(0, len(rows), height):
            for left in range(0, len(channels), per_register):
                down, across = slice(top, top + height), slice(left, left + per_register)
                piece = [row[across] for row in totals[down]]
                self._store_register(piece, rows[down], channels[across], left * self._lanes, count)

    def _store_register(
        self,
        totals: Sequence[Sequence[Expr]],
        rows: Sequence[Sequence[Pointer]],
        channels: Sequence[Channels],
        start: int,
        count: int,
    ) -> None:
        output, width = self._output, len(channels) * self._lanes
        results = self._narrow(
            [
                output.rule.finish(total, vector, row[-1])
                for sums, row in zip(totals, rows, strict=True)
                for total, vector in zip(sums, channels, strict=True)
            ]
        )
        if count == width and self._rows_are_adjacent(width):
            rows, width, count = rows[:1], results.lanes, results.lanes
        operands = slice(1, 1 + self._operand_count)
        is_uniform = not any(grid.step or grid.rows.last for grid in output.grids[operands])
        if output.epilogue and is_uniform:
            results = output.epilogue.apply(results, rows[0][operands])
        for position, row in enumerate(rows):
            places = [p + start * grid.step for p, grid in zip(row, output.grids, strict=True)]
            result = results[position * width : (position + 1) * width]
            if output.epilogue and not is_uniform:
                result = output.epilogue.apply(result, places[operands])
            places[0].store(result, min(width, count - start))

    def _rows_are_adjacent(self, width: int) -> bool:
        """Whether a tile's rows of this width are contiguous, so that one store writes them."""
        return all(
            grid.rows.has_one_stride(self._height) and grid.rows.axes[-1][1] == width * grid.step
            for grid in self._output.grids[: 1 + self._operand_count]
        )

    def _narrow(self, results: list[Expr]) -> Expr:
        element, (low, high) = self._output.element, self._output.bounds
        if element.is_float:
            return clamp(concat(results), low, high)
        limits = np.iinfo(element.dtype.name)
        codes = saturate(results, element) if element.bits < 32 else concat(results)
        return clamp(codes, low if low > limits.min else None, high if high < limits.max else None)
