"""Pools. A window is reduced along its height, then along its width."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.activation import code_bounds, finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.windows import overlaps


@backend.kernel("AVERAGE_POOL_2D")
def average_pool_2d(node: Node) -> Kernel:
    total, cells, finish = _reducer(node, np.add, 0), _cell_counts(node), _finisher(node)
    if node.outputs[0].dtype.kind == "f":
        return lambda x: finish(total(x) / cells.astype(x.dtype))
    scales = node.outputs[0].quantization

    def run(codes: Array) -> Array:
        sums = total(codes.astype(np.int64))
        if scales and scales.ties_to_even:
            return finish(np.rint(sums / cells - scales.zero_point) + scales.zero_point)
        return finish(np.sign(sums) * ((np.abs(sums) + cells // 2) // cells))

    return run


@backend.kernel("MAX_POOL_2D")
def max_pool_2d(node: Node) -> Kernel:
    dtype = node.outputs[0].dtype
    maximum = _reducer(node, np.maximum, -np.inf if dtype.kind == "f" else np.iinfo(dtype).min)
    finish = _finisher(node)
    return lambda x: finish(maximum(x))


@backend.kernel("L2_POOL_2D")
def l2_pool_2d(node: Node) -> Kernel:
    total, cells, finish = _reducer(node, np.add, 0), _cell_counts(node), finisher(node)
    return lambda x: finish(np.sqrt(total(x * x) / cells.astype(x.dtype)))


def _reducer(node: Node, combine: np.ufunc, identity: Any) -> Callable[[Array], Array]:
    options, (x,), (out,) = node.options, node.inputs, node.outputs
    (_, height, width, _), (_, rows, columns, _) = x.shape, out.shape
    down = (options.filter_height, 1), (options.stride_h, 1), (1, 1)
    across = (1, options.filter_width), (1, options.stride_w), (1, 1)
    passes = [
        ((rows, width), overlaps((height, width), (rows, width), *down)),
        ((rows, columns), overlaps((rows, width), (rows, columns), *across)),
    ]

    def reduce(image: Array) -> Array:
        for extents, taps in passes:
            reduced = np.full((len(image), *extents, image.shape[3]), identity, image.dtype)
            for _, places, cells in taps:
                combine(reduced[places], image[cells], out=reduced[places])
            image = reduced
        return image

    return reduce


def _cell_counts(node: Node) -> Array:
    """How many of each window's pixels lie inside the image."""
    return _reducer(node, np.add, 0)(np.ones((1, *node.inputs[0].shape[1:3], 1), np.int64))


def _finisher(node: Node) -> Callable[[Array], Array]:
    """Like `finisher`, but for codes that already include their zero point."""
    (out,) = node.outputs
    if not out.quantization:
        return finisher(node)
    bounds = code_bounds(node.options.fused_activation_function, out)
    return lambda codes: codes.clip(*bounds).astype(out.dtype, copy=False)
