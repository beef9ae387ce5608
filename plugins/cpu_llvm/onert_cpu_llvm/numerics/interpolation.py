"""LiteRT's 16-bit lookup tables, which interpolate between 513 samples of a function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core import Array
from onert_cpu_llvm.numerics.codes import nearest

_SEGMENTS, _SEGMENT_BITS = 512, 7
_LEAST, _GREATEST = -(2**15), 2**15 - 1


def interpolated_table(
    function: Callable[[Array], Array], first: Any, last: Any, unit: Any
) -> Array:
    """Approximate `function` on [first, last] for all int16 codes, with output scale `unit`.

    It computes in the type of `unit`. Each segment is moved by half of its midpoint error.
    """
    real = type(unit)
    gain, width = (
        real(2**16) / (unit * real(_GREATEST) - unit * real(_LEAST)),
        (last - first) / _SEGMENTS,
    )
    knots = first + np.arange(_SEGMENTS + 1, dtype=real) * width

    def sampled(points: Array) -> Array:
        return function(points) * gain

    starts = nearest(sampled(knots[:-1])).astype(real)
    errors = nearest((sampled(knots[1:]) + starts) / 2) - nearest(sampled(knots[:-1] + width / 2))
    starts = starts - nearest(np.where(np.isfinite(errors), errors, 0) / 2)
    ends = np.nan_to_num(np.append(starts, nearest(sampled(np.array([last])))))
    ends = ends.clip(_LEAST, _GREATEST).astype(np.int16)
    climbs = np.outer(np.diff(ends), np.arange(2**_SEGMENT_BITS)) + 2 ** (_SEGMENT_BITS - 1)
    return (ends[:-1, None] + (climbs >> _SEGMENT_BITS)).astype(np.int16).ravel()
