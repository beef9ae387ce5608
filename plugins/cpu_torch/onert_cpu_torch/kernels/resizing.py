"""Resizes. None of torch's interpolation modes places its samples as TFLite does."""

from itertools import product

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype
from onert_cpu_torch.fixed_point import round_half_away, rounding_shift_right
from onert_cpu_torch.moving import mover


@mover("RESIZE_NEAREST_NEIGHBOR")
def resize_nearest_neighbor(node: Node) -> TorchKernel:
    def cells(axis: int) -> Tensor:
        places = _float_places(node, axis)
        nearest = round_half_away(places) if node.options.align_corners else places
        return nearest.long().clamp(max=node.inputs[0].shape[axis] - 1)

    rows, columns = cells(1), cells(2)
    return lambda x, size: x.index_select(1, rows).index_select(2, columns)


@kernel("RESIZE_BILINEAR")
def resize_bilinear(node: Node) -> TorchKernel:
    dtype = torch_dtype(node.outputs[0])
    is_fixed_point = dtype in (torch.int8, torch.int16)
    rows, columns = (_taps(node, axis, is_fixed_point) for axis in (1, 2))

    def run(x: Tensor, size: Tensor) -> Tensor:
        blend = torch.tensor(0)
        for (column, across), (row, down) in product(columns, rows):
            lines = x.index_select(1, row) * down[:, None, None]
            blend = blend + lines.index_select(2, column) * across[:, None]
        if is_fixed_point:
            return rounding_shift_right(blend, 20).to(dtype)
        return blend if dtype.is_floating_point else (blend + 0.5).to(dtype)

    return run


def _taps(node: Node, axis: int, is_fixed_point: bool) -> list[tuple[Tensor, Tensor]]:
    """The input pixels before and after each sample position, each with its weight."""
    whole = 1024 if is_fixed_point else 1
    places = _fixed_places(node, axis) if is_fixed_point else _float_places(node, axis)
    if node.options.half_pixel_centers:
        places = places - (512 if is_fixed_point else 0.5)
    cells = (places.double() / whole).clamp(0, node.inputs[0].shape[axis] - 1)
    before, after = cells.floor().long(), cells.ceil().long()
    past = places - before * whole
    return [(before, whole - past), (after, past)]


def _lengths(node: Node, axis: int) -> tuple[int, int]:
    """The input length and the output length whose ratio is the sampling step."""
    source, target = node.inputs[0].shape[axis], node.outputs[0].shape[axis]
    if node.options.align_corners and target > 1:
        return source - 1, target - 1
    return source, target


def _float_places(node: Node, axis: int) -> Tensor:
    source, target = torch.tensor(_lengths(node, axis), dtype=torch.float32)
    first = 0.5 if node.options.half_pixel_centers else 0.0
    return (torch.arange(node.outputs[0].shape[axis]) + first) * (source / target)


def _fixed_places(node: Node, axis: int) -> Tensor:
    source, target = _lengths(node, axis)
    stride = (1024 * source + target // 2) // target
    first = stride // 2 if node.options.half_pixel_centers else 0
    return torch.arange(node.outputs[0].shape[axis]) * stride + first
