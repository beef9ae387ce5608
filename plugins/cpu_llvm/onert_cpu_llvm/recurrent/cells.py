"""The arithmetic of recurrent cells on a vector of units, in floats and in fixed point."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core import Array, Node, Value
from onert_cpu_llvm.emit import (
    F32,
    I16,
    I32,
    I64,
    Expr,
    Index,
    Pointer,
    clamp,
    concat,
    const,
    select,
)
from onert_cpu_llvm.numerics import real_math
from onert_cpu_llvm.numerics.activations import RANGES
from onert_cpu_llvm.numerics.fixed_math import logistic_table, tanh_table
from onert_cpu_llvm.numerics.fixed_point import (
    doubling_high_multiply,
    rescale,
    rounding_shift_right,
    split_multiplier,
)
from onert_cpu_llvm.recurrent.norms import FloatNorm, IntegerNorm
from onert_cpu_llvm.recurrent.product import float32_ratio

_Q3, _Q0 = 2.0**-12, 2.0**-15
_CODE_BOUND = 2**17
_PEEPHOLE_BLOCK = 16


def activated(activation: str, x: Expr) -> Expr:
    if activation == "SIGN_BIT":
        return (x.bitcast(I32) < 0).to(F32)
    return real_math.tanh(x) if activation == "TANH" else clamp(x, *RANGES[activation])


@dataclass(frozen=True)
class Requantizer:
    """Rescales sums of products to codes. The caller clamps them to their type."""

    q: int
    exponent: int
    zero_point: int

    @classmethod
    def of(cls, first: float, second: float, result: float, zero_point: int = 0) -> "Requantizer":
        """Build it for the ratio first * second / result."""
        return cls(*split_multiplier(float32_ratio(first, second, result)), zero_point)

    def __call__(self, total: Expr) -> Expr:
        steps = rescale(total, self.q, self.exponent)
        return clamp(steps, -_CODE_BOUND, _CODE_BOUND) + self.zero_point


@dataclass(frozen=True)
class FloatCell:
    """An LSTM's arithmetic in floats. Gates are numbered in the order of the op's weights."""

    activation: str
    cell_clip: float
    output_clip: float
    norms: tuple[FloatNorm, ...]

    @classmethod
    def of(cls, node: Node, layer: Any) -> "FloatCell":
        options, norms = node.options, tuple(FloatNorm() for norm in layer.each.norm if norm)
        return cls(options.fused_activation_function, options.cell_clip, options.proj_clip, norms)

    def tables(self) -> dict[str, Array]:
        return {}

    def add_recurrent(self, input_term: Expr, total: Expr) -> Expr:
        return input_term + total

    def add_peephole(self, gate: int, total: Expr, weights: Expr, cell: Expr, unit: Index) -> Expr:
        return total + weights * cell

    def next_cell(self, sums: Mapping[str, Expr], cell: Expr, _: Mapping[str, Pointer]) -> Expr:
        keep = real_math.logistic(sums["forget"])
        admit = real_math.logistic(sums["input"]) if "input" in sums else 1.0 - keep
        cell = keep * cell + admit * activated(self.activation, sums["cell"])
        return _clipped(cell, self.cell_clip)

    def hidden(self, total: Expr, cell: Expr, _: Mapping[str, Pointer]) -> Expr:
        return real_math.logistic(total) * activated(self.activation, cell)

    def projected(self, total: Expr) -> Expr:
        return _clipped(total, self.output_clip)


@dataclass(frozen=True)
class IntegerCell:
    """An LSTM's arithmetic with 16-bit gates, in Q3 before their activations and Q0 after."""

    from_cell: tuple[Requantizer | None, ...]
    norms: tuple[IntegerNorm, ...]
    to_hidden: Requantizer
    output_zero_point: int
    cells: int
    cell_bits: int
    """The number of integer bits in the cell state."""
    cell_clip: int
    output_clip: int

    @classmethod
    def of(cls, node: Node, layer: Any) -> "IntegerCell":
        options, hidden, state = node.options, node.intermediates[4], layer.output_state
        cell_bits = 15 + round(math.log2(layer.cell_state.scale))
        peepholes = zip(layer.each.peephole, gate_scales(node, layer), strict=True)
        return cls(
            tuple(
                weights and Requantizer.of(weights.scale, 2.0 ** (cell_bits - 15), scale)
                for weights, scale in peepholes
            ),
            tuple(IntegerNorm.of(norm.scale) for norm in layer.each.norm if norm),
            # Before a projection LiteRT negates the zero point.
            Requantizer.of(
                _Q0, _Q0, hidden.scale, hidden.zero_point * (-1) ** bool(layer.projection)
            ),
            state.zero_point,
            layer.gates["forget"].weights.shape[0],
            cell_bits,
            _clip_code(options.cell_clip, layer.cell_state),
            _clip_code(options.proj_clip, node.outputs[0]),
        )

    def tables(self) -> dict[str, Array]:
        return {
            "logistic": logistic_table(),
            "tanh": tanh_table(3),
            "cell_tanh": tanh_table(self.cell_bits),
        }

    def add_recurrent(self, input_term: Expr, total: Expr) -> Expr:
        return _saturate16(_saturate16(input_term) + total)

    def add_peephole(self, gate: int, total: Expr, weights: Expr, cell: Expr, unit: Index) -> Expr:
        """Add the peephole term. In full blocks of 16 cells, LiteRT rounds its last tie upward."""
        scale, product = self.from_cell[gate], weights.to(I32) * cell.to(I32)
        assert scale is not None
        steps = scale(product)
        if scale.exponent < 0:
            upward = (doubling_high_multiply(product, scale.q) >> -scale.exponent - 1) + 1 >> 1
            in_block = const(self.cells - self.cells % _PEEPHOLE_BLOCK, I64) > unit
            steps = select(in_block, upward, steps)
        return _saturate16(total + steps)

    def next_cell(
        self, sums: Mapping[str, Expr], cell: Expr, tables: Mapping[str, Pointer]
    ) -> Expr:
        keep = _look_up(tables["logistic"], sums["forget"])
        admit = _look_up(tables["logistic"], sums["input"]) if "input" in sums else 32767 - keep
        added = admit * _look_up(tables["tanh"], sums["cell"])
        kept = rounding_shift_right(keep * cell.to(I32), 15)
        cell = _saturate16(kept + rounding_shift_right(added, 15 + self.cell_bits))
        return _clipped(cell, self.cell_clip)

    def hidden(self, total: Expr, cell: Expr, tables: Mapping[str, Pointer]) -> Expr:
        gate = _look_up(tables["logistic"], total)
        return self.to_hidden(gate * _look_up(tables["cell_tanh"], cell))

    def projected(self, total: Expr) -> Expr:
        return _clipped(total + self.output_zero_point, self.output_clip)


def gate_scales(node: Node, layer: Any) -> list[float]:
    """The scale of each integer gate's sums."""
    return [node.options.gate_scale(node, n) if g.norm else _Q3 for n, g in layer.gates.items()]


def _look_up(table: Pointer, x: Expr) -> Expr:
    middle = table.cast(I16) + 2**15
    return concat([middle[x[lane].to(I64)] for lane in range(x.lanes)]).to(I32)


def _clip_code(bound: float, value: Value) -> int:
    most = np.iinfo(value.dtype.name).max
    return int(np.minimum(np.float32(bound) / np.float32(value.scale), most))


def _saturate16(x: Expr) -> Expr:
    return clamp(x, -(2**15), 2**15 - 1)


def _clipped(x: Expr, bound: float) -> Expr:
    return clamp(x, -bound, bound) if bound else x
