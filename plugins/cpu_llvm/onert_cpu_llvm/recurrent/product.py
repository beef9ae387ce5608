"""Multiply one row by the constant matrices of several gates, inside a recurrent routine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Array, Node, Value
from onert_cpu_llvm.buffer import round_up
from onert_cpu_llvm.dense.dots import Dot, Pairs
from onert_cpu_llvm.dense.quantizing import QuantizeRows
from onert_cpu_llvm.dense.tile import Terms, Tile, accumulate, pack
from onert_cpu_llvm.emit import F32, I8, I16, Expr, Index, Pointer, const, loop

_SCALE_BYTES = 64  # staging begins with a hybrid row's scale


def stored(weights: Value) -> Array:
    """The contents of a constant. Old converters kept signed codes in uint8 tensors."""
    assert weights.data is not None
    return weights.data.view(np.int8) if weights.dtype == np.uint8 else weights.data


def as_floats(weights: Value) -> Array:
    return stored(weights) * np.float32(weights.scale) if weights.quantization else stored(weights)


@dataclass(frozen=True)
class GateProduct:
    dtype: str
    """The node's dtype: `float32`, `hybrid` or `qint8`."""
    units: int
    depth: int
    lanes: int
    scales: tuple[float, ...]
    """The scale of each gate's weights."""
    zero_point: int
    """The zero point of the input row, if it is quantized."""
    asymmetric: bool

    @classmethod
    def of(
        cls, node: Node, weights: Sequence[Value], lanes: int, zero_point: int = 0
    ) -> "GateProduct":
        scales = tuple(value.scale or 1.0 for value in weights)
        asymmetric = node.options.asymmetric_quantize_inputs
        units, depth = weights[0].shape
        return cls(node.dtype, units, depth, lanes, scales, zero_point, asymmetric)

    @property
    def padded_units(self) -> int:
        return round_up(self.units, self.lanes)

    @property
    def staging_bytes(self) -> int:
        return _SCALE_BYTES + 2 * (self.depth + 2 * self.lanes)

    @property
    def cycles(self) -> float:
        return len(self.scales) * self.padded_units * self.depth / self.lanes / 2

    def padded(self, arrays: Sequence[Array]) -> Array:
        """Stack one array for each gate, and pad the units with zeros to whole vectors."""
        stacked = np.stack(arrays)
        spare = [(0, 0), (0, self.padded_units - self.units), *[(0, 0)] * (stacked.ndim - 2)]
        return np.pad(stacked, spare)

    def packed(self, weights: Sequence[Value]) -> Array:
        arrays = [stored(value) for value in weights]
        blocks = self.padded(arrays).reshape(len(weights), -1, self.lanes, self.depth)
        tile = Tile(1, len(weights), self.lanes)
        return pack(blocks.swapaxes(0, 1).reshape(1, -1, self.depth), self._terms, self._dot, tile)

    def emit(
        self, row: Pointer, weights: Pointer, staging: Pointer
    ) -> Iterator[tuple[Index, list[Expr]]]:
        """Loop over vectors of units. Yield the first unit's index and each gate's sums."""
        dot, gates, scale = self._dot, len(self.scales), staging.cast(F32)
        factors = row if self.dtype == "float32" else (staging + _SCALE_BYTES).cast(I16)
        if self.dtype == "hybrid":
            quantize = QuantizeRows(
                1, self.depth, I16, "asymmetric" if self.asymmetric else "symmetric"
            )
            quantize.emit([row, factors, scale], staging, 0, 1)
        elif self.dtype == "qint8":
            with loop(0, self.depth, 2 * self.lanes) as start:
                (factors + start).store(
                    (row + start).load(2 * self.lanes).to(I16) - self.zero_point
                )
        zeros = [const(0, dot.total.vector(self.lanes))] * gates
        with loop(0, self.padded_units, self.lanes) as unit:
            block = weights.cast(dot.weight) + unit * (gates * self._terms.steps(dot) * dot.depth)
            (totals,) = accumulate([zeros], [factors], block, self._terms, dot, 8 // gates)
            if self.dtype == "hybrid":
                pairs = zip(totals, self.scales, strict=True)
                totals = [total.to(F32) * (scale.load() * own) for total, own in pairs]
            yield unit, totals

    @property
    def _dot(self) -> Dot:
        return Dot() if self.dtype == "float32" else Pairs(weight=I8)

    @property
    def _terms(self) -> Terms:
        return Terms(self.depth)
