"""Arithmetic on two quantized operands, bit for bit as LiteRT's reference does it."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.emit import F32, I32, Expr, Pointer, clamp, intrinsic, round_to_int, select
from onert_cpu_llvm.kinds import BYTE_CODES, CODES
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.activations import code_limits, fused_activation
from onert_cpu_llvm.numerics.codes import all_codes, scaled, scaler
from onert_cpu_llvm.numerics.fixed_point import rounding_shift_right, split_multiplier

Scale: TypeAlias = Callable[[Expr, Pointer], Expr]

_OPERATORS = {"ADD": operator.add, "SUB": operator.sub, "MUL": operator.mul}
_ADJUSTMENTS = sorted(itertools.product(range(-4, 5), repeat=2), key=lambda pair: math.hypot(*pair))


class _Binary(Elementwise):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if any(value.kind != node.dtype for value in (*node.inputs, *node.outputs)):
            raise Decline("its operands and its result differ in type")

    @property
    def span(self) -> int:
        """The number of codes. Every code is closer than this to its zero point."""
        return 256**self.result.dtype.itemsize

    def _with_ties_to_even(self) -> Formula | None:
        """ONNX's definition, if the result asks for it."""
        if not (self.result.quantization and self.result.quantization.ties_to_even):
            return None
        values = (*self.node.inputs, self.result)
        limits = np.array(code_limits(fused_activation(self.node), self.result))
        return Formula(
            _in_float32,
            codes=True,
            function=_OPERATORS[self.node.op],
            scales=np.array([*(v.scale for v in values), *(limits - values[2].zero_point)], "f"),
            points=np.array([value.zero_point for value in values], np.int32),
        )

    def _formula(self, function: Callable[..., Expr], scalers: list[Any], **more: Any) -> Formula:
        """Wrap `function(a, b, *scales)`, which works on codes minus their zero points."""
        zero_points = [value.zero_point for value in (*self.node.inputs, self.result)]
        low, high = code_limits(fused_activation(self.node), self.result)
        limits = low - zero_points[2], high - zero_points[2]
        tables = [np.resize(numbers, 8) for _, numbers in scalers]
        return Formula(
            _on_centered,
            codes=True,
            function=function,
            scalers=tuple(scale for scale, _ in scalers),
            points=np.array([*zero_points, *limits], np.int32),
            numbers=np.concatenate(tables),
            **more,
        )


@lowers("ADD", "SUB", dtypes=CODES)
@lowers("SQUARED_DIFFERENCE", dtypes=BYTE_CODES)
class QuantizedAddSub(_Binary):
    """Rescales both operands to one finer scale, combines them, and rescales the result."""

    @property
    def cost(self) -> int:
        return 10 if self.node.dtype in BYTE_CODES and self.node.op in ("ADD", "SUB") else 36

    def formula(self) -> Formula:
        if even := self._with_ties_to_even():
            return even
        if shifts := self._plain_shifts():
            low, high = np.array(code_limits(fused_activation(self.node), self.result), np.int32)
            return Formula(_shifted, codes=True, shifts=shifts, op=self.node.op, low=low, high=high)
        squares = self.node.op == "SQUARED_DIFFERENCE"
        bits = 7 if squares else 15 if self.node.dtype == "qint16" else 20
        coarse = 2 * max(value.scale for value in self.node.inputs)
        ratios = [value.scale / coarse for value in self.node.inputs]
        ratios.append((coarse / 2**bits) ** (1 + squares) / self.result.scale)
        if bits == 20 and (linear := self._linear(ratios)):
            return linear
        largest = self.span - 1 << bits  # it bounds their sum too, since each ratio is at most 1/2
        bounds = largest, largest, largest ** (1 + squares)
        scalers = [scaler(*split_multiplier(r), n) for r, n in zip(ratios, bounds, strict=True)]
        return self._formula(_aligned, scalers, bits=bits, op=self.node.op)

    def _plain_shifts(self) -> tuple[int, ...] | None:
        """The right shift of each operand, if LiteRT aligns these 16-bit codes by shifts alone."""
        node = self.node
        if node.dtype != "qint16" or not node.options.pot_scale_int16:
            return None
        values = (*node.inputs, self.result)
        powers = [math.log2(value.scale) for value in values]
        if any(v.zero_point for v in values) or any(abs(p - round(p)) >= 1e-3 for p in powers):
            return None
        shifts = tuple(min(round(powers[2]) - round(power), 31) for power in powers[:2])
        return shifts if min(shifts) == 0 else None

    def _linear(self, ratios: list[float]) -> Formula | None:
        """A faster form, `(a * m + b * n + c) >> shift`, if it is exact for all 65,536 pairs."""
        signs = 1, -1 if self.node.op == "SUB" else 1
        inputs, out = self.node.inputs, self.result
        steps = [all_codes(value) - value.zero_point for value in inputs]
        fine = [sign * scaled(x << 20, r) for sign, x, r in zip(signs, steps, ratios, strict=False)]
        low, high = code_limits(fused_activation(self.node), out)
        wanted = (scaled(fine[0][:, None] + fine[1], ratios[2]) + out.zero_point).clip(low, high)
        slopes = [sign * value.scale / out.scale for sign, value in zip(signs, inputs, strict=True)]
        reach = sum(abs(s) * np.abs(x).max() for s, x in zip(slopes, steps, strict=True))
        shift = 31 - int(reach + abs(out.zero_point) + 2).bit_length()
        if shift < 16:
            return None
        fit = _fit_plane(inputs, [round(s * 2**shift) for s in slopes], shift, wanted, (low, high))
        if fit is None:
            return None
        m, n, c = np.array(fit).astype(np.int32)  # partial sums may wrap; the total fits
        ends = {"low": np.int32(low), "high": np.int32(high)}
        return Formula(_plane, codes=True, m=m, n=n, c=c, shift=shift, **ends)


@lowers("MUL", dtypes=CODES)
class QuantizedMul(_Binary):
    @property
    def cost(self) -> int:
        return 16

    def formula(self) -> Formula:
        if even := self._with_ties_to_even():
            return even
        a, b = self.node.inputs
        ratio = a.scale * b.scale / self.result.scale
        if self.node.dtype in BYTE_CODES and (real := self._in_floats(ratio)):
            return real
        return self._formula(_product, [scaler(*split_multiplier(ratio), self.span**2)])

    def _in_floats(self, ratio: float) -> Formula | None:
        """A faster form, `trunc(product * gain + lift)`, if it is exact for every product."""
        if not 2**-20 < ratio < 1:
            return None
        reach = min(int(self.span / ratio) + 2, self.span**2)  # larger products saturate
        products = np.arange(-reach, reach + 1)
        wanted = scaled(products, ratio)
        # Neither form ever falls, so they are equal if they are at both ends of each level.
        is_end = np.r_[True, wanted[2:] != wanted[:-2], True]
        wanted, real = wanted[is_end], products[is_end].astype(np.float32)
        # Rounding twice moves the ties by half a step of the first rounding.
        bits = -split_multiplier(ratio)[1]
        for gain_steps, lift_steps in _ADJUSTMENTS[:9]:
            gain = np.float32(ratio * (1 + gain_steps * 2.0**-23))
            lift = np.float32(0.5 + (bits > 0) * 0.5 ** (bits + 1) + lift_steps * 2.0**-17)
            if np.array_equal(np.trunc(real * gain + np.copysign(lift, real)), wanted):
                a, b, out = (np.int32(v.zero_point) for v in (*self.node.inputs, self.result))
                low, high = np.array(code_limits(fused_activation(self.node), self.result), "i4")
                numbers = {"a_zero": a, "b_zero": b, "zero": out, "low": low, "high": high}
                return Formula(_real_product, codes=True, gain=gain, lift=lift, **numbers)
        return None


@lowers("PRELU", dtypes=BYTE_CODES)
class Prelu(_Binary):
    @property
    def cost(self) -> int:
        return 28

    def formula(self) -> Formula:
        x, alpha, out = (value.scale for value in (*self.node.inputs, self.result))
        ratios = x / out, x * alpha / out
        return self._formula(_prelu, [scaler(*split_multiplier(r), self.span**2) for r in ratios])


def _fit_plane(
    inputs: tuple[Value, ...], slopes: list[int], shift: int, wanted: Array, limits: tuple[int, int]
) -> tuple[int, int, int] | None:
    """Search near `slopes` for two slopes and a constant that give `wanted` for every pair."""
    a, b = (codes.ravel() for codes in np.meshgrid(*map(all_codes, inputs), indexing="ij"))
    wanted = wanted.ravel()
    least = (wanted << shift) - a * slopes[0] - b * slopes[1]
    most = np.where(wanted < limits[1], least + (1 << shift) - 1, 2**60)
    least = np.where(wanted > limits[0], least, -(2**60))
    if least.max() == -(2**60) or most.min() == 2**60:
        return None
    # An adjustment moves a bound by less than 2^11, so only the pairs nearest to a tie matter.
    (tight,) = np.nonzero((least > least.max() - 2**12) | (most < most.min() + 2**12))
    a, b, least, most = a[tight], b[tight], least[tight], most[tight]
    for m, n in _ADJUSTMENTS:
        moved = a * m + b * n
        if (constant := int((least - moved).max())) <= (most - moved).min():
            return slopes[0] + m, slopes[1] + n, constant
    return None


def _plane(a: Expr, b: Expr, m: Expr, n: Expr, c: Expr, shift: int, low: Expr, high: Expr) -> Expr:
    return clamp(a * m + b * n + c >> shift, low, high)


def _shifted(a: Expr, b: Expr, shifts: tuple[int, ...], op: str, low: Expr, high: Expr) -> Expr:
    a, b = map(rounding_shift_right, (a, b), shifts)
    return clamp(a + b if op == "ADD" else a - b, low, high)


def _on_centered(
    a: Expr,
    b: Expr,
    function: Callable[..., Expr],
    scalers: tuple[Scale, ...],
    points: Pointer,
    numbers: Pointer,
    **more: Any,
) -> Expr:
    scales = [
        lambda x, scale=scale, n=n: scale(x, numbers + 8 * n) for n, scale in enumerate(scalers)
    ]
    steps = function(a - points[0], b - points[1], *scales, **more)
    return clamp(steps, points[3], points[4]) + points[2]


def _in_float32(
    a: Expr, b: Expr, function: Callable[..., Expr], scales: Pointer, points: Pointer
) -> Expr:
    """After the three scales come the result's limits, in steps from its zero point."""
    real = function((a - points[0]).to(F32) * scales[0], (b - points[1]).to(F32) * scales[1])
    return round_to_int(clamp(real / scales[2], scales[3], scales[4])) + points[2]


def _aligned(a: Expr, b: Expr, *scales: Callable[[Expr], Expr], bits: int, op: str) -> Expr:
    a, b = scales[0](a << bits), scales[1](b << bits)
    combined = a + b if op == "ADD" else a - b
    return scales[2](combined * combined if op == "SQUARED_DIFFERENCE" else combined)


def _product(a: Expr, b: Expr, scale: Callable[[Expr], Expr]) -> Expr:
    return scale(a * b)


def _real_product(a: Expr, b: Expr, gain: Expr, lift: Expr, **codes: Expr) -> Expr:
    product = (a - codes["a_zero"]).to(F32) * (b - codes["b_zero"]).to(F32)
    steps = (product * gain + intrinsic("copysign", lift, product)).to(I32)
    return clamp(steps + codes["zero"], codes["low"], codes["high"])


def _prelu(x: Expr, alpha: Expr, *scales: Callable[[Expr], Expr]) -> Expr:
    return select(x < 0, scales[1](x * alpha), scales[0](x))
