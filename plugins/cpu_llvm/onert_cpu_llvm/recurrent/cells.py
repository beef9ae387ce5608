"""The arithmetic of an LSTM cell on a vector of units, in floats and in fixed point."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from onert_core import Array, Node
from onert_cpu_llvm.elementwise import real_math
from onert_cpu_llvm.elementwise.codes import RANGES
from onert_cpu_llvm.emit import I16, I32, I64, Expr, Pointer, clamp, concat
from onert_cpu_llvm.emit.fixed_point import rescale, rounding_shift_right, split_multiplier
from onert_cpu_llvm.ops.fixed_math import logistic_table, tanh_table

if TYPE_CHECKING:
    from onert_core.specs.lstm_layer import Layer as Operands

Multiplier: TypeAlias = tuple[int, int]

Gates: TypeAlias = Mapping[str, Callable[[Expr], Expr]]
"""Each gate's sum, given the cell state that its peephole sees. "input" is absent if coupled."""


@dataclass(frozen=True)
class FloatCell:
    activation: str
    cell_clip: float
    output_clip: float

    @classmethod
    def of(cls, node: Node, operands: Operands) -> FloatCell:
        options = node.options
        return cls(options.fused_activation_function, options.cell_clip, options.proj_clip)

    def tables(self) -> Array:
        return np.empty(0, np.int16)

    def driven(self, gate: int, total: Expr) -> Expr:
        return total

    def fed_back(self, gate: int, driven: Expr, total: Expr) -> Expr:
        return driven + total

    def update(self, gates: Gates, cell: Expr, tables: Pointer) -> tuple[Expr, Expr]:
        """The hidden values and the next cell state."""
        keep = real_math.logistic(gates["forget"](cell))
        admit = real_math.logistic(gates["input"](cell)) if "input" in gates else 1.0 - keep
        cell = _clipped(keep * cell + admit * self._activated(gates["cell"](cell)), self.cell_clip)
        return real_math.logistic(gates["output"](cell)) * self._activated(cell), cell

    def projected(self, total: Expr) -> Expr:
        return _clipped(total, self.output_clip)

    def _activated(self, x: Expr) -> Expr:
        return (
            real_math.tanh(x) if self.activation == "TANH" else clamp(x, *RANGES[self.activation])
        )


@dataclass(frozen=True)
class IntegerCell:
    """Gates are 16-bit: Q3 before their activations, and Q0 after."""

    from_input: tuple[Multiplier, ...]
    from_state: tuple[Multiplier, ...]
    to_hidden: Multiplier
    hidden_zero_point: int
    cell_bits: int
    """Those of the cell state that lie before the point."""
    cell_clip: int

    @classmethod
    def of(cls, node: Node, operands: Operands) -> IntegerCell:
        each, hidden, cell_scale = operands.each, node.intermediates[4], operands.cell_state.scale
        return cls(
            tuple(_multiplier(w.scale, operands.x.scale, 2**-12) for w in each.weights),
            tuple(
                _multiplier(w.scale, operands.output_state.scale, 2**-12) for w in each.recurrent
            ),
            _multiplier(2**-15, 2**-15, hidden.scale),
            hidden.zero_point,
            15 + round(math.log2(cell_scale)),
            int(min(np.float32(node.options.cell_clip) / np.float32(cell_scale), 32767)),
        )

    def tables(self) -> Array:
        return np.concatenate([logistic_table(), tanh_table(3), tanh_table(self.cell_bits)])

    def driven(self, gate: int, total: Expr) -> Expr:
        return _short(rescale(total, *self.from_input[gate]))

    def fed_back(self, gate: int, driven: Expr, total: Expr) -> Expr:
        return _short(driven + clamp(rescale(total, *self.from_state[gate]), -(2**16), 2**16))

    def update(self, gates: Gates, cell: Expr, tables: Pointer) -> tuple[Expr, Expr]:
        def function(number: int) -> Callable[[Expr], Expr]:
            middle = tables.cast(I16) + (2 * number + 1) * 2**15
            return lambda x: concat([middle[x[n].to(I64)] for n in range(x.lanes)]).to(I32)

        logistic, tanh, cell_tanh = map(function, range(3))
        keep = logistic(gates["forget"](cell))
        admit = logistic(gates["input"](cell)) if "input" in gates else 32767 - keep
        added = rounding_shift_right(admit * tanh(gates["cell"](cell)), 15 + self.cell_bits)
        cell = _short(rounding_shift_right(keep * cell.to(I32), 15) + added)
        cell = _clipped(cell, self.cell_clip)
        shown = rescale(logistic(gates["output"](cell)) * cell_tanh(cell), *self.to_hidden)
        zero_point = self.hidden_zero_point
        return clamp(shown, -128 - zero_point, 127 - zero_point) + zero_point, cell


def _multiplier(a: float, b: float, divisor: float) -> Multiplier:
    """LiteRT works these out in float32."""
    return split_multiplier(float(np.float32(a) * np.float32(b) / np.float32(divisor)))


def _short(x: Expr) -> Expr:
    return clamp(x, -(2**15), 2**15 - 1)


def _clipped(x: Expr, bound: float) -> Expr:
    return clamp(x, -bound, bound) if bound else x
