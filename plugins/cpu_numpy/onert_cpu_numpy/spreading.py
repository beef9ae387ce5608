"""One function for padding, dilating and cropping."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core import Array


def spread(
    x: Array, filler: Any, shape: Sequence[int], starts: Sequence[int], steps: Sequence[int]
) -> Array:
    """A tensor of `filler` with `x[i]` at `start + i * step` on each axis, cropped to `shape`."""
    result = np.full(shape, filler, x.dtype)
    sources, targets = [], []
    for count, extent, start, step in zip(x.shape, shape, starts, steps, strict=True):
        first, stop = max(-(start // step), 0), min(-((start - extent) // step), count)
        if first >= stop:
            return result
        sources.append(slice(first, stop))
        targets.append(slice(start + first * step, start + stop * step, step))
    result[tuple(targets)] = x[tuple(sources)]
    return result
