"""Plan one call of `Depthwise`: choose its view of the image, its bands and its tiles."""

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import Ref, ceil_div, round_up
from onert_cpu_llvm.dense.depthwise import HELD_COLUMNS, Depthwise, DepthwiseWindow
from onert_cpu_llvm.dense.dots import Dot
from onert_cpu_llvm.dense.operands import Results, can_join, joined
from onert_cpu_llvm.dense.tile import Tile
from onert_cpu_llvm.dense.tiling import L1_BUDGET, choose_lanes
from onert_cpu_llvm.dense.weighted import WeightedSum
from onert_cpu_llvm.emit import Type
from onert_cpu_llvm.loops.indexing import Grid, Partition
from onert_cpu_llvm.lowering import Site
from onert_cpu_llvm.target import Target
from onert_cpu_llvm.views import axes_of, permute

_MAX_JOINED_CHANNELS = 512  # each joined channel has its own weights and multipliers in cache
_JOINING_COST = 1.15  # joined pixels share fewer loads


def call_depthwise(site: Site, op: WeightedSum, dot: Dot, x: Ref, results: Results) -> None:
    """Call `Depthwise`. `x` is [batch, height, width, window height, window width, channels]."""
    weights = None
    if op.weights.data is not None:
        x, weights, results = _oriented(dot, x, op.centered_weights()[0], results)
        pixels = _pixels_to_join(site.target, x, results) if op.is_constant else 1
        x, weights = joined(x, pixels), np.tile(weights, pixels)
        results = results.viewed(lambda ref: joined(ref, pixels))
    _, (height, row_stride), (width, pixel_stride), rows, columns, (channels, _) = axes_of(x)
    window = DepthwiseWindow(rows[0], columns[0], rows[1], columns[1])
    by_channel = None if weights is None else weights.reshape(-1, channels).T
    output, pointers = op.output(
        site, Results(results.refs, 2), op.finishing(site.target, dot, by_channel)
    )

    stride, rest = divmod(row_stride, window.down or 1)
    spare_rows = window.lines(dot) * dot.depth - window.height
    band = min(1 + spare_rows // stride, height) if stride and not rest else 1
    tile = _choose_tile(site.target, dot, window, width, channels)
    line_bytes = 4 * width * pixel_stride * window.lines(dot) * (dot.depth > 1)
    strips = max(1 + line_bytes // L1_BUDGET, site.threads if height <= band else 1)
    routine = Depthwise(
        dot,
        Type.of(x.buffer.dtype),
        op.code_offset(dot),
        Grid.of(x.buffer, 2, 3),
        height,
        window,
        stride if band > 1 else 0,
        band,
        max(window.down // (row_stride or 1), 1),
        channels if weights is None else round_up(channels, tile.lanes),
        output,
        tile,
        Partition(width, tile.height, min(strips, width // tile.height)),
    )
    if weights is None:
        site.call(routine, x, site.read(op.weights, packed=True), *pointers)
    else:
        site.call(routine, x, site.constant(routine.pack(weights)), *pointers)


def _oriented(dot: Dot, x: Ref, weights: Array, results: Results) -> tuple[Ref, Array, Results]:
    """Transpose a 1-D input to lie along the width, and a one-row integer window to a column."""
    if results.shape[2] == weights.shape[1] == 1:
        x, weights = permute(x, (0, 2, 1, 4, 3, 5)), weights.swapaxes(0, 1)
        results = results.viewed(lambda ref: permute(ref, (0, 2, 1, 3)))
    if len(weights) == 1 and dot.depth > 1:
        x, weights = permute(x, (0, 1, 2, 4, 3, 5)), weights.swapaxes(0, 1)
    return x, weights, results


def _pixels_to_join(target: Target, x: Ref, results: Results) -> int:
    """How many neighbouring pixels to treat as one with more channels, to fill the lanes."""
    _, _, width, channels = results.shape
    if not can_join(x, *results.refs):
        return 1

    def cost(pixels: int) -> float:
        vectors = ceil_div(pixels * channels, target.lanes)
        return vectors / pixels * (_JOINING_COST + vectors / 200 if pixels > 1 else 1)

    most = max(_MAX_JOINED_CHANNELS // channels, 1)
    return min((pixels for pixels in range(1, most + 1) if width % pixels == 0), key=cost)


def _choose_tile(
    target: Target, dot: Dot, window: DepthwiseWindow, width: int, channels: int
) -> Tile:
    """Float tiles hold as many pixels as fit. Integer tiles hold several vectors to narrow."""
    lanes = choose_lanes(target, channels)
    if dot.depth == 1:
        vectors, totals = 1, min(14, target.registers - min(window.width, HELD_COLUMNS) - 3)
    else:
        vectors, totals = (
            min(ceil_div(channels, lanes), target.registers // 8),
            target.registers // 2,
        )
    return Tile(ceil_div(width, ceil_div(width, totals // vectors)), vectors, lanes)
