"""Multiply rows by the constant matrices of several gates, which are stacked into one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onert_core import Array, Node, Value
from onert_cpu_llvm.buffer import ALIGNMENT, ceil_div, round_up
from onert_cpu_llvm.dense.dots import Dot, Pairs, byte_dot
from onert_cpu_llvm.dense.quantizing import QuantizeRows
from onert_cpu_llvm.dense.rules import (
    Channels,
    DequantizeSums,
    Finishing,
    OutputRule,
    RoundTwice,
    RoundTwiceFast,
    sum_range,
)
from onert_cpu_llvm.dense.tile import Terms, Tile, accumulate, pack
from onert_cpu_llvm.dense.tiling import L1_BUDGET
from onert_cpu_llvm.emit import (
    F32,
    I8,
    I16,
    I32,
    U8,
    Expr,
    Index,
    Pointer,
    as_expr,
    chunks,
    loop,
    minimum,
)
from onert_cpu_llvm.loops.indexing import StridedAxes
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.recurrent.units import stacked
from onert_cpu_llvm.target import Target

_MOST_ROWS = 4
_MOST_VECTORS = 12
_STEPS_PER_TURN = 8  # of the inner loop, at least
_MOST_STEPS = 2**30  # so that adding an int16 to a result cannot overflow


def stored(weights: Value) -> Array:
    """The contents of a constant. Old converters kept signed codes in uint8 tensors."""
    assert weights.data is not None
    return weights.data.view(np.int8) if weights.dtype == np.uint8 else weights.data


def as_floats(weights: Value) -> Array:
    return stored(weights) * np.float32(weights.scale) if weights.quantization else stored(weights)


def float32_ratio(first: float, second: float, result: float) -> float:
    """first * second / result, as LiteRT computes a recurrent op's multipliers."""
    return float(np.float32(first) * np.float32(second) / np.float32(result))


@dataclass(frozen=True)
class GateProduct:
    """Its results are floats, or integers that are rescaled but not clamped."""

    dtype: str
    """The node's dtype: `float32`, `hybrid` or `qint8`."""
    dot: Dot
    rule: OutputRule
    channels: int
    """The units of all gates, padded to whole vectors."""
    depth: int
    tile: Tile
    asymmetric: bool

    @property
    def staging_bytes(self) -> int:
        return self.tile.height * self._row_bytes

    @property
    def cycles(self) -> float:
        """For one row."""
        return self.channels * self.depth / self.dot.depth / self.tile.lanes / 2

    def emit(
        self, rows: Sequence[Pointer], data: Pointer, staging: Pointer
    ) -> Iterator[tuple[Index, list[Expr]]]:
        """Loop over vectors of channels. Yield the first channel and each row's results."""
        dot, rule, tile, terms = self.dot, self.rule, self.tile, Terms(self.depth)
        scales = [(staging + n * self._row_bytes).cast(F32) for n in range(len(rows))]
        factors = list(map(self._staged, rows, scales))
        types = (F32 if self.dtype != "qint8" else I32, *rule.columns)
        table = [data.cast(type) + n * self.channels for n, type in enumerate(types)]
        weights = (table[-1] + self.channels).cast(dot.weight)
        for first, width in chunks(self.channels, tile.width):
            vectors = [first + start for start in range(0, width, tile.lanes)]
            entries = [
                Channels(table[0] + start, [column + start for column in table[1:]], tile.lanes)
                for start in vectors
            ]
            starts = [[rule.start(each, dot.total) for each in entries]] * len(rows)
            block = weights + first * (terms.steps(dot) * dot.depth)
            totals = accumulate(starts, factors, block, terms, dot, tile.unroll)
            for start, each, *sums in zip(vectors, entries, *totals, strict=True):
                yield start, [rule.finish(t, each, s) for t, s in zip(sums, scales, strict=True)]

    def _staged(self, row: Pointer, scale: Pointer) -> Pointer:
        """The row in the dot's type. A hybrid row is stored after its scale and zero point."""
        element, lanes = self.dot.element, self.tile.lanes
        if self.dtype != "hybrid" and element in (F32, I8):
            return row.cast(element)
        codes = (scale.cast(U8) + ALIGNMENT).cast(element)
        if self.dtype == "hybrid":
            quantize = QuantizeRows(
                1, self.depth, element, "asymmetric" if self.asymmetric else "symmetric"
            )
            quantize.emit([row, codes, scale], scale, 0, 1)
            return codes
        with loop(0, self.depth, 2 * lanes) as start:
            converted = (row.cast(I8) + start).load(2 * lanes).to(element)
            (codes + start).store(converted + _code_offset(self.dot))
        return codes

    @property
    def _row_bytes(self) -> int:
        return ALIGNMENT + round_up(2 * self.depth, ALIGNMENT)


class GateMatrix(NamedTuple):
    product: GateProduct
    data: Array
    """The bytes of the bias, of each column of the rule's table, and of the packed weights."""


def gate_matrix(
    node: Node,
    target: Target,
    weights: Sequence[Value],
    *,
    biases: Sequence[Array] = (),
    ratios: Sequence[float] = (),
    zero_point: int | None = None,
    rows: int = 1,
) -> GateMatrix:
    """Plan a product of `rows` rows. Integer gates have `ratios`, and the row's `zero_point`."""
    units, depth = weights[0].shape

    def repeated(numbers: Sequence[float]) -> Array:
        return stacked(target, [np.full(units, number) for number in numbers])

    matrix = stacked(target, [stored(each) for each in weights])
    bias = stacked(target, biases) if biases else np.zeros(len(matrix), np.int32)
    dot = _choose_dot(node, target, matrix)
    if node.dtype == "float32":
        finishing = Finishing(OutputRule(), bias)
    elif node.dtype == "hybrid":
        columns = repeated([each.scale for each in weights]), matrix.sum(axis=1, dtype=np.int32)
        finishing = Finishing(DequantizeSums(False, centered=dot.element == I16), bias, columns)
    else:
        finishing = _rescaling(dot, matrix, bias, repeated(ratios), zero_point or 0)

    tile, asymmetric = (
        _choose_tile(target, rows, len(matrix)),
        node.options.asymmetric_quantize_inputs,
    )
    product = GateProduct(node.dtype, dot, finishing.rule, len(matrix), depth, tile, asymmetric)
    types = (I32 if node.dtype == "qint8" else F32, *finishing.rule.columns)
    table = zip((finishing.bias, *finishing.columns), types, strict=True)
    parts = [column.astype(type.dtype) for column, type in table]
    parts.append(pack(matrix[None], Terms(depth), dot, tile)[0])
    return GateMatrix(product, np.concatenate([part.view(np.uint8) for part in parts]))


@dataclass(frozen=True)
class InputProduct(Routine):
    """Multiplies the inputs of all time steps, several at once, before the recurrence begins.

    The pointers are the input, the matrix's data, and the packed results.
    """

    product: GateProduct
    rows: StridedAxes
    """The offset of each row of the input, in bytes."""

    @property
    def work(self) -> int:
        return ceil_div(self.rows.count, self.product.tile.height)

    @property
    def cycles(self) -> float:
        return self.rows.count * self.product.cycles

    @property
    def scratch(self) -> int:
        return self.product.staging_bytes

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        (x, data, results), height = pointers, self.product.tile.height
        with loop(begin, end) as unit:
            first = minimum(as_expr(unit * height), self.rows.count - height)  # it may overlap
            rows = [x + self.rows.offset(first + n) for n in range(height)]
            for channel, vectors in self.product.emit(rows, data, scratch):
                for n, vector in enumerate(vectors):
                    place = results.cast(I32) + (first + n) * self.product.channels + channel
                    place.store(vector)


def _choose_dot(node: Node, target: Target, matrix: Array) -> Dot:
    if node.dtype == "float32":
        return Dot()
    if target.byte_dot:
        return byte_dot(target)
    return Pairs(weight=I16 if matrix.size * I16.size <= L1_BUDGET else I8)


def _choose_tile(target: Target, rows: int, channels: int) -> Tile:
    height, vectors = min(rows, _MOST_ROWS), channels // target.lanes
    most = min((target.registers - height - 2) // height, _MOST_VECTORS)
    vectors = ceil_div(vectors, ceil_div(vectors, most))
    return Tile(height, vectors, target.lanes, ceil_div(_STEPS_PER_TURN, height * vectors))


def _code_offset(dot: Dot) -> int:
    return 128 * (dot.element == U8)


def _rescaling(dot: Dot, matrix: Array, bias: Array, ratios: Array, zero_point: int) -> Finishing:
    start = bias - (zero_point + _code_offset(dot)) * matrix.sum(axis=1, dtype=np.int64)
    least, most = sum_range(matrix, bias, -128 - zero_point, 127 - zero_point)
    is_bounded = np.max(np.maximum(-least, most) * ratios) < _MOST_STEPS
    if is_bounded and (fit := RoundTwiceFast.fit(ratios, least, most, 0, signed=True)):
        return fit._replace(bias=start + fit.bias)
    return Finishing(RoundTwice(0), start, RoundTwice.table(ratios))
