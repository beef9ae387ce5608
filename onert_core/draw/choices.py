"""The random choices that make up a test case. They favour cases that break kernels.

Every choice is one integer from a source, and the least integer is the simplest choice. So a
source that can shrink its integers, as Hypothesis does, shrinks whole cases.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from onert_core.draw import fill
from onert_core.dtypes import QUANTIZED_KINDS, Array, Shape, code_range, storage
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization

T = TypeVar("T")

_EXTENTS = (1, 2, 3, 4, 5, 2, 3, 4, 6, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65)
_LONG_EXTENTS = (127, 128, 129, 255, 257, 300, 513, 1025)
_USUAL_SIZE = 2048
_LARGE_SIZES = (4097, 8193, 16385)


class Draw:
    """Draws shapes, options and tensors. `source(low, high)` gives each random integer."""

    def __init__(self, source: Callable[[int, int], int]) -> None:
        self._source = source
        self._style: fill.Style | None = None
        self._scale: float | None = None
        self.variables: set[Value] = set()
        """The drawn tensors that are to be fed at run time. The others are constants."""

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return low if low >= high else low + self._source(0, high - low)

    def choice(self, options: Sequence[T]) -> T:
        """One of `options`, which should start with the simplest."""
        return options[self.integer(0, len(options) - 1)]

    def boolean(self) -> bool:
        return bool(self.integer(0, 1))

    def rarely(self, one_in: int = 6) -> bool:
        return self.integer(1, one_in) == one_in

    def permutation(self, items: Sequence[T]) -> list[T]:
        rest = list(items)
        return [rest.pop(self.integer(0, len(rest) - 1)) for _ in items]

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.integer(0, 2**16))

    def extent(self, most: int = 65) -> int:
        """An axis length: small, or near a vector or tile width, or long if `most` allows."""
        return self.choice([n for n in _EXTENTS + _LONG_EXTENTS if n <= max(most, 1)])

    def shape(
        self, min_rank: int = 0, max_rank: int = 6, *, empty: bool = True, most: int | None = None
    ) -> Shape:
        """A shape of at most `most` values. Draw the main operand's shape first.

        Without `most` it is now and then large, as kernels work in blocks and split among threads.
        """
        rank = self.integer(min_rank, max_rank)
        extents: list[int] = []
        for remaining in reversed(range(rank)):
            extents.insert(0, self.extent((most or _USUAL_SIZE) // math.prod(extents) >> remaining))
        if most is None and rank and self.rarely(20):
            growth = math.ceil(self.choice(_LARGE_SIZES) / math.prod(extents))
            extents[self.integer(0, rank - 1)] *= growth
        elif empty and rank and self.rarely(16):
            extents[self.integer(0, rank - 1)] = 0
        return tuple(extents)

    def broadcast_shapes(self, count: int, max_rank: int = 6) -> list[Shape]:
        """Shapes that broadcast together: equal, with axes of 1, or of lower rank."""
        full = self.shape(0, max_rank)
        shapes = []
        for _ in range(count):
            tail = full[self.integer(0, len(full)) :] if self.rarely(4) else full
            thinned = self.rarely(3)
            shapes.append(tuple(1 if thinned and self.boolean() else n for n in tail))
        return shapes

    def axis(self, rank: int) -> int:
        """An axis, counted from either end."""
        return self.integer(0, rank - 1) - (rank if self.rarely(3) else 0)

    def activation(self) -> Any:
        return self.choice(("NONE", "RELU", "RELU6", "RELU_N1_TO_1", "NONE"))

    def scale(self) -> float:
        """A power of two, which makes exact ties; an ordinary scale; or a tiny one."""
        exponent = self.integer(12, 24) if self.rarely(12) else self.integer(0, 9)
        mantissa = 1 + self.integer(0, 1023) / 1021 if self.boolean() else 1
        return mantissa * 2.0**-exponent

    def zero_point(self, kind: str) -> int:
        low, high = code_range(kind)
        if kind not in ("qint8", "quint8"):
            return 0 if low else (high + 1) // 2
        return self.choice(((low + high + 1) // 2, self.integer(low, high), low, high))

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
            scales[self.integer(0, channels - 1)] *= 2.0**-32
        return Quantization.of(scales, 0, axis)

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
        styles = fill.STYLES if special and within is None else fill.TAME_STYLES
        # Operands are often alike, as many faults need an extreme value in both.
        if self._style is None or self._style not in styles or self.boolean():
            self._style = self.choice(styles)
        data = fill.values(self.rng(), kind, tuple(shape), self._style, within)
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
