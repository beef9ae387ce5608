"""What one drawn case is aimed at, and the bounds that it must keep to."""

from typing import NamedTuple

from onert_core.util.errors import Error

THRESHOLDS = (
    (128, 129, 130, 131, 132, 136, 144, 160, 192, 255),
    (256, 257, 258, 259, 260, 264, 272, 300, 384),
    (512, 513, 520, 640, 1001, 1024, 1027, 1040, 2048, 2052, 4096, 4099, 8200),
    (32769, 32771, 32772, 32784, 33000, 40000),
    (65537, 65539, 65540, 65552, 66000, 70000),
)
"""Lengths past which a count outgrows 8 or 16 bits, signed or not, or a kernel's block."""

LONGEST = THRESHOLDS[-1][-1]


class Aim(NamedTuple):
    """Decides how likely each choice is. With the defaults, all choices are independent."""

    usual: bool = False
    """Choose as real networks do."""
    changes: frozenset[int] = frozenset()
    """Which of the choices that have a usual answer get another one, counted from 0."""
    full_size: bool = False
    """Take the usual lengths that are costly too."""
    long_axis: int | None = None
    """Which of the lengths crosses a threshold, counted from 0. The others are tiny."""
    threshold: int = 0
    """The row of `THRESHOLDS` for that length."""
    most: int = LONGEST
    """An upper bound on every other length."""
    replay: bool = False
    """The source gives the choices themselves, as they are recorded in `Draw.choices`."""


class Bounds(NamedTuple):
    """What a backend can be given."""

    max_bytes: int | None = None
    """For a node's operands and results together."""
    max_values: int | None = None
    """The same in values. It keeps a case cheap."""
    float_format: str | None = None
    """A narrow float kind in which the backend computes. Most floats are drawn in its range."""
    winograd: bool = False
    """Whether it declares Winograd's algorithm. Half of the windows are then dense 3x3 ones."""

    def allow(self, values: int, size: int) -> bool:
        """Whether there is room for so many values, of `size` bytes in all."""
        limits = (self.max_values, values), (self.max_bytes, size)
        return all(limit is None or needed <= limit for limit, needed in limits)


class TooLarge(Error):
    """The case that is being drawn does not fit its `Bounds`."""
