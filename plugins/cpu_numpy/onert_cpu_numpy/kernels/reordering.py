"""Ops that put a tensor's elements in another order."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.indexing import checked
from onert_cpu_numpy.spreading import spread


@backend.kernel("TRANSPOSE")
def transpose(node: Node) -> Kernel:
    axes = node.inputs[1].data.tolist()
    return lambda x, permutation: x.transpose(axes).copy()


@backend.kernel("REVERSE_V2")
def reverse(node: Node) -> Kernel:
    axes = tuple(node.inputs[1].data.ravel().tolist())
    return lambda x, _: np.flip(x, axes).copy()


@backend.kernel("REVERSE_SEQUENCE")
def reverse_sequence(node: Node) -> Kernel:
    x, options = node.inputs[0], node.options
    steps = np.indices(x.shape, sparse=True)[options.seq_dim]
    along_batch = [-1 if axis == options.batch_dim else 1 for axis in range(x.rank)]

    def run(x: Array, lengths: Array) -> Array:
        ends = checked(lengths, steps.size + 1, "length").reshape(along_batch)
        sources = np.where(steps < ends, ends - 1 - steps, steps)
        return np.take_along_axis(x, sources, options.seq_dim)

    return run


@backend.kernel("DEPTH_TO_SPACE")
def depth_to_space(node: Node) -> Kernel:
    (out,), block = node.outputs, node.options.block_size
    blocks = (*node.inputs[0].shape[:3], block, block, out.shape[3])
    return lambda x: x.reshape(blocks).swapaxes(2, 3).reshape(out.shape)


@backend.kernel("SPACE_TO_DEPTH")
def space_to_depth(node: Node) -> Kernel:
    (out,), block = node.outputs, node.options.block_size
    batch, rows, columns, _ = out.shape
    blocks = (batch, rows, block, columns, block, node.inputs[0].shape[3])
    return lambda x: x.reshape(blocks).swapaxes(2, 3).reshape(out.shape)


@backend.kernel("SPACE_TO_BATCH_ND")
def space_to_batch(node: Node) -> Kernel:
    (x, block_shape, paddings), (out,) = node.inputs, node.outputs
    blocks = block_shape.data.tolist()
    padded_shape, split = _padded_shapes(x.shape[0], out.shape, blocks)
    starts = [0, *paddings.data[:, 0].tolist(), *[0] * (x.rank - len(blocks) - 1)]
    order = _blocks_first(len(blocks), len(split))

    def run(x: Array, *_: Array) -> Array:
        padded = spread(x, out.zero_point or 0, padded_shape, starts, [1] * x.ndim)
        return padded.reshape(split).transpose(order).reshape(out.shape)

    return run


@backend.kernel("BATCH_TO_SPACE_ND")
def batch_to_space(node: Node) -> Kernel:
    (x, block_shape, crops), (out,) = node.inputs, node.outputs
    blocks = block_shape.data.tolist()
    padded_shape, split = _padded_shapes(out.shape[0], x.shape, blocks)
    stacked = (*blocks, out.shape[0], *x.shape[1:])
    order = np.argsort(_blocks_first(len(blocks), len(split)))
    starts = [0, *crops.data[:, 0].tolist()]
    kept = tuple(slice(start, start + n) for start, n in zip(starts, out.shape, strict=False))
    return lambda x, *_: x.reshape(stacked).transpose(order).reshape(padded_shape)[kept]


def _padded_shapes(
    batch: int, batched: tuple[int, ...], blocks: list[int]
) -> tuple[list[int], list[int]]:
    """The padded spatial shape, and the same with each spatial axis split into (count, block)."""
    padded_shape, split = [batch], [batch]
    for count, block in zip(batched[1:], blocks, strict=False):
        padded_shape.append(count * block)
        split += [count, block]
    rest = batched[len(blocks) + 1 :]
    return [*padded_shape, *rest], [*split, *rest]


def _blocks_first(blocked_axes: int, rank: int) -> list[int]:
    """The permutation that moves the block axes of the split shape in front of the batch axis."""
    places = range(2, 2 * blocked_axes + 1, 2)
    return [*places, *(axis for axis in range(rank) if axis not in places)]
