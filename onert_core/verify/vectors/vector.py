"""One test vector: a node, its inputs, and its expected results with their legal range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed
from onert_core.dtypes import Array, code_range, is_float
from onert_core.ir.graph import Node, Value
from onert_core.judge.judgement import Judge


@dataclass(frozen=True)
class Vector:
    node: Node
    inputs: Sequence[Any]
    """An array for each operand, weights included, or None for an omitted one."""
    expected: Sequence[Array]
    low: Sequence[Array]
    high: Sequence[Array]

    @classmethod
    def of(cls, judge: Judge, expected: Sequence[Array]) -> "Vector":
        """The vector for the call that `judge` judges."""
        node = judge.probe.node
        ranges = list(map(_legal_range, node.outputs, expected, judge.allowed))
        low, high = ([ends[side] for ends in ranges] for side in (0, 1))
        return cls(node, judge.probe.inputs, expected, low, high)

    @property
    def arrays(self) -> dict[str, Array]:
        """Each array by the name of its file: `input0`, `expected0`, `low0`, `high0` and so on."""
        roles = {"input": self.inputs, "expected": self.expected}
        return numbered(roles | {"low": self.low, "high": self.high})


def numbered(roles: dict[str, Sequence[Any]]) -> dict[str, Array]:
    return {
        f"{role}{position}": array
        for role, arrays in roles.items()
        for position, array in enumerate(arrays)
        if array is not None
    }


def flat_numbers(array: Array) -> Array:
    """The elements in row-major order. A complex one is its real part, then its imaginary part."""
    flat = np.ascontiguousarray(array).reshape(-1)
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def _legal_range(value: Value, expected: Array, allowed: Allowed) -> tuple[Array, Array]:
    """The least and the greatest legal value of each element, in the result's own dtype."""
    right, ends = flat_numbers(expected), []
    for bound, is_low in ((allowed.low, True), (allowed.high, False)):
        end = right
        if bound is not None:
            wide = np.broadcast_to(bound, expected.shape)
            wide = flat_numbers(wide.astype(expected.dtype) if expected.dtype.kind == "c" else wide)
            with np.errstate(all="ignore"):
                end = _rounded_inward(wide, right, value.kind, is_low)
                end = np.where(right < end if is_low else right > end, right, end)
        if allowed.unspecified is not None:
            free = np.broadcast_to(allowed.unspecified, expected.shape).astype(bool).ravel()
            free = free.repeat(right.size // max(free.size, 1))
            end = np.where(free, _extremes(right, value.kind)[0 if is_low else 1], end)
        ends.append(end.astype(right.dtype).view(expected.dtype).reshape(expected.shape))
    return ends[0], ends[1]


def _rounded_inward(bound: Array, like: Array, kind: str, is_low: bool) -> Array:
    least, greatest = _extremes(like, kind)
    if is_float(like.dtype):
        near = bound.astype(like.dtype)
        is_outside = near < bound if is_low else near > bound
        return np.where(is_outside, np.nextafter(near, greatest if is_low else least), near)
    if is_float(bound.dtype):
        bound = np.ceil(bound) if is_low else np.floor(bound)
    inside = np.where(bound >= greatest, greatest, bound.astype(like.dtype))
    return np.where(bound <= least, least, inside)


def _extremes(like: Array, kind: str) -> Array:
    if is_float(like.dtype):
        return np.array([-np.inf, np.inf], like.dtype)
    return np.array((0, 1) if kind == "bool" else code_range(kind), like.dtype)
