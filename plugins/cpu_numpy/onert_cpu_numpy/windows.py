"""Where the taps of a sliding window meet an image. Padding is never built, only left out."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple


class Overlap(NamedTuple):
    """One tap, the places of the window at which it is inside the image, and its cells there.

    `places` and `cells` index the leading axes of a batch of results and of images.
    """

    tap: tuple[int, ...]
    places: tuple[slice, ...]
    cells: tuple[slice, ...]


def overlaps(
    extents: Sequence[int],
    counts: Sequence[int],
    window: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> list[Overlap]:
    """The overlaps of a window that takes `counts` places on an image of `extents` cells."""
    batch, found = slice(None), []
    for along_axes in product(*map(_along_axis, extents, counts, window, strides, dilations)):
        tap, places, cells = zip(*along_axes, strict=True)
        found.append(Overlap(tap, (batch, *places), (batch, *cells)))
    return found


def _along_axis(
    extent: int, count: int, taps: int, stride: int, dilation: int
) -> Iterator[tuple[int, slice, slice]]:
    travel = (count - 1) * stride
    padding = max(travel + (taps - 1) * dilation + 1 - extent, 0) // 2
    reachable = range((padding - travel) // dilation, (padding + extent) // dilation + 1)
    for tap in range(max(reachable.start, 0), min(reachable.stop, taps)):
        offset = tap * dilation - padding  # at place p, the tap is on cell p * stride + offset
        first, last = max(-(offset // stride), 0), min((extent - 1 - offset) // stride, count - 1)
        if first <= last:
            cells = slice(first * stride + offset, last * stride + offset + 1, stride)
            yield tap, slice(first, last + 1), cells
