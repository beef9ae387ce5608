"""Helpers for indices that come from tensors: range checks, and scatter with a reducer."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from onert_core import InputError

_REDUCTIONS = {
    "ADD": "sum",
    "MUL": "prod",
    "MINIMUM": "amin",
    "MAXIMUM": "amax",
    "ALL": "amin",
    "ANY": "amax",
}


def in_range(indices: Tensor, extent: int, name: str = "index") -> Tensor:
    """Check the indices, and return them as int64, which torch's indexing needs."""
    wide = indices.long()
    outside = wide[(wide < 0) | (wide >= extent)]
    if len(outside):
        raise InputError(f"{name} {int(outside[0])} is outside 0 to {extent - 1}.")
    return wide


def row_numbers(coordinates: Tensor, shape: Sequence[int]) -> Tensor:
    """One row-major position for each set of coordinates along the last axis."""
    depth = coordinates.shape[-1]
    numbers = torch.zeros(coordinates.shape[:-1], dtype=torch.int64)
    for axis, column in enumerate(coordinates.unbind(-1)):
        numbers += in_range(column, shape[axis]) * math.prod(shape[axis + 1 : depth])
    return numbers.flatten()


def matrix(x: Tensor, row_axes: int) -> Tensor:
    return x.reshape(x.shape[:row_axes].numel(), x.shape[row_axes:].numel())


def combine_rows(target: Tensor, rows: Tensor, updates: Tensor, reducer: str) -> Tensor:
    """The matrix `target` with each row of `updates` combined into the row that `rows` names."""
    if reducer == "REPLACE":
        # torch does not define which of two writes to one row wins, so select the last one here.
        latest = torch.full((len(target),), -1)
        latest.scatter_reduce_(0, rows, torch.arange(len(rows)), "amax")
        written = (latest >= 0).nonzero().flatten()
        return target.index_put((written,), updates[latest[written]])
    return target.scatter_reduce(0, rows[:, None].expand_as(updates), updates, _REDUCTIONS[reducer])
