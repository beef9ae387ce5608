"""Ops that read an image between its pixels, at positions that are data."""

import itertools
import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.matmul import matmul
from onert_core.formats.onnx.ops.windows import Window
from onert_core.formats.onnx.symbol import Symbol
from onert_core.spec.op import require

Tap: TypeAlias = tuple[Symbol, Symbol]
"""Along one axis: a whole position, as a float, and its weight."""

_MODES = {"bilinear": "linear", "bicubic": "cubic"} | {m: m for m in ("nearest", "linear", "cubic")}


def _taps(position: Symbol, mode: str) -> list[Tap]:
    if mode == "nearest":
        return [(position.apply("ROUND"), position.like(1))]
    first = position.apply("FLOOR")
    t = position - first
    if mode == "linear":
        return [(first, 1 - t), (first + 1, t)]
    a = -0.75  # of Keys' kernel
    near = [((a + 2) * d - (a + 3)) * d * d + 1 for d in (t, 1 - t)]
    far = [a * (((d - 5) * d + 8) * d - 4) for d in (1 + t, 2 - t)]
    return [(first - 1, far[0]), (first, near[0]), (first + 1, near[1]), (first + 2, far[1])]


def _zero_outside(taps: Sequence[Tap], extent: int) -> list[Tap]:
    return [(at, ((at >= 0) & (at <= extent - 1)).where(weight, 0)) for at, weight in taps]


def _weighted_pixels(
    x: Symbol, taps: Sequence[Sequence[Tap]], items: Symbol | None = None
) -> list[Symbol]:
    """One term for each choice of a tap on each axis, shaped [*positions, channels].

    The first axis of the positions is the batch, unless `items` tells which image each one reads.
    """
    pixels = x.moveaxis(1, -1).reshape((-1, x.shape[1]))
    rank = taps[0][0][0].rank
    items = (items or x.body.constant(np.arange(x.shape[0]))).cast("int64").along(0, rank)
    terms = []
    for chosen in itertools.product(*taps):
        places = items
        for (at, _), extent in zip(chosen, x.shape[2:], strict=True):
            places = places * extent + at.cast("int64").maximum(0).minimum(extent - 1)
        weight = reduce(operator.mul, (weight for _, weight in chosen))
        terms.append(pixels.take(places, 0) * weight.cast(x.kind).unsqueeze(-1))
    return terms


def _reflected(position: Symbol, low: float, high: float) -> Symbol:
    span = high - low
    if not span:
        return position * 0 + low
    distance = abs(position - low)
    return high - abs(distance - (distance / (2 * span)).apply("FLOOR") * (2 * span) - span)


@converts("GridSample", in_float32=True)
def grid_sample(node: OnnxNode, x: Symbol, grid: Symbol) -> Symbol:
    require(
        x.rank == grid.rank > 2 and (grid.shape[0], grid.shape[-1]) == (x.shape[0], x.rank - 2),
        f"the grid {grid!r} does not fit the input {x!r}",
    )
    mode, margin = node.choice("mode", _MODES), 0 if node["align_corners"] else 0.5
    padding = node.choice("padding_mode", ("zeros", "border", "reflection"))
    taps = []
    for axis, extent in enumerate(x.shape[2:], start=1):
        share = grid.part(-1, x.rank - 2 - axis, x.rank - 1 - axis).squeeze(-1)
        ends = -margin, extent - 1 + margin
        position = (share + 1) * ((ends[1] - ends[0]) / 2) - margin
        if padding == "reflection" and mode != "cubic":
            position = _reflected(position, *ends)
        along = _taps(position, mode)
        if padding == "reflection" and mode == "cubic":
            along = [(_reflected(at, *ends), weight) for at, weight in along]
        taps.append(_zero_outside(along, extent) if padding == "zeros" else along)
    image = x if x.is_float else x.cast("float64")
    total: Symbol = reduce(operator.add, _weighted_pixels(image, taps))
    return total.moveaxis(-1, 1)


@converts("DeformConv", in_float32=True)
def deformable_conv(
    node: OnnxNode,
    x: Symbol,
    weights: Symbol,
    offsets: Symbol,
    bias: Symbol | None = None,
    mask: Symbol | None = None,
) -> Symbol:
    count, groups, shares = x.rank - 2, node["group"], node["offset_group"]
    require(min(groups, shares) > 0, "its group and its offset_group must be positive")
    axes = Window.of(node, x, weights.shape[2:]).axes[-count:]
    batch, cells, sizes = x.shape[0], math.prod(weights.shape[2:]), [axis.count for axis in axes]
    wanted = (batch, shares * cells * count, *sizes)
    require(offsets.shape == wanted, f"the offsets are {offsets!r}, but must be {list(wanted)}")
    moves = offsets.reshape((batch * shares, cells, count, -1)).moveaxis(2, 0)
    in_window = np.indices(weights.shape[2:]).reshape(count, -1, 1)
    windows = np.indices(sizes).reshape(count, 1, -1)
    taps = []
    for i, axis in enumerate(axes):
        usual = windows[i] * axis.stride - axis.before + in_window[i] * axis.dilation
        taps.append(_zero_outside(_taps(moves[i] + usual, "linear"), axis.extent))
    images = x.reshape((batch * shares, -1, *x.shape[2:]))
    patches = reduce(operator.add, _weighted_pixels(images, taps))
    if mask:
        patches = patches * mask.reshape((*patches.shape[:-1], 1))
    columns = patches.moveaxis(-1, 1).reshape((batch, groups, -1, math.prod(sizes)))
    rows = weights.reshape((groups, weights.shape[0] // groups, -1))
    result = matmul(rows, columns).reshape((batch, -1, *sizes))
    return result + bias.along(1, x.rank) if bias else result


@converts("RoiAlign", in_float32=True)
def roi_align(node: OnnxNode, x: Symbol, rois: Symbol, items: Symbol) -> Symbol:
    """Samples are shaped [region, row, column, sample's row, sample's column, channel]."""
    require(
        x.rank == 4 and rois.shape == (items.size, 4),
        f"the regions {rois!r} do not fit the input {x!r} and the batch indices {items!r}",
    )
    body, sizes = node.body, (node["output_height"], node["output_width"])
    require(min(sizes) > 0, f"its output size is {list(sizes)}, but must be positive")
    if not items.size:
        return body.full((0, x.shape[1], *sizes), 0, x.kind)
    is_centred = node.get("coordinate_transformation_mode") == "half_pixel"
    if node["sampling_ratio"] <= 0:  # The regions then decide how many samples there are.
        rois.known()
    corners = (rois * node["spatial_scale"] - 0.5 * is_centred).transpose((1, 0))
    taps, counts, used = [], [], []
    for axis, (extent, size) in enumerate(zip(x.shape[2:], sizes, strict=True)):
        start, end = corners[1 - axis].along(0, 5), corners[3 - axis].along(0, 5)
        step = (end - start if is_centred else (end - start).maximum(1)) / size
        ratio = node["sampling_ratio"]
        counts.append(step.like(ratio) if ratio > 0 else step.apply("CEIL").maximum(0))
        most = max(int(counts[-1].known().max()), 1)
        require(most <= 4096, f"a region is {most} times as large as its result")
        samples = step.like(np.arange(most) + 0.5).along(3 + axis, 5)
        bins = step.like(np.arange(size)).along(1 + axis, 5)
        position = start + (bins + samples / counts[-1].maximum(1)) * step
        used.append(samples < counts[-1])
        inside = (position >= -1) & (position <= extent) & used[-1]
        along = _taps(position.maximum(0).minimum(extent - 1), "linear")
        taps.append([(at, inside.where(weight, 0)) for at, weight in along])
    terms = _weighted_pixels(x, taps, items)
    if node.choice("mode", ("avg", "max")) == "avg":
        total = reduce(operator.add, terms) / (counts[0] * counts[1]).maximum(1).unsqueeze(-1)
        result: Symbol = total.reduce("SUM", [3, 4], keep=False)
    else:  # ONNX takes the largest of the four weighted pixels, and not of their sum.
        peaks = (used[0] & used[1]).unsqueeze(-1).where(reduce(Symbol.maximum, terms), -np.inf)
        result = peaks.reduce("REDUCE_MAX", [3, 4], keep=False)
        result = result.equals(-np.inf).where(0, result)
    return result.moveaxis(-1, 1)
