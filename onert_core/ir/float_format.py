"""The formats in which a kernel may hold floats."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from onert_core.dtypes import Array, DType


class FloatFormat(NamedTuple):
    """A binary format with denormals and infinities, as in IEEE 754."""

    name: str
    fraction_bits: int
    exponent_bits: int

    @staticmethod
    def of(dtype: DType) -> "FloatFormat":
        """The format of a float dtype, or of a complex one's parts. float32 for any other."""
        name = np.finfo(dtype).dtype.name if dtype.kind == "c" else dtype.name
        return FORMATS.get(name, FORMATS["float32"])

    @property
    def epsilon(self) -> float:
        """The spacing of its numbers just above 1."""
        return 2.0**-self.fraction_bits

    @property
    def unit(self) -> float:
        """The largest relative error of one rounding to the nearest number."""
        return self.epsilon / 2

    @property
    def tiny(self) -> float:
        """The least normal number."""
        return 2.0 ** (2 - 2 ** (self.exponent_bits - 1))

    @property
    def max(self) -> float:
        """The greatest finite number."""
        return (2 - self.epsilon) * 2.0 ** (2 ** (self.exponent_bits - 1) - 1)

    def nearest(self, numbers: Array) -> Array:
        """Round with ties to even. A number that is too large becomes infinite."""
        return self._rounded(numbers, np.rint, -np.inf, np.inf)

    def toward_zero(self, numbers: Array) -> Array:
        """Drop the low bits. A finite number stays finite."""
        return self._rounded(numbers, np.trunc, -self.max, self.max)

    def down(self, numbers: Array) -> Array:
        return self._rounded(numbers, np.floor, -np.inf, self.max)

    def up(self, numbers: Array) -> Array:
        return self._rounded(numbers, np.ceil, -self.max, np.inf)

    def flushed(self, numbers: Array) -> Array:
        """Replace what would be a denormal in this format by zero."""
        return np.where(np.abs(numbers) < self.tiny, np.zeros_like(numbers), numbers)

    def _rounded(
        self, numbers: Array, to_integer: Callable[[Any], Any], below: float, above: float
    ) -> Array:
        """The result keeps the dtype. `below` and `above` replace what lies outside the range."""
        with np.errstate(all="ignore"):
            wide = np.asarray(numbers, np.float64)
            _, exponent = np.frexp(np.maximum(np.abs(wide), self.tiny))
            spacing = np.ldexp(self.epsilon, exponent - 1)
            rounded = to_integer(wide / spacing) * spacing
            on_overflow = np.where(wide < 0, below, above)
            rounded = np.where(np.abs(rounded) > self.max, on_overflow, rounded)
            return np.where(np.isfinite(wide), rounded, wide).astype(numbers.dtype)


FORMATS = {
    known.name: known
    for known in (
        FloatFormat("float16", 10, 5),
        FloatFormat("bfloat16", 7, 8),
        FloatFormat("tfloat32", 10, 8),
        FloatFormat("float32", 23, 8),
        FloatFormat("float64", 52, 11),
    )
}
