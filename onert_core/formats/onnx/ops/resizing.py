"""Resize and Upsample. Each axis is resampled alone, unless one of our ops does the same."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.shaping import distinct_axes
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require


@dataclass(frozen=True)
class _Axis:
    old: int
    new: int
    scale: float
    start: float = 0
    end: float = 1
    """The part of the input that `tf_crop_and_resize` takes."""


def _cropping(i: Array, a: _Axis) -> Array:
    share = i / (a.new - 1) if a.new > 1 else i + 0.5
    return (a.start + share * (a.end - a.start)) * (a.old - 1)


_POSITIONS: dict[str, Callable[[Array, _Axis], Array]] = {
    "asymmetric": lambda i, a: i / a.scale,
    "half_pixel": lambda i, a: (i + 0.5) / a.scale - 0.5,
    "half_pixel_symmetric": lambda i, a: (a.old - a.new / a.scale) / 2 + (i + 0.5) / a.scale - 0.5,
    "pytorch_half_pixel": lambda i, a: (i + 0.5) / a.scale - 0.5 if a.new > 1 else i,
    "tf_half_pixel_for_nn": lambda i, a: (i + 0.5) / a.scale,
    "align_corners": lambda i, a: i * (a.old - 1) / max(a.new - 1, 1),
    "tf_crop_and_resize": _cropping,
}
"""Where in the input each element `i` of the result lies."""

_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda position: np.ceil(position - 0.5),
    "round_prefer_ceil": lambda position: np.floor(position + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_OUR_OPTIONS = {
    "asymmetric": {},
    "half_pixel": {"half_pixel_centers": True},
    "align_corners": {"align_corners": True},
}


@converts("Resize", "Upsample", in_float32=True)
def resize(node: OnnxNode, x: Symbol, *operands: Symbol | None) -> Symbol:
    mode = node.choice("mode", ("nearest", "linear", "cubic"))
    axes = _axes(node, x, *(operands if node.version >= 11 else (None, *operands)))
    if not within_limits(Value.of(x.kind, [axis.new for axis in axes])).size:
        return node.body.full([axis.new for axis in axes], 0, x.kind)
    place = _POSITIONS["asymmetric"]
    if node.version >= 11:
        place = node.choice("coordinate_transformation_mode", _POSITIONS)
    # Rounding keeps an error in the last bit from moving a position off a whole or a half.
    positions = [place(np.arange(axis.new, dtype=float), axis).round(9) for axis in axes]
    changed = [i for i, a in enumerate(axes) if not np.array_equal(positions[i], range(a.old))]
    if mode == "nearest":
        result = _nearest(node, x, axes, positions, changed)
    else:
        result = _interpolated(node, x, axes, positions, changed)
    for i in changed if place is _cropping else ():
        inside = (positions[i] >= 0) & (positions[i] <= axes[i].old - 1)
        result = (
            node.body.constant(inside).along(i, x.rank).where(result, node["extrapolation_value"])
        )
    return result


def _axes(
    node: OnnxNode,
    x: Symbol,
    roi: Symbol | None = None,
    scales: Symbol | None = None,
    sizes: Symbol | None = None,
) -> list[_Axis]:
    chosen = distinct_axes(list(node.get("axes", range(x.rank))), x.rank)
    old = np.array([x.shape[axis] for axis in chosen])
    by_size = sizes is not None and sizes.size > 0
    given = sizes if by_size else scales
    numbers = np.array(given.numbers() if given else node.get("scales", ()))
    require(
        numbers.shape == old.shape and (numbers > 0).all() and (numbers < 2**31).all(),
        f"it needs a positive scale or size for each of {len(chosen)} axes, not {numbers.tolist()}",
    )
    if not by_size:  # In float32, as the scales are: 10 * 0.7 is 7.
        factors, new = numbers, np.floor(numbers.astype(np.float32) * old.astype(np.float32))
    elif node.get("keep_aspect_ratio_policy", "stretch") == "stretch":
        factors, new = numbers / np.maximum(old, 1), numbers
    else:
        pick = node.choice("keep_aspect_ratio_policy", {"not_larger": min, "not_smaller": max})
        factors = np.full(old.shape, pick(numbers / old))
        new = np.floor(factors * old + 0.5)
    crops = node.get("coordinate_transformation_mode") == "tf_crop_and_resize"
    ends = np.reshape(roi.numbers(), (2, -1)).T if roi and crops else [(0, 1)] * len(chosen)
    axes = [_Axis(extent, extent, 1) for extent in x.shape]
    for axis, size, factor, (start, end) in zip(chosen, new, factors, ends, strict=True):
        axes[axis] = _Axis(x.shape[axis], int(size), float(factor), start, end)
    return axes


def _image_layout(x: Symbol, changed: list[int]) -> int | None:
    """The channel axis, if `x` is an image of which only the height and the width change."""
    layouts = (axis for axis in (1, 3) if x.rank == 4 and changed and not {0, axis} & {*changed})
    return next(layouts, None)


def _our_resize(op: str, x: Symbol, channel: int, axes: list[_Axis], **options: bool) -> Symbol:
    size = [axes[i].new for i in (1, 2, 3) if i != channel]
    return x.body.op(op, x.moveaxis(channel, 3), size, **options).moveaxis(3, channel)


def _nearest(
    node: OnnxNode, x: Symbol, axes: list[_Axis], positions: list[Array], changed: list[int]
) -> Symbol:
    picks = {}
    for i in changed:
        rounding = _ROUNDINGS["ceil" if axes[i].scale < 1 else "floor"]
        if node.version >= 11:
            rounding = node.choice("nearest_mode", _ROUNDINGS)
        picks[i] = rounding(positions[i]).clip(0, axes[i].old - 1)

    def repeats(i: int) -> bool:
        times = axes[i].new // axes[i].old
        is_exact = times & (times - 1) == 0  # Our op's float32 positions are exact for these.
        return is_exact and np.array_equal(picks[i], np.arange(axes[i].old).repeat(times))

    if (channel := _image_layout(x, changed)) and all(map(repeats, changed)):
        return _our_resize("RESIZE_NEAREST_NEIGHBOR", x, channel, axes)
    for i in changed:
        x = x.take(picks[i], i)
    return x


def _interpolated(
    node: OnnxNode, x: Symbol, axes: list[_Axis], positions: list[Array], changed: list[int]
) -> Symbol:
    def lies_as(name: str, i: int) -> bool:
        old, new = axes[i].old, axes[i].new
        ours = _POSITIONS[name](np.arange(new, dtype=float), _Axis(old, new, new / old))
        return np.allclose(ours, positions[i], 0, 1e-8)

    is_bilinear = node["mode"] == "linear" and not node.get("antialias") and x.kind == "float32"
    if is_bilinear and (channel := _image_layout(x, changed)):
        for name, options in _OUR_OPTIONS.items():
            if all(lies_as(name, i) for i in changed):
                return _our_resize("RESIZE_BILINEAR", x, channel, axes, **options)
    result = x if x.is_float else x.cast("float64")
    for i in changed:
        cells, weights = _filter(node, axes[i], positions[i])
        terms = result.take(cells, i) * weights.reshape(*weights.shape, *[1] * (x.rank - 1 - i))
        result = terms.reduce("SUM", [i + 1], keep=False)
    if x.is_float:
        return result
    limits = np.iinfo(x.value.dtype)
    return result.apply("ROUND").maximum(limits.min).minimum(limits.max)


def _filter(node: OnnxNode, axis: _Axis, positions: Array) -> tuple[Array, Array]:
    """For each position, the cells around it and their weights."""
    is_cubic, squeeze = node["mode"] == "cubic", min(axis.scale, 1) if node.get("antialias") else 1
    reach = int(np.ceil((1 + is_cubic) / squeeze))
    cells = np.floor(positions)[:, None] + np.arange(1 - reach, 1 + reach)
    d = np.abs(cells - positions[:, None]) * squeeze
    weights = np.maximum(1 - d, 0)
    if is_cubic:  # Keys' kernel
        a = node["cubic_coeff_a"]
        near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
        weights = np.select([d <= 1, d < 2], [near, far])
    if node.get("exclude_outside"):
        weights = weights * ((cells >= 0) & (cells < axis.old))
    totals = weights.sum(1, keepdims=True)
    return cells.clip(0, axis.old - 1), weights / np.where(totals, totals, 1)
