"""How two models may lay out the same tensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

import numpy as np

from onert_core.dtypes import Array, Shape
from onert_core.verify.compare.measures import relative_error

_MOST_PERMUTED_AXES = 5
_SAMPLED_VALUES = 4096


@dataclass(frozen=True)
class Layout:
    """B's tensor is A's with its axes in this order, and then reshaped. None keeps the order."""

    axes: tuple[int, ...] | None = None

    def to_b(self, array: Array, shape: Shape) -> Array:
        return array.transpose(self.order(array.ndim)).reshape(shape)

    def to_a(self, array: Array, shape: Shape) -> Array:
        order = self.order(len(shape))
        return array.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))

    def order(self, rank: int) -> tuple[int, ...]:
        return self.axes or tuple(range(rank))


def channel_moves(rank: int) -> list[Layout]:
    """From channels first to channels last, and back."""
    if rank < 3:
        return []
    return [Layout((0, *range(2, rank), 1)), Layout((0, rank - 1, *range(1, rank - 1)))]


def best_layout(ours: Array, theirs: Array) -> tuple[float, Layout]:
    """The layout in which A's array `theirs` is nearest to B's array `ours`, and the error then.

    The arrays have the same size. The error is estimated from some thousands of their values.
    """
    picked = _picked_positions(ours.size)
    sample = ours.flat[picked]
    errors = {
        layout: relative_error(sample, theirs.transpose(layout.order(theirs.ndim)).flat[picked])
        for layout in dict.fromkeys(_layouts(theirs.shape, ours.shape))
    }
    best = min(errors, key=errors.__getitem__)
    # Where no order fits well, the values are wrong, and the shapes are the better guide.
    first = next(iter(errors))
    return (errors[best], best) if errors[best] < 0.8 * errors[first] else (errors[first], first)


@lru_cache(64)
def _picked_positions(size: int) -> Array:
    if size <= _SAMPLED_VALUES:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=_SAMPLED_VALUES))


def _layouts(theirs: Shape, ours: Shape) -> Iterator[Layout]:
    """The possible layouts, with those that give B's shape first."""
    long_axes = [axis for axis, extent in enumerate(theirs) if extent != 1]
    unit_axes = [axis for axis, extent in enumerate(theirs) if extent == 1]
    wanted = [extent for extent in ours if extent != 1]
    if len(long_axes) <= _MOST_PERMUTED_AXES:
        for order in permutations(long_axes):
            if [theirs[axis] for axis in order] == wanted:
                yield Layout() if list(order) == long_axes else Layout((*unit_axes, *order))
    yield Layout()
    yield from channel_moves(len(theirs))
