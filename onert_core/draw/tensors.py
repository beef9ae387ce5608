"""The random choices of tensors in a test case. They favour values that break kernels."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from onert_core.draw import fill
from onert_core.draw.aim import Aim, Bounds, TooLarge
from onert_core.draw.choices import Choices
from onert_core.draw.usual import SCALE_EXPONENTS
from onert_core.dtypes import QUANTIZED_KINDS, Array, code_range, is_float, storage
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization

# A quantizer gives a tensor that is always 0 a range of 1e-9, which is an 8-bit scale near 2^-38.
_TINY_EXPONENTS = (*range(12, 20), 21, 24, 28, 38, 38)


class Draw(Choices):
    """Draws shapes, options and tensors. `source(low, high)` gives each random integer."""

    def __init__(
        self,
        source: Callable[[int, int], int],
        aim: Aim | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        super().__init__(source, aim)
        self.bounds = bounds or Bounds()
        self.styles: list[fill.Style] = []
        """How the contents of each tensor so far were drawn."""
        self.variables: set[Value] = set()
        """The drawn tensors that are to be fed at run time. The others are constants."""
        self._scale: float | None = None
        self._only_styles: Sequence[fill.Style] = ()

    def scale(self) -> float:
        """A power of two, which makes exact ties; an ordinary scale; or a tiny one."""
        if self.rarely(12):
            exponent = self.choice(_TINY_EXPONENTS)
        else:
            exponent = self.choice(range(10), SCALE_EXPONENTS)
        is_power = self.choice((True, False), usual=(False,))
        return (1 if is_power else 1 + self.integer(0, 1023) / 1021) * 2.0**-exponent

    def zero_point(self, kind: str) -> int:
        low, high = code_range(kind)
        if kind not in ("qint8", "quint8"):
            return 0 if low else (high + 1) // 2
        middle, other = (low + high + 1) // 2, self.integer(low, high)
        return (middle, other, low, high)[self.choice(range(4), usual=(0, 1, 1, 2, 2))]

    def quantization(self, kind: str, *, symmetric: bool = False) -> Quantization | None:
        """Per-tensor parameters for a quantized kind, and None for any other."""
        if kind not in QUANTIZED_KINDS:
            return None
        if self._scale is None or not self.rarely(8):  # kernels often treat equal scales specially
            self._scale = self.scale()
        scale = self._scale / (256 if storage(kind)[0].itemsize == 2 else 1)
        return Quantization.of(scale, 0 if symmetric else self.zero_point(kind))

    def channel_quantization(self, channels: int, axis: int) -> Quantization:
        """Scales for symmetric weights: one, or one per channel, of which one may be near 0."""
        if channels < 2 or not self.integer(0, 2):
            return Quantization.of(self.scale())
        spread = self.rng().uniform(-2, 0, channels)
        scales = self.scale() * 2 ** (spread if self.boolean() else spread.round())
        if self.rarely():
            scales[self.integer(0, channels - 1)] *= 2.0 ** -self.choice((32, 32, 8, 16, 24))
        return Quantization.of(scales, 0, axis)

    def values(
        self,
        kind: str,
        shape: Sequence[int],
        *,
        zero: int = 0,
        within: tuple[float, float] | None = None,
        special: bool = True,
    ) -> Array:
        """The contents of a tensor in which the code `zero` stands for 0. See `tensor`."""
        dtype, count = storage(kind)[0], math.prod(shape)
        self.require_room(count, count * dtype.itemsize)
        if self._only_styles:
            self.styles.append(style := self.choice(self._only_styles))
        else:
            style = self._style(
                fill.STYLES if special and within is None else fill.MODERATE_STYLES,
                fill.LONG_FLOAT_STYLES if is_float(dtype) else fill.LONG_STYLES,
            )
        narrow = self.bounds.float_format if is_float(dtype) else None
        if narrow and style in ("edges", "wide") and self.rarely(8):
            narrow = None
        return fill.values(self.rng(), kind, tuple(shape), style, within, zero, narrow)

    def tensor(
        self,
        kind: str,
        shape: Sequence[int],
        *,
        quantization: Quantization | None = None,
        within: tuple[float, float] | None = None,
        special: bool = True,
        constant: bool | None = None,
    ) -> Value:
        """A tensor with drawn contents.

        `within` bounds the stored values, and `special=False` keeps out NaN, infinities,
        denormals and huge values. If `constant` is None, it is sometimes a constant.
        """
        quantization = quantization or self.quantization(kind)
        zero = quantization.zero_point if quantization and quantization.axis is None else 0
        data = self.values(kind, shape, zero=zero, within=within, special=special)
        return self.given(kind, data, quantization=quantization, constant=constant)

    def given(
        self,
        kind: str,
        data: Array | Sequence[Any] | float,
        *,
        quantization: Quantization | None = None,
        constant: bool | None = None,
    ) -> Value:
        """A tensor with these contents."""
        array = np.asarray(data, storage(kind)[0])
        value = Value.of(kind, array.shape, quantization or self.quantization(kind), array)
        if not (self.rarely(4) if constant is None else constant):
            self.variables.add(value)
        return value

    def parameter(self, data: Array | Sequence[Any] | float, kind: str = "int32") -> Value:
        """A tensor of axes or sizes. As in real models, it is usually a constant."""
        return self.given(kind, data, constant=not self.rarely())

    @contextmanager
    def only_styles(self, *styles: fill.Style) -> Iterator[None]:
        """Within the block, contents are drawn in these styles, if any are given."""
        self._only_styles = styles
        try:
            yield
        finally:
            self._only_styles = ()

    def require_room(self, values: int, size: int) -> None:
        """Give up this case if so many values, of `size` bytes in all, are beyond its bounds."""
        if not self.bounds.allow(values, size):
            raise TooLarge(f"a case of {size:,} bytes or more is too large for this backend.")

    def _style(self, allowed: Sequence[fill.Style], long: Sequence[fill.Style]) -> fill.Style:
        # Operands are often alike, as many faults need an extreme value in both.
        last, is_long = self.styles[-1] if self.styles else None, self.aim.long_axis is not None

        def position() -> int:
            if last in allowed and self._source(0, 3) >= (1 if is_long else 2):
                return allowed.index(last)
            if is_long:
                return allowed.index(self._any(long))
            # Values seldom decide a kernel's path, so half of the changed layers get any style.
            is_usual = self.aim.usual and not (self.aim.changes and self._source(0, 1))
            return allowed.index(self._any(fill.USUAL_STYLES if is_usual else allowed))

        self.styles.append(allowed[self._record(0, len(allowed) - 1, position)])
        return self.styles[-1]
