"""StableHLO's gather and scatter, which move windows between an operand and a stack of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.indexing import combine_rows, row_numbers
from onert_cpu_torch.moving import mover

if TYPE_CHECKING:
    from onert_core.specs.stablehlo_indexing import Layout


@mover("STABLEHLO_GATHER")
def gather(node: Node) -> TorchKernel:
    (out,), layout = node.outputs, node.options.layout()

    def run(x: Tensor, indices: Tensor) -> Tensor:
        room = torch.tensor(x.shape).long() - torch.tensor(node.options.slice_sizes).long()
        starts = _starts(layout, indices, x.ndim).clamp(min=0).minimum(room)
        places = _places(layout, starts, out.shape)
        return x.flatten()[row_numbers(places, x.shape)].reshape(out.shape)

    return run


@mover("STABLEHLO_SCATTER")
def scatter(node: Node) -> TorchKernel:
    layout, reducer = node.options.layout(), node.options.reducer
    # Unsigned values that arrive as signed ones regain their order when their top bit is flipped.
    reorder = reducer in ("MINIMUM", "MAXIMUM") and node.dtype in ("uint16", "uint32", "uint64")

    def ordered(x: Tensor) -> Tensor:
        return x ^ torch.iinfo(x.dtype).min if reorder else x

    def run(x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        places = _places(layout, _starts(layout, indices, x.ndim), updates.shape)
        inside = ((places >= 0) & (places < torch.tensor(x.shape))).all(-1)
        rows, terms = row_numbers(places[inside], x.shape), updates[inside][:, None]
        result = combine_rows(ordered(x.reshape(-1, 1)), rows, ordered(terms), reducer)
        return ordered(result).reshape(x.shape)

    return run


def _starts(layout: Layout, indices: Tensor, rank: int) -> Tensor:
    """Each window's first element, with a coordinate for every axis of the operand."""
    given = indices[..., None] if layout.coordinate_axis == indices.ndim else indices
    given = given.movedim(layout.coordinate_axis, -1).long()
    starts = given.new_zeros(*given.shape[:-1], rank)
    starts[..., list(layout.indexed_axes)] = given
    return starts


def _places(layout: Layout, starts: Tensor, stack: tuple[int, ...]) -> Tensor:
    """The operand's coordinates for each element of the stack, along a new last axis."""
    rank = starts.shape[-1]
    for axis in layout.window_axes:
        starts = starts.unsqueeze(axis)
    places = starts.expand(*stack, rank).clone()
    for kept, axis in zip(layout.kept_axes(rank), layout.window_axes, strict=True):
        places[..., kept].movedim(axis, -1).add_(torch.arange(stack[axis]))
    return places
