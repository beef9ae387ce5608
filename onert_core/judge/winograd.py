"""The contract of a float convolution that is computed by Winograd's algorithm.

F(m, 3) gives m results along an axis as A^T ((G g) * (B^T d)), from 3 weights g and m + 2 inputs
d. So each result gets rounding errors from all inputs of its tile, even those outside its window.
`docs/accuracy/declarations.md` derives the bound.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onert_core.accuracy import Allowed, Contract, Probe, before_activation
from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge.widened import widened

# For each point k, |A^T[r, k]| * |G[k]| * |B^T[k]| with the 1-norms of the rows, for the result r
# that has the largest. The points are 0, 1, -1 and infinity, and for m = 4 also 2 and -2.
_GAINS = {2: (2, 3, 3), 4: (5, 5, 14, 14, 10)}
# The largest 1-norm of a row of B^T, and the inverse of the least entry of G.
_INPUT_GROWTH = {2: 2, 4: 10}
_WEIGHT_SHRINKING = {2: 2, 4: 24}


def has_tiles(node: Node) -> bool:
    """Whether F(m, 3) can compute this convolution: 3x3, 1x3 or 3x1, with no stride or dilation."""
    options = node.options
    dense = {*options.strides, *options.dilations} == {1}
    return dense and options.window(node.inputs[1]) in ((3, 3), (1, 3), (3, 1))


class Winograd(Contract):
    def __init__(self, direct: Contract, tile: int) -> None:
        self._direct, self._tile = direct, tile

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (direct,), (out,), tile = self._direct.allowed(probe), probe.node.outputs, self._tile
        x, weights, _ = probe.real_inputs
        if not x.size or not out.size:
            return [direct]
        working, accumulator = probe.working(out.dtype), probe.accumulator(out.dtype)
        axes = [axis for axis in (1, 2) if weights.shape[axis] == 3]

        # The floors stand for underflow in the transforms.
        d = np.maximum(_tile_maxima(np.abs(x), axes, tile), working.tiny)
        g = np.abs(weights).max((1, 2), keepdims=True)
        g = np.maximum(g, working.tiny * _WEIGHT_SHRINKING[tile] ** len(axes))
        d_overflows = ~(d * _INPUT_GROWTH[tile] ** len(axes) < working.max)
        g_overflows = ~(g * 1.5 ** len(axes) < working.max)
        d, g = np.where(d_overflows, 0, d), np.where(g_overflows, 0, g)

        def over_channels(inputs: Array, peaks: Array) -> Array:
            """Sum inputs * peaks over the channels of each result, at its window's centre."""
            centre = np.zeros(weights.shape)
            centre[:, weights.shape[1] // 2, weights.shape[2] // 2] = peaks[:, 0, 0]
            return before_activation(probe, [inputs.astype(np.float64), centre, None])[0]

        norm = sum(_GAINS[tile]) ** len(axes)
        total, squares = norm * over_channels(d, g), over_channels(d * d, g * g)
        channels = probe.node.options.terms(probe.node.inputs[1]) // 3 ** len(axes)
        in_sums = (math.sqrt(channels) + 4) * accumulator.unit * total
        in_operands = 3 * working.unit * math.hypot(*_GAINS[tile]) ** len(axes) * np.sqrt(squares)
        error = in_sums + in_operands + norm * channels * 2.0**-126

        unspecified = over_channels(d_overflows, np.ones_like(g)) > 0
        unspecified |= over_channels(np.ones_like(d), g_overflows) > 0
        unspecified |= ~(total < accumulator.max)
        allowed = widened(probe.node, out, direct, probe.reference[0], error)
        if direct.unspecified is not None:
            unspecified = unspecified | direct.unspecified
        return [replace(allowed, unspecified=unspecified)]


def _tile_maxima(magnitudes: Array, axes: Sequence[int], tile: int) -> Array:
    """For a window centred on each pixel, the largest input of any tile that holds the window."""
    for axis in axes:
        pads = [(tile, tile) if other == axis else (0, 0) for other in range(magnitudes.ndim)]
        magnitudes = sliding_window_view(np.pad(magnitudes, pads), 2 * tile + 1, axis).max(-1)
    return magnitudes
