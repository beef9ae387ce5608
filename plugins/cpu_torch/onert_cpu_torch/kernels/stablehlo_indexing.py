"""StableHLO's gather and scatter. The "stack" of windows is a gather's result, or the updates."""

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.indexing import combine_rows, row_numbers
from onert_cpu_torch.moving import mover

_Axes = tuple[int, ...]


@mover("STABLEHLO_GATHER")
def gather(node: Node) -> TorchKernel:
    (out,), options = node.outputs, node.options

    def run(x: Tensor, indices: Tensor) -> Tensor:
        room = torch.tensor(x.shape).long() - torch.tensor(node.options.slice_sizes).long()
        starts = _starts(node, options.start_index_map, indices).clamp(min=0).minimum(room)
        places = _places(options.offset_dims, options.collapsed_slice_dims, starts, out.shape)
        return x.flatten()[row_numbers(places, x.shape)].reshape(out.shape)

    return run


@mover("STABLEHLO_SCATTER")
def scatter(node: Node) -> TorchKernel:
    options, reducer = node.options, node.options.reducer
    # Unsigned values arrive as signed ones. Flipping the top bit restores their order.
    reorder = reducer in ("MINIMUM", "MAXIMUM") and node.dtype in ("uint16", "uint32", "uint64")

    def ordered(x: Tensor) -> Tensor:
        return x ^ torch.iinfo(x.dtype).min if reorder else x

    def run(x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
        starts = _starts(node, options.scatter_dims_to_operand_dims, indices)
        axes = options.update_window_dims, options.inserted_window_dims
        places = _places(*axes, starts, updates.shape)
        inside = ((places >= 0) & (places < torch.tensor(x.shape))).all(-1)
        rows, terms = row_numbers(places[inside], x.shape), updates[inside][:, None]
        result = combine_rows(ordered(x.reshape(-1, 1)), rows, ordered(terms), reducer)
        return ordered(result).reshape(x.shape)

    return run


def _starts(node: Node, indexed_axes: _Axes, indices: Tensor) -> Tensor:
    """Each window's first element, with a coordinate for every axis of the operand."""
    along, rank = node.options.index_vector_dim, node.inputs[0].rank
    given = indices[..., None] if along == indices.ndim else indices
    given = given.movedim(along, -1).long()
    starts = given.new_zeros(*given.shape[:-1], rank)
    starts[..., list(indexed_axes)] = given
    return starts


def _places(window_axes: _Axes, dropped: _Axes, starts: Tensor, stack: tuple[int, ...]) -> Tensor:
    """The operand's coordinates for each element of the stack, along a new last axis."""
    rank = starts.shape[-1]
    for axis in window_axes:
        starts = starts.unsqueeze(axis)
    places = starts.expand(*stack, rank).clone()
    for kept, axis in zip(sorted({*range(rank)} - {*dropped}), window_axes, strict=True):
        places[..., kept].movedim(axis, -1).add_(torch.arange(stack[axis]))
    return places
