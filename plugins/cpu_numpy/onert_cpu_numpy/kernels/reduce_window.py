"""Ops that reduce a sliding window of any rank."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import REDUCERS
from onert_cpu_numpy.spreading import spread


@backend.kernel("REDUCE_WINDOW")
def reduce_window(node: Node) -> Kernel:
    window = (value.data.tolist() for value in node.inputs[2:])
    return _sliding(node, node.options.reduce_function, *window)


@backend.kernel("STABLEHLO_REDUCE_WINDOW")
def stablehlo_reduce_window(node: Node) -> Kernel:
    options, x = node.options, node.inputs[0]
    ones, edges = (1,) * x.rank, options.padding or (0, 0) * x.rank
    starts, steps = edges[::2], options.base_dilations or ones
    axes = zip(x.shape, steps, starts, edges[1::2], strict=True)
    padded = [low + max((n - 1) * step + 1, 0) + high for n, step, low, high in axes]
    strides, dilations = options.window_strides or ones, options.window_dilations or ones
    reduce = _sliding(node, options.reducer, options.window_dimensions, strides, dilations)
    return lambda x, initial: reduce(spread(x, initial.reshape(()), padded, starts, steps), initial)


def _sliding(node: Node, reducer: str, *window: Sequence[int]) -> Kernel:
    (out,), (sizes, strides, dilations) = node.outputs, window
    if not out.size:
        return lambda *_: np.empty(out.shape, out.dtype)
    taken = tuple(slice(None, None, step) for step in (*strides, *dilations))
    spans = tuple((n - 1) * gap + 1 for n, gap in zip(sizes, dilations, strict=True))
    taps = tuple(range(out.rank, 2 * out.rank))

    def run(x: Array, initial: Array, *_: Array) -> Array:
        windows = sliding_window_view(x, spans)[taken]
        return REDUCERS[reducer].reduce(windows, taps, x.dtype, initial=initial.item())

    return run
