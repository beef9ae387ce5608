"""Helpers for indices that come from tensors. They are checked, as NumPy wraps negative ones."""

import math

import numpy as np

from onert_core import Array, InputError


def checked(indices: Array, extent: int, name: str = "index") -> Array:
    outside = (indices < 0) | (indices >= extent)
    if outside.any():
        raise InputError(f"{name} {indices[outside][0]} is outside 0 to {extent - 1}.")
    return indices


def flat_positions(coordinates: Array, shape: tuple[int, ...]) -> Array:
    """For coordinates along the last axis, the row-major position in the axes that they index."""
    flat = np.zeros(coordinates.shape[:-1], np.int64)
    for axis in range(coordinates.shape[-1]):
        flat = flat * shape[axis] + checked(coordinates[..., axis], shape[axis])
    return np.asarray(flat)


def as_rows(x: Array, axes: int) -> Array:
    """A matrix with one row for each position in the first `axes` axes."""
    return x.reshape(math.prod(x.shape[:axes]), math.prod(x.shape[axes:]))


REDUCERS: dict[str, np.ufunc] = {
    "ADD": np.add,
    "MUL": np.multiply,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "ALL": np.logical_and,
    "ANY": np.logical_or,
}
"""The ufunc for each reducer of the scatter, segment and window ops."""
