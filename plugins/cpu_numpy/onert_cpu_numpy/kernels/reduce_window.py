"""Ops that reduce a sliding window of any rank."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import REDUCERS
from onert_cpu_numpy.spreading import spread

if TYPE_CHECKING:
    from onert_core.specs.reduce_window import Window


@backend.kernel("REDUCE_WINDOW")
def reduce_window(node: Node) -> Kernel:
    window = node.options.window(*node.inputs[2:])
    return _sliding(node, window, node.options.reduce_function)


@backend.kernel("STABLEHLO_REDUCE_WINDOW")
def stablehlo_reduce_window(node: Node) -> Kernel:
    options, x = node.options, node.inputs[0]
    padded, (starts, _, steps) = options.padded_shape(x), options.margins(x.rank)
    reduce = _sliding(node, options.window(), options.reducer)
    return lambda x, initial: reduce(spread(x, initial.reshape(()), padded, starts, steps), initial)


def _sliding(node: Node, window: Window, reducer: str) -> Kernel:
    (out,) = node.outputs
    if not out.size:
        return lambda *_: np.empty(out.shape, out.dtype)
    taken = tuple(slice(None, None, step) for step in (*window.strides, *window.dilations))
    taps = tuple(range(out.rank, 2 * out.rank))

    def run(x: Array, initial: Array, *_: Array) -> Array:
        windows = sliding_window_view(x, tuple(window.spans))[taken]
        return REDUCERS[reducer].reduce(windows, taps, x.dtype, initial=initial.item())

    return run
