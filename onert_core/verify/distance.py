"""How far the elements of one array are from those of another."""

from dataclasses import dataclass

import numpy as np

from onert_core.dtypes import Array, is_float
from onert_core.judge.blocks import BLOCK_VALUES
from onert_core.judge.compare import equal


@dataclass(frozen=True)
class Distance:
    """A summary of `distances`. It is computed in blocks, so it needs no large temporary."""

    largest: float
    mean: float
    differing: int

    @classmethod
    def between(cls, got: Array, reference: Array) -> "Distance":
        got, reference = got.ravel(), reference.ravel()
        largest, total, differing = 0.0, 0.0, 0
        for start in range(0, got.size, BLOCK_VALUES):
            block = slice(start, start + BLOCK_VALUES)
            found = distances(got[block], reference[block])
            largest = max(largest, float(found.max()))
            total += float(found.sum())
            differing += int(np.count_nonzero(found > 0))
        return cls(largest, total / max(got.size, 1), differing)


def distances(got: Array, reference: Array) -> Array:
    """|got - reference| for each element; infinite where only one of them is NaN."""
    if not (is_float(got.dtype) or got.dtype.kind in "iuc"):
        return np.asarray(~equal(got, reference), np.float64)
    wide = np.complex128 if got.dtype.kind == "c" else np.float64
    with np.errstate(all="ignore"):
        distance = np.asarray(np.abs(got.astype(wide) - reference.astype(wide)))
    if not (finite := np.isfinite(distance)).all():
        return np.where(finite, distance, np.where(equal(got, reference), 0, np.inf))
    return distance
