"""Which pixels each tap (filter position) of a sliding window reads. Padding is skipped."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple


class Overlap(NamedTuple):
    """One tap, the output pixels (`places`) for which it is inside the image, and its input pixels.

    `places` indexes the batch and spatial axes of the output, and `cells` those of the input.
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
    """The `Overlap` of each tap, for an input of size `extents` and an output of size `counts`."""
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
        offset = tap * dilation - padding  # output p reads input p * stride + offset
        first, last = max(-(offset // stride), 0), min((extent - 1 - offset) // stride, count - 1)
        if first <= last:
            cells = slice(first * stride + offset, last * stride + offset + 1, stride)
            yield tap, slice(first, last + 1), cells
