"""Unary functions of int16 codes. LiteRT interpolates short tables; we store every result."""

import math

import numpy as np

from onert_core import Array
from onert_cpu_llvm.elementwise.tabulated import REAL_FUNCTIONS, Tabulated
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.interpolation import interpolated_table

_LEAST, _GREATEST = -(2**15), 2**15 - 1


@lowers("EXP", "GELU", "LOG", dtypes=["qint16"])
class Interpolated(Tabulated):
    def steps(self, x: Array) -> Array:
        (scale, unit), node = self.scales, self.node
        codes = interpolated_table(
            lambda real: REAL_FUNCTIONS[node.op](real, node),
            scale * _LEAST,
            scale * _GREATEST,
            unit,
        )
        places = x + node.inputs[0].zero_point - _LEAST
        return codes[places].astype(np.int64) - self.result.zero_point


@lowers("LOGISTIC", "TANH", dtypes=["qint16"])
class Sigmoid(Tabulated):
    """Interpolates 256 samples of logistic(x), 1/24 apart. tanh(x) is 2 logistic(2x) - 1."""

    def steps(self, x: Array) -> Array:
        is_tanh = self.node.op == "TANH"
        bits, place = 9 - is_tanh, self._in_table_units(x, is_tanh)
        sample, samples = np.abs(place) >> bits, _logistic_samples()
        height = np.interp(np.abs(place), np.arange(256) << bits, samples << bits)
        height = np.where(sample < 255, height, 2**16 - 2 + is_tanh << bits).astype(np.int64)
        # The curve is symmetric about the value 1/2, which for tanh becomes 0.
        height = np.where(place < 0, (2**16 << bits) - 1 - height, height) - (is_tanh << 23)
        dropped = 8 if is_tanh else 10
        return height + 2 ** (dropped - 1) >> dropped

    def _in_table_units(self, x: Array, is_tanh: bool) -> Array:
        """Convert codes to units of 1 / (3 * 4096). The multiplier is truncated to 15 bits."""
        scale = self.node.inputs[0].scale
        for power in (-12, -11)[: 1 + is_tanh]:
            if abs(math.log2(scale) - power) < 1e-3:
                return x * (3 << power + 12)
        multiplier = min(scale * 3 * 4096, 2.0**31)
        shift = next((n for n in range(31) if multiplier * 2**n > _GREATEST / 2), 31)
        return x * int(multiplier * 2**shift) + (1 << shift >> 1) >> shift


def _logistic_samples() -> Array:
    """The samples. Each is corrected by half of the midpoint error of the segment after it."""
    curve = 2**16 / (1 + np.exp(np.arange(513) / -48))
    sags = curve[1::2] - (curve[:-1:2] + curve[2::2]) / 2
    return np.append(np.rint(curve[:-1:2] + sags / 2)[:-1], 2**16 - 1).astype(np.int64)
