"""The random choices of options and shapes in a test case.

Every choice is recorded as one integer, and the least integer is the simplest choice. The `Aim`
decides only how likely each integer is. So any case can be replayed from its integers, and
shrinking them shrinks the case.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from onert_core.draw.aim import LONGEST, THRESHOLDS, Aim
from onert_core.draw.usual import BATCHES, CHANNELS, IMAGE_CHANNELS, SIDES
from onert_core.dtypes import Shape

T = TypeVar("T")

_EXTENTS = (1, 2, 3, 4, 5, 2, 3, 4, 6, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65)
_EXTENTS_AND_LONG = (*_EXTENTS, 127, 128, 129, 255, 257, 300, 513, 1025)
_TINY = (1, 1, 2, 2, 3, 4)
_TYPICAL_SIZE = 2048
_LARGE_SIZES = (4097, 8193, 16385)


class Choices:
    """Draws options and shapes. `source(low, high)` gives each random integer."""

    def __init__(self, source: Callable[[int, int], int], aim: Aim | None = None) -> None:
        self._source = source
        self.aim = aim or Aim()
        self.choices: list[int] = []
        """The integers from which this case can be replayed."""
        self.changeable = 0
        """How many of the choices so far have a usual answer."""
        self.long_axes = 0
        """How many of the lengths so far may cross a threshold."""

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return self._record(low, high, lambda: low + self._source(0, high - low))

    def choice(self, options: Sequence[T], usual: Sequence[T] = ()) -> T:
        """One of `options`, which should start with the simplest. Real networks have `usual`."""

        def position() -> int:
            if usual and self._is_usual():
                return options.index(self._any(usual))
            others = [n for n, option in enumerate(options) if option not in usual]
            return self._any(others if self.aim.usual and others else range(len(options)))

        return options[self._record(0, len(options) - 1, position)]

    def boolean(self) -> bool:
        return bool(self.integer(0, 1))

    def rarely(self, one_in: int = 6) -> bool:
        """True now and then, for something that real networks seldom have."""

        def answer() -> int:
            return not self._is_usual() if self.aim.usual else self._source(1, one_in) == one_in

        return bool(self._record(0, 1, answer))

    def permutation(self, items: Sequence[T]) -> list[T]:
        rest = list(items)
        return [rest.pop(self.integer(0, len(rest) - 1)) for _ in items]

    def rng(self) -> "np.random.Generator":
        return np.random.default_rng(self.integer(0, 2**16))

    def extent(self, most: int = 65) -> int:
        """An axis length of at most `most`: small, or near a vector or tile width."""
        return self.length(most, longest=most)

    def length(
        self,
        typical: int | Sequence[int] = 65,
        usual: Sequence[int] = IMAGE_CHANNELS,
        longest: int = LONGEST,
    ) -> int:
        """A length that is mostly up to `typical`, or one of them, and at times up to `longest`.

        Real networks have the lengths in `usual`.
        """
        longest = max(longest, 1)
        is_long = longest >= THRESHOLDS[0][0] and self.long_axes == self.aim.long_axis
        self.long_axes += longest >= THRESHOLDS[0][0]

        def length() -> int:
            if not is_long:
                return min(self._ordinary_length(typical, usual), longest, self.aim.most)
            rows = (
                [n for n in row if n <= longest] for row in THRESHOLDS[self.aim.threshold :: -1]
            )
            return self._any(next(filter(None, rows)))

        return self._record(1, longest, length)

    def shape(
        self,
        min_rank: int = 0,
        max_rank: int = 6,
        *,
        empty: bool = True,
        most: int | None = None,
        typical: int | None = None,
    ) -> Shape:
        """A shape of at most `most` values. Draw the main operand's shape first.

        Without `most` it has up to `typical` values in most cases, and a long axis in some.
        """
        ranks = range(min_rank, max_rank + 1)
        if self.aim.long_axis is None:
            rank = self.choice(ranks, [n for n in (4, 4, 4, 3, 2, 2) if n in ranks])
        else:
            rank = self._record(min_rank, max_rank, lambda: self._any(ranks[:5]))
        size, extents = most or typical or _TYPICAL_SIZE, list[int]()
        for axis in reversed(range(rank)):
            room = size // math.prod(extents) >> axis
            usual = CHANNELS if axis == rank - 1 else SIDES if axis else BATCHES
            longest = room if most else LONGEST
            ordinary = min(room, 65) if self.aim.usual else room
            extents.insert(0, self.length(ordinary, usual, longest))
        if not (most or typical) and rank and self.rarely(20):
            growth = math.ceil(self.choice(_LARGE_SIZES) / math.prod(extents))
            extents[self.integer(0, rank - 1)] *= growth
        elif empty and rank and self.rarely(16):
            extents[self.integer(0, rank - 1)] = 0
        return tuple(extents)

    def broadcast_shapes(self, count: int, max_rank: int = 6) -> list[Shape]:
        """Shapes that broadcast together: equal, with axes of 1, or of lower rank."""
        full = self.shape(0, max_rank)
        if count > 1 and len(full) > 1 and self.rarely(8):
            # A column and a row. If they are equally long, only their shapes tell them apart.
            *outer, rows, columns = full
            columns = rows if rows <= 65 and self.boolean() else columns
            return self.permutation([(*outer, rows, 1), *[(*outer, 1, columns)] * (count - 1)])
        whole = self.choice(range(count), usual=(0, 0, count - 1))
        return [self._broadcastable(full, position == whole) for position in range(count)]

    def axis(self, rank: int) -> int:
        """An axis, counted from either end."""
        axis = self.choice(range(rank), usual=(rank - 1, rank - 1, *range(1, rank)))
        return axis - (rank if self.rarely(3) else 0)

    def activation(self) -> Any:
        options = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1", "NONE")
        return self.choice(options, usual=("NONE", "NONE", "RELU", "RELU6"))

    def _broadcastable(self, full: Shape, mostly_whole: bool) -> Shape:
        """`full`, or a shape that broadcasts to it: one value, one per channel, and so on."""
        forms = ("whole",) * 5 + ("scalar", "channels", "pixels", "tail", "any", "any")
        usual = ("whole",) if mostly_whole else ("whole", "whole", "scalar", "channels", "pixels")
        form, last = self.choice(forms, usual), len(full) - 1
        if form == "whole":
            return full
        kept = [
            {"channels": axis == last, "pixels": axis < last, "tail": True}.get(form, False)
            or (form == "any" and self.boolean())
            for axis in range(len(full))
        ]
        shape = tuple(n if keep else 1 for n, keep in zip(full, kept, strict=True))
        if form == "tail" or (form == "any" and self.rarely(3)):
            return shape[self.integer(0, len(shape)) :]
        if form in ("scalar", "channels") and self.boolean():
            return shape[-1:] if form == "channels" else ()
        return shape

    def _ordinary_length(self, typical: int | Sequence[int], usual: Sequence[int]) -> int:
        aim, options = self.aim, typical
        if isinstance(options, int):
            most = max(options, 1) if aim.long_axis is None else min(max(options, 1), 8)
            extents = _EXTENTS_AND_LONG if aim.long_axis is None else _TINY
            options = [n for n in extents if n <= most]
            if aim.full_size:
                usual = sorted(usual)[len(usual) // 2 :]
            else:
                usual = [n for n in usual if n <= most] or [min(*usual, most)]
        elif aim.long_axis is not None:  # a usual value may be a copy of the long one
            usual = [n for n in usual if n < THRESHOLDS[0][0]] or options
        if self._is_usual():
            return self._any(usual)
        if aim.usual and self._source(0, 3):
            return max(self._any(usual) + self._any((1, -1, 1, 2, 3, -2)), 1)
        return self._any(options)

    def _is_usual(self) -> bool:
        self.changeable += 1
        return self.aim.usual and self.changeable - 1 not in self.aim.changes

    def _any(self, options: Sequence[T]) -> T:
        """A random one of `options`, which is not recorded."""
        return options[self._source(0, len(options) - 1)]

    def _record(self, low: int, high: int, pick: Callable[[], int]) -> int:
        if low >= high:
            return low
        self.choices.append(self._source(0, high - low) if self.aim.replay else pick() - low)
        return low + self.choices[-1]
