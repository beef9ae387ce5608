"""Pooling."""

import math
from functools import reduce
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.gathering import checked_indices, scatter_rows
from onert_core.formats.onnx.ops.windows import (
    Axis,
    Window,
    channels_first,
    channels_last,
    per_axis,
)
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require
from onert_core.util.errors import Unsupported


@converts("MaxPool", in_float32=True)
def max_pool(node: OnnxNode, x: Symbol) -> list[Symbol | None]:
    window, image = Window.of(node, x, node["kernel_shape"]), channels_last(x)
    if _fits_our_pools(image, window):
        maxima = pool_2d("MAX_POOL_2D", image, window, _lowest(x))
    else:
        maxima = _reduce_windows("MAXIMUM", image, window, _lowest(x))
    indices = channels_first(_places_of_maxima(node, x, window), x.rank) if node.wants(1) else None
    return [channels_first(maxima, x.rank), indices]


@converts("AveragePool", in_float32=True)
def average_pool(node: OnnxNode, x: Symbol) -> Symbol:
    window, image = Window.of(node, x, node["kernel_shape"]), channels_last(x)
    if node["count_include_pad"] and any(
        a.dilation > 1 and a.edges[1] > a.after for a in window.axes
    ):
        # Without dilation, PyTorch settles this in the same way as ONNX Runtime.
        raise Unsupported(
            "count_include_pad is not supported for a dilated window that ceil_mode lets stick out "
            "past the padding: ONNX's own tests count the cells outside, and ONNX Runtime does not."
        )
    wanted = _cells(window, with_padding=bool(node["count_include_pad"]))
    if _fits_our_pools(image, window):
        result = pool_2d("AVERAGE_POOL_2D", image, window)
        used = _cells(window, False) if window.padding else math.prod(node["kernel_shape"])
    else:
        result, used = _reduce_windows("ADD", image, window, 0), 1
    return channels_first(result if np.all(used == wanted) else result * (used / wanted), x.rank)


@converts("LpPool", in_float32=True)
def lp_pool(node: OnnxNode, x: Symbol) -> Symbol:
    window, powers = Window.of(node, x, node["kernel_shape"]), abs(x).apply("POW", node["p"])
    sums = _reduce_windows("ADD", channels_last(powers), window, 0)
    return channels_first(sums, x.rank).apply("POW", 1 / node["p"])


@converts("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", in_float32=True)
def global_pool(node: OnnxNode, x: Symbol) -> Symbol:
    image, axes = x.moveaxis(1, -1), range(1, x.rank - 1)
    if node.op_type == "GlobalLpPool":
        sums = abs(image).apply("POW", node["p"]).reduce("SUM", axes)
        return sums.apply("POW", 1 / node["p"]).moveaxis(-1, 1)
    op = "MEAN" if node.op_type == "GlobalAveragePool" else "REDUCE_MAX"
    return image.reduce(op, axes).moveaxis(-1, 1)


@converts("MaxUnpool")
def max_unpool(node: OnnxNode, x: Symbol, indices: Symbol, shape: Symbol | None = None) -> Symbol:
    count = x.rank - 2
    strides, pads = per_axis(node, "strides", count, 1), per_axis(node, "pads", 2 * count, 0)
    sizes = zip(x.shape[2:], per_axis(node, "kernel_shape", count, 1), strides, strict=True)
    extents = [(n - 1) * s + k - sum(pads[i::count]) for i, (n, k, s) in enumerate(sizes)]
    wanted = shape.numbers() if shape else (*x.shape[:2], *extents)
    require(min(wanted) >= 0 and indices.shape == x.shape, f"its shapes do not fit {x!r}")
    zeros = node.body.full((math.prod(wanted), 1), 0, x.kind)
    return scatter_rows(zeros, checked_indices(indices, zeros.size), x, "REPLACE").reshape(wanted)


@converts("Col2Im")
def columns_to_image(node: OnnxNode, columns: Symbol, size: Symbol, block: Symbol) -> Symbol:
    """Adds each window's cells to their places in the image."""
    extents, taps = size.numbers(), tuple(block.numbers())
    require(columns.rank == 3 and min(extents) > 0, f"{columns!r} is no image of size {extents}")
    shape = (columns.shape[0], columns.shape[1] // math.prod(taps), *extents)
    like = Symbol(node.body, within_limits(Value.of(columns.kind, shape)))
    pixels = _pixels(Window.of(node, like, taps)).T.ravel()
    cells = columns.reshape((shape[0] * shape[1], pixels.size)).transpose((1, 0))
    inside = np.flatnonzero(pixels >= 0)
    image = node.body.full((math.prod(extents), cells.shape[1]), 0, columns.kind)
    image = scatter_rows(image, node.body.constant(pixels[inside]), cells.take(inside, 0), "ADD")
    return image.transpose((1, 0)).reshape(shape)


def _lowest(x: Symbol) -> Any:
    return (np.finfo if x.is_float else np.iinfo)(x.value.dtype).min


def _fits_our_pools(image: Symbol, window: Window) -> bool:
    is_dense = all(axis.dilation == 1 for axis in window.axes)
    return is_dense and image.rank == 4 and image.kind in ("float32", "qint8", "quint8")


def pool_2d(op: str, image: Symbol, window: Window, fill: Any = None) -> Symbol:
    (rows, columns), (image, options) = window.axes, window.padded(image, fill)
    return image.apply(op, filter_height=rows.taps, filter_width=columns.taps, **options)


def _reduce_windows(reducer: str, image: Symbol, window: Window, fill: Any) -> Symbol:
    sizes = [
        image.body.constant([1, *(getattr(axis, field) for axis in window.axes), 1], "int64")
        for field in ("taps", "stride", "dilation")
    ]
    padded = image.pad(window.edges, fill)
    return padded.apply("REDUCE_WINDOW", fill, *sizes, reduce_function=reducer)


def _positions(axis: Axis) -> Array:
    """For each window, the positions of its cells in the input without padding."""
    starts = np.arange(axis.count) * axis.stride - axis.before
    return starts[:, None] + np.arange(axis.taps) * axis.dilation


def _cells(window: Window, with_padding: bool) -> Array:
    """How many cells each window has, shaped like an image of one channel."""

    def along(axis: Axis) -> Array:
        low, high = (-axis.before, axis.extent + axis.after) if with_padding else (0, axis.extent)
        return ((_positions(axis) >= low) & (_positions(axis) < high)).sum(1)

    return reduce(np.multiply.outer, map(along, window.axes))[..., None]


def _pixels(window: Window) -> Array:
    """For each window, the flat position of each of its cells, or -1 for one in the padding."""
    extents, rank = [axis.extent for axis in window.axes], len(window.axes)
    pixels = np.arange(math.prod(extents)).reshape(extents)
    cells = np.pad(pixels, window.edges[1:-1], constant_values=-1)
    for position, axis in reversed(list(enumerate(window.axes))):
        cells = cells.take(_positions(axis) + axis.before, position)
    cells = cells.transpose(*range(0, 2 * rank, 2), *range(1, 2 * rank, 2))
    return cells.reshape(math.prod(axis.count for axis in window.axes), -1)


def _places_of_maxima(node: OnnxNode, x: Symbol, window: Window) -> Symbol:
    """The flat index in `x` of each window's first maximum."""
    extents, counts = ([getattr(a, name) for a in window.axes] for name in ("extent", "count"))
    pixels, cells = math.prod(extents), _pixels(window)
    order = node.choice("storage_order", {0: "C", 1: "F"})
    # A cell in the padding stands for the window's first real cell, and comes after the real ones.
    cells = np.take_along_axis(cells, np.argsort(cells < 0, 1, kind="stable"), 1)
    cells = np.where(cells < 0, cells[:, :1], cells)
    candidates = x.reshape((math.prod(x.shape[:2]), pixels)).take(cells, 1)
    best = node.body.op("ARG_MAX", candidates, 2) + np.arange(len(cells)) * cells.shape[1]
    numbers = np.arange(pixels).reshape(extents, order=order).ravel()
    places = node.body.constant(numbers[cells.ravel()], "int64").take(best, 0)
    places = places + np.arange(places.shape[0])[:, None] * pixels
    return places.reshape((*x.shape[:2], *counts)).moveaxis(1, -1)
