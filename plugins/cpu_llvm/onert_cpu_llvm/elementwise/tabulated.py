"""Unary functions of quantized values. Each becomes a table with the result for every code."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from onert_core import Array, Decline, Node
from onert_cpu_llvm.kinds import BYTE_CODES, CODES
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.lookup import LOOKUP_COST, lookup
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.activations import RANGES, code_limits
from onert_cpu_llvm.numerics.codes import all_codes, nearest, scaled, shifted_right
from onert_cpu_llvm.numerics.fixed_point import split_multiplier


def _single(function: Callable[[Array], Array], x: Array) -> Array:
    """Evaluate a function as a C library does: give the float32 nearest to the true value."""
    return function(x.astype(np.float64)).astype(np.float32)


def _gelu(x: Array, approximate: bool) -> Array:
    if approximate:
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
        return 0.5 * x * (1 + _single(np.tanh, inner))
    return 0.5 * x * _single(np.vectorize(math.erfc), x * -math.sqrt(0.5))


def _real_limits(node: Node) -> Array:
    """The real values of the result's lowest and highest codes."""
    (out,) = node.outputs
    steps = np.array(code_limits("NONE", out)) - out.zero_point
    return steps.astype(np.float32) * np.float32(out.scale)


REAL_FUNCTIONS: dict[str, Callable[[Array, Node], Array]] = {
    "LOGISTIC": lambda x, _: 1 / (1 + _single(np.exp, -x)),
    "TANH": lambda x, _: _single(np.tanh, x),
    "EXP": lambda x, _: _single(np.exp, x),
    "ELU": lambda x, _: np.where(x < 0, _single(np.expm1, x), x),
    "GELU": lambda x, node: _gelu(x, node.options.approximate),
    "LOG": lambda x, node: np.where(x > 0, _single(np.log, x), _real_limits(node)[0]),
    "RSQRT": lambda x, node: np.where(x > 0, 1 / np.sqrt(x), _real_limits(node)[1]),
    "QUANTIZE": lambda x, _: x,
    "RELU": lambda x, _: np.maximum(x, 0),
    "LEAKY_RELU": lambda x, node: np.where(x > 0, x, x * np.float32(node.options.alpha)),
    "HARD_SWISH": lambda x, _: x * np.clip(x + 3, 0, 6) / 6,
}


class Tabulated(Elementwise):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        scales = [value.quantization for value in (node.inputs[0], self.result)]
        if any(each is None or each.axis is not None for each in scales) or self.result.bits:
            raise Decline("it needs per-tensor scales, and a result of 8 or 16 bits")

    @property
    def cost(self) -> int:
        return LOOKUP_COST

    @property
    def scales(self) -> tuple[np.float32, np.float32]:
        return np.float32(self.node.inputs[0].scale), np.float32(self.result.scale)

    @property
    def ratio(self) -> float:
        return self.node.inputs[0].scale / self.result.scale

    def formula(self) -> Formula:
        x, out = self.node.inputs[0], self.result
        with np.errstate(all="ignore"):
            is_onnx = out.quantization and out.quantization.ties_to_even
            steps = self._steps_to_even if is_onnx else self.steps
            codes = steps(all_codes(x) - x.zero_point) + out.zero_point
        limits = code_limits(self.node.op if self.node.op in RANGES else "NONE", out)
        return lookup(np.nan_to_num(codes).clip(*limits).astype(out.dtype))

    def _steps_to_even(self, x: Array) -> Array:
        """ONNX's definition: dequantize, compute in float32, and round ties to even."""
        scale, out_scale = self.scales
        real = REAL_FUNCTIONS[self.node.op](x.astype(np.float32) * scale, self.node)
        return np.rint(real / out_scale)

    @abstractmethod
    def steps(self, x: Array) -> Array:
        """The result codes minus their zero point, given the input codes minus theirs."""


@lowers("LOGISTIC", "TANH", "EXP", "ELU", "GELU", "LOG", dtypes=BYTE_CODES)
class Sampled(Tabulated):
    def steps(self, x: Array) -> Array:
        scale, out_scale = self.scales
        real = REAL_FUNCTIONS[self.node.op](x.astype(np.float32) * scale, self.node)
        return nearest(real * (1 / out_scale))


@lowers("QUANTIZE", "ABS", "NEG", *(name for name in RANGES if name != "NONE"), dtypes=CODES)
class Rescaled(Tabulated):
    def steps(self, x: Array) -> Array:
        return scaled({"ABS": np.abs(x), "NEG": -x}.get(self.node.op, x), self.ratio)


@lowers("LEAKY_RELU", dtypes=CODES)
class LeakyRelu(Tabulated):
    def steps(self, x: Array) -> Array:
        alpha = self.node.options.alpha
        leaked = scaled(x, self.node.inputs[0].scale * abs(alpha) / self.result.scale)
        return np.where(x < 0, -leaked if alpha < 0 else leaked, scaled(x, self.ratio))


@lowers("HARD_SWISH", dtypes=BYTE_CODES)
class HardSwish(Tabulated):
    """x times a ramp from 0 at -3 to 1 at 3, computed in 16-bit fixed point."""

    def steps(self, x: Array) -> Array:
        scale, out_scale = self.scales
        fine, unit = x << 7, scale / np.float32(128)
        ramp_q, ramp_exponent = _q15(unit / np.float32(3 / 32768))
        out_q, out_exponent = _q15(unit / out_scale)
        # The last doubling follows the product, so only that step saturates the ramp.
        ramp = _times_q15(_times_power(fine, max(ramp_exponent - 1, 0)), ramp_q)
        ramp = _times_power(ramp, min(ramp_exponent, 1)) + 2**15 >> 1
        product = np.trunc(ramp * _times_q15(fine, out_q) / 2**15).astype(np.int64)
        return _times_power(product, out_exponent)


def _q15(real: np.float32) -> tuple[int, int]:
    q, exponent = split_multiplier(float(real))
    return min(q + 2**15 >> 16, 2**15 - 1), exponent


def _times_q15(x: Array, q: int) -> Array:
    return x * q + 2**14 >> 15


def _times_power(x: Array, exponent: int) -> Array:
    raised = np.clip(x << min(max(exponent, 0), 31), -(2**15), 2**15 - 1)
    return shifted_right(raised, max(-exponent, 0))
