"""Ops that put a tensor's elements in another order."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, known, positive_axis, require
from onert_core.spec.signature import EVERYTHING, NUMBERS, each
from onert_core.specs import builtin
from onert_core.specs.checks import (
    known_margins,
    known_vector,
    require_per_tensor,
    require_rank,
    require_shape,
)
from onert_core.specs.movement import FIXED_WIDTH, Movement


@builtin("TRANSPOSE")
class Transpose(Movement):
    """Permute the axes: axis i of the result is axis `permutation[i]` of `x`."""

    signatures = each("T i32 -> T", f"{FIXED_WIDTH} qi4")

    def infer(self, x: Value, permutation: Value) -> list[Shape]:
        given = known_vector(permutation, "the permutation", x.rank)
        axes = [positive_axis(axis, x.rank) for axis in given]
        require(len(set(axes)) == x.rank, f"the permutation {list(given)} repeats an axis")
        return [tuple(x.shape[axis] for axis in axes)]

    def case_facts(self, node: Node) -> dict[str, Any]:
        x, permutation = node.inputs
        order = [axis % x.rank for axis in known(permutation).tolist()]
        name = "".join(map(str, order)) if x.rank <= 4 else "of a higher rank"
        return super().case_facts(node) | {"order": name}

    @classmethod
    def example(cls, draw: Draw, x: str, permutation: str) -> Example:
        shape = draw.shape()
        order = draw.permutation(range(len(shape)))
        axes = [axis - len(shape) if draw.rarely() else axis for axis in order]
        return cls(), [draw.tensor(x, shape), draw.parameter(axes)]


@builtin("REVERSE_V2")
class ReverseV2(Movement):
    """Reverse the order of the elements along some axes."""

    signatures = each("T i32 -> T", EVERYTHING)

    def infer(self, x: Value, axes: Value) -> list[Shape]:
        require(axes.rank <= 1, f"the axes must be a vector, but are {axes!r}")
        given = known(axes).ravel().tolist()
        distinct = {positive_axis(axis, x.rank) for axis in given}
        require(len(distinct) == len(given), f"the axes {given} name one axis twice")
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, axes: str) -> Example:
        shape = draw.shape(1)
        first = draw.integer(0, len(shape) - 1)
        last = draw.integer(first, len(shape) - 1) if draw.rarely(3) else first
        chosen = [n - len(shape) if draw.rarely(3) else n for n in range(first, last + 1)]
        return cls(), [draw.tensor(x, shape), draw.parameter(chosen)]


@builtin("REVERSE_SEQUENCE")
class ReverseSequence(Movement):
    """Reverse the first `lengths[b]` steps along `seq_dim`, for each b along `batch_dim`."""

    seq_dim: int
    batch_dim: int = 0

    signatures = each("T i32|i64 -> T", NUMBERS)

    def infer(self, x: Value, lengths: Value) -> list[Shape]:
        axes = {self.seq_dim, self.batch_dim}
        require(
            len(axes) == 2 and axes <= set(range(x.rank)),
            f"seq_dim {self.seq_dim} and batch_dim {self.batch_dim} must be two axes of {x!r}",
        )
        require_shape(lengths, "the lengths", [x.shape[self.batch_dim]])
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, lengths: str) -> Example:
        shape = draw.shape(2)
        batch, steps = draw.permutation(range(len(shape)))[:2]
        return cls(seq_dim=steps, batch_dim=batch), [
            draw.tensor(x, shape),
            draw.tensor(lengths, [shape[batch]], within=(0, shape[steps])),
        ]


class _DepthBlocks(Movement):
    block_size: int

    signatures = each("T -> T", NUMBERS)
    _blocks_in_depth: ClassVar[bool]

    def _check(self, x: Value) -> None:
        require(x.rank == 4, f"x must be [batch, height, width, depth], but is {x!r}")
        require(self.block_size > 0, f"block_size is {self.block_size}, but must be positive")

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        batch, height, width, depth = draw.shape(4, 4, typical=256)
        block = draw.choice((2, 1, 3, 4))
        deep = batch, height, width, depth * block**2
        wide = batch, height * block, width * block, depth
        return cls(block_size=block), [draw.tensor(x, deep if cls._blocks_in_depth else wide)]


@builtin("DEPTH_TO_SPACE")
class DepthToSpace(_DepthBlocks):
    """Spread each pixel's channels over a square block of pixels, row by row."""

    _blocks_in_depth = True

    def infer(self, x: Value) -> list[Shape]:
        self._check(x)
        (batch, height, width, depth), block = x.shape, self.block_size
        require(depth % block**2 == 0, f"the depth {depth} is no multiple of {block} x {block}")
        return [(batch, height * block, width * block, depth // block**2)]


@builtin("SPACE_TO_DEPTH")
class SpaceToDepth(_DepthBlocks):
    """Stack each square block of pixels, row by row, into the channels of one pixel."""

    _blocks_in_depth = False

    def infer(self, x: Value) -> list[Shape]:
        self._check(x)
        (batch, height, width, depth), block = x.shape, self.block_size
        require(
            height % block == width % block == 0,
            f"blocks of {block} x {block} do not divide {height} x {width} pixels",
        )
        return [(batch, height // block, width // block, depth * block**2)]


class _BatchBlocks(Movement):
    signatures = each("T i32 i32 -> T", FIXED_WIDTH)

    def _blocks(self, x: Value, block_shape: Value) -> tuple[int, ...]:
        blocks = known_vector(block_shape, "block_shape")
        require(min(blocks, default=0) > 0, f"block_shape must be positive, but is {list(blocks)}")
        require_rank(x, "x", len(blocks) + 1)
        return blocks

    @classmethod
    def _draw_geometry(cls, draw: Draw) -> tuple[Shape, list[int], list[tuple[int, int]]]:
        """Draw the shape at one position in a block, the block sizes, and the margins."""
        grid = draw.shape(3, 4, empty=False, typical=256)
        blocks = [draw.choice((2, 1, 3, 4)) for _ in grid[1:-1]]
        margins = []
        for extent, block in zip(grid[1:-1], blocks, strict=True):
            total = draw.integer(0, min(extent * block - 1, 5))
            before = draw.integer(0, total)
            margins.append((before, total - before))
        return grid, blocks, margins


@builtin("SPACE_TO_BATCH_ND")
class SpaceToBatchNd(_BatchBlocks):
    """Pad the axes after the batch with zeros, then move the positions in a block to the batch."""

    def infer(self, x: Value, block_shape: Value, paddings: Value) -> list[Shape]:
        blocks = self._blocks(x, block_shape)
        margins = known_margins(paddings, "the paddings", len(blocks))
        padded = [n + sum(margin) for n, margin in zip(x.shape[1:], margins, strict=False)]
        counts, rests = zip(*map(divmod, padded, blocks), strict=True)
        require(not any(rests), f"blocks of {list(blocks)} do not divide the padded {padded}")
        return [(x.shape[0] * math.prod(blocks), *counts, *x.shape[len(blocks) + 1 :])]

    def validate(self, node: Node) -> None:
        require_per_tensor(node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, block_shape: str, paddings: str) -> Example:
        grid, blocks, margins = cls._draw_geometry(draw)
        tensor = draw.tensor(x, (grid[0], *_cropped(grid, blocks, margins), grid[-1]))
        return cls(), [tensor, draw.parameter(blocks), draw.parameter(margins)]


@builtin("BATCH_TO_SPACE_ND")
class BatchToSpaceNd(_BatchBlocks):
    """Interleave batches into blocks along the axes after the batch, then crop those axes."""

    def infer(self, x: Value, block_shape: Value, crops: Value) -> list[Shape]:
        blocks = self._blocks(x, block_shape)
        margins = known_margins(crops, "the crops", len(blocks))
        batch, rest = divmod(x.shape[0], math.prod(blocks))
        require(not rest, f"{x.shape[0]} batches do not fill blocks of {list(blocks)}")
        extents = _cropped(x.shape, blocks, margins)
        require(min(extents) >= 0, f"the crops {margins} are larger than the axes")
        return [(batch, *extents, *x.shape[len(blocks) + 1 :])]

    @classmethod
    def example(cls, draw: Draw, x: str, block_shape: str, crops: str) -> Example:
        grid, blocks, margins = cls._draw_geometry(draw)
        tensor = draw.tensor(x, (grid[0] * math.prod(blocks), *grid[1:]))
        return cls(), [tensor, draw.parameter(blocks), draw.parameter(margins)]


def _cropped(grid: Shape, blocks: Sequence[int], margins: Sequence[Sequence[int]]) -> list[int]:
    """The spatial sizes after the batches are interleaved into blocks and then cropped."""
    return [n * block - sum(m) for n, block, m in zip(grid[1:], blocks, margins, strict=False)]
