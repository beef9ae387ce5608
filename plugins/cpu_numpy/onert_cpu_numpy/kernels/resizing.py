"""Ops that resample an image to another height and width."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import round_half_away, rounding_shift_right

_FRACTION_BITS = 10


@backend.kernel("RESIZE_NEAREST_NEIGHBOR")
def resize_nearest_neighbor(node: Node) -> Kernel:
    to_cell = round_half_away if node.options.align_corners else np.floor
    rows, columns = (to_cell(_centres(node, axis, np.float32)).astype(np.intp) for axis in (1, 2))
    return lambda x, size: x.take(rows, 1, mode="clip").take(columns, 2, mode="clip")


@backend.kernel("RESIZE_BILINEAR")
def resize_bilinear(node: Node) -> Kernel:
    dtype = node.outputs[0].dtype
    if dtype.kind == "i":
        blend = _blender(
            node, [_fixed_point_positions(node, axis) for axis in (1, 2)], 2**_FRACTION_BITS
        )
        return lambda x, size: rounding_shift_right(blend(x), 2 * _FRACTION_BITS).astype(dtype)
    working = np.promote_types(dtype, np.float32).type
    half = working(node.options.half_pixel_centers / 2)
    blend = _blender(node, [_centres(node, axis, working) - half for axis in (1, 2)], 1)
    if dtype.kind == "u":
        return lambda x, size: (blend(x) + 0.5).astype(dtype)
    return lambda x, size: blend(x)


def _blender(node: Node, positions: list[Array], one: int) -> Callable[[Array], Array]:
    """Interpolate at `positions`. Positions and weights are in units of 1 / `one`."""

    def neighbours(axis: int) -> list[tuple[Array, Array]]:
        along, last = positions[axis - 1], node.inputs[0].shape[axis] - 1
        before, after = (cells.clip(0, last) for cells in (along // one, -(-along // one)))
        weight = (along - before * one).reshape(-1, *[1] * (3 - axis))
        return [(before.astype(np.intp), one - weight), (after.astype(np.intp), weight)]

    vertical, horizontal = neighbours(1), neighbours(2)

    # Repeat the weights for each channel, so that NumPy's inner loop is a whole image row.
    channels = node.inputs[0].shape[3]
    horizontal = [(columns, weight.repeat(channels, axis=1)) for columns, weight in horizontal]

    def blend(image: Array) -> Array:
        # Add the four terms in LiteRT's order, since one ULP can change a uint8 result.
        weighted_rows = [image.take(rows, 1) * weight for rows, weight in vertical]
        total = np.zeros(node.outputs[0].shape, positions[0].dtype)
        for columns, weight in horizontal:
            for rows in weighted_rows:
                term = rows.take(columns, 2)
                term *= weight
                total += term
        return total

    return blend


def _ratio(node: Node, axis: int) -> tuple[int, int]:
    old, new = node.inputs[0].shape[axis], node.outputs[0].shape[axis]
    corners = int(node.options.align_corners and new > 1)
    return old - corners, new - corners


def _centres(node: Node, axis: int, dtype: Any) -> Array:
    """Where each result lies on the input's axis, in `dtype` arithmetic."""
    old, new = _ratio(node, axis)
    results = np.arange(node.outputs[0].shape[axis], dtype=dtype)
    return (results + node.options.half_pixel_centers / 2) * (dtype(old) / dtype(new))


def _fixed_point_positions(node: Node, axis: int) -> Array:
    old, new = _ratio(node, axis)
    step = ((old << _FRACTION_BITS) + new // 2) // new
    start = step // 2 - 2 ** (_FRACTION_BITS - 1) if node.options.half_pixel_centers else 0
    return start + step * np.arange(node.outputs[0].shape[axis])
