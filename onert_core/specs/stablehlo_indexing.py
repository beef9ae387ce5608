"""StableHLO's gather and scatter. The "stack" of windows is a gather's result, or the updates."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from onert_core.accuracy import Contract
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, require
from onert_core.spec.signature import FLOATS, INTEGERS, each
from onert_core.specs import builtin
from onert_core.specs.checks import require_shape
from onert_core.specs.movement import FIXED_WIDTH, Movement
from onert_core.specs.reducers import (
    SUMMED,
    check_reducer,
    draw_reducer,
    draw_terms,
    reduction_contract,
    with_body_and_reducer,
)


class _IndexAxes(NamedTuple):
    """How the axes of the operand, the indices and the stack of windows correspond."""

    window_axes: tuple[int, ...]
    """The stack's axes that index within a window. Its other axes choose the window."""
    dropped_axes: tuple[int, ...]
    """The operand's axes on which a window has size 1, and which the stack omits."""
    indexed_axes: tuple[int, ...]
    """The operand's axis for each coordinate of a window's start."""
    coordinate_axis: int
    """The axis of `indices` that holds the coordinates. `indices.rank` implies a last axis of 1."""

    def kept_axes(self, rank: int) -> list[int]:
        """The operand's axis for each of `window_axes`."""
        return [axis for axis in range(rank) if axis not in self.dropped_axes]

    def stack_shape(self, x: Value, indices: Value, window: Sequence[int]) -> Shape:
        """Check the axes, and return the stack's shape. `window` has a size for each kept axis."""
        require(
            0 <= self.coordinate_axis <= indices.rank,
            f"index_vector_dim is {self.coordinate_axis}, but the indices are {indices!r}",
        )
        shape = [*indices.shape, 1] if self.coordinate_axis == indices.rank else [*indices.shape]
        depth = shape.pop(self.coordinate_axis)
        require(
            depth == len(self.indexed_axes),
            f"the indices have {depth} coordinates for the axes {list(self.indexed_axes)}",
        )
        _require_axes("indexed axes", sorted(self.indexed_axes), x.rank)
        _require_axes("collapsed or inserted axes", self.dropped_axes, x.rank)
        _require_axes("window axes", self.window_axes, len(shape) + len(self.window_axes))
        limits = [x.shape[axis] for axis in self.kept_axes(x.rank)]
        require(
            len(self.window_axes) == len(limits) == len(window),
            f"there are {len(self.window_axes)} window axes, but {x!r} has {len(limits)} left",
        )
        for axis, extent, limit in zip(self.window_axes, window, limits, strict=True):
            require(0 <= extent <= limit, f"a window of {list(window)} does not fit into {x!r}")
            shape.insert(axis, extent)
        return tuple(shape)


def _require_axes(name: str, axes: Sequence[int], rank: int) -> None:
    require(
        list(axes) == sorted(set(axes) & set(range(rank))),
        f"the {name} {list(axes)} must be distinct, sorted and from 0 to {rank - 1}",
    )


def _draw_layout(draw: Draw, shape: Shape, kind: str) -> tuple[_IndexAxes, list[int], Value]:
    """Draw the axes, a window size for each axis of the operand, and indices, some out of range."""
    rank, batch = len(shape), draw.shape(1, 2, empty=False, most=9)
    dropped = tuple(axis for axis in range(rank) if draw.rarely(3))
    sizes = [1 if axis in dropped else draw.integer(1, n) for axis, n in enumerate(shape)]
    kept = rank - len(dropped)
    window_axes = tuple(sorted(draw.permutation(range(len(batch) + kept))[:kept]))
    indexed = tuple(draw.permutation(range(rank))[: draw.integer(1, rank)])
    place = draw.integer(0, len(batch))
    starts = draw.rng().integers(-1, [shape[axis] for axis in indexed], (*batch, len(indexed)))
    if len(indexed) == 1 and draw.rarely():  # one coordinate needs no axis of its own
        place, starts = len(batch), starts[..., 0]
    else:
        starts = np.moveaxis(starts, -1, place)
    return _IndexAxes(window_axes, dropped, indexed, place), sizes, draw.given(kind, starts)


@builtin("STABLEHLO_GATHER")
class StablehloGather(Movement):
    """Windows of `slice_sizes` from `x`, at starts that are clamped so that each window fits."""

    offset_dims: tuple[int, ...] = ()
    collapsed_slice_dims: tuple[int, ...] = ()
    start_index_map: tuple[int, ...]
    index_vector_dim: int
    slice_sizes: tuple[int, ...]
    indices_are_sorted: bool = False

    signatures = each("T i32|i64 -> T", FIXED_WIDTH)

    def infer(self, x: Value, indices: Value) -> list[Shape]:
        layout, sizes = self._layout(), self.slice_sizes
        require(len(sizes) == x.rank, f"slice_sizes has {len(sizes)} entries, but x is {x!r}")
        shape = layout.stack_shape(x, indices, [sizes[axis] for axis in layout.kept_axes(x.rank)])
        require(
            all(sizes[axis] == 1 <= x.shape[axis] for axis in layout.dropped_axes),
            f"on each collapsed axis the slice {list(sizes)} must take one element of {x!r}",
        )
        return [shape]

    def _layout(self) -> _IndexAxes:
        return _IndexAxes(
            self.offset_dims, self.collapsed_slice_dims, self.start_index_map, self.index_vector_dim
        )

    @classmethod
    def example(cls, draw: Draw, x: str, indices: str) -> Example:
        shape = draw.shape(1, 4, empty=False, most=256)
        layout, sizes, starts = _draw_layout(draw, shape, indices)
        options = cls(
            offset_dims=layout.window_axes,
            collapsed_slice_dims=layout.dropped_axes,
            start_index_map=layout.indexed_axes,
            index_vector_dim=layout.coordinate_axis,
            slice_sizes=tuple(sizes),
        )
        return options, [draw.tensor(x, shape), starts]


@builtin("STABLEHLO_SCATTER")
class StablehloScatter(Op):
    """Combine windows of updates into `x`, in row-major order. What falls outside is dropped.

    In a file, `reducer` is a subgraph of one op, or an empty one for REPLACE.
    """

    indices_are_sorted: bool = False
    update_window_dims: tuple[int, ...] = ()
    inserted_window_dims: tuple[int, ...] = ()
    scatter_dims_to_operand_dims: tuple[int, ...]
    index_vector_dim: int
    unique_indices: bool = False
    update_computation_subgraph_index: int = 0
    reducer: Annotated[
        Literal["REPLACE", "ADD", "MUL", "MINIMUM", "MAXIMUM", "ALL", "ANY"], "ReduceWindowFunction"
    ] = "REPLACE"

    signatures = each("T i32|i64 T -> T", f"{FLOATS} {INTEGERS} bool")
    accuracy = SUMMED
    on_codes = True
    body_options = ("update_computation_subgraph_index",)

    def infer(self, x: Value, indices: Value, updates: Value) -> list[Shape]:
        check_reducer(self.reducer, x)
        layout = self._layout()
        _require_axes("window axes", layout.window_axes, updates.rank)
        window = [updates.shape[axis] for axis in layout.window_axes]
        require_shape(updates, "the updates", layout.stack_shape(x, indices, window))
        return [x.shape]

    def _layout(self) -> _IndexAxes:
        return _IndexAxes(
            self.update_window_dims,
            self.inserted_window_dims,
            self.scatter_dims_to_operand_dims,
            self.index_vector_dim,
        )

    def completed(self, node: Node) -> Node:
        return with_body_and_reducer(node)

    def contract(self, node: Node) -> Contract:
        return reduction_contract(self.reducer, node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, indices: str, updates: str) -> Example:
        reducer: Any = draw_reducer(draw, x) if draw.integer(0, 3) else "REPLACE"
        by_row = draw.boolean()  # Whole rows of a matrix are what an ONNX model updates.
        ranks = (2, 2) if by_row else (1, 4)
        tensor = draw_terms(draw, x, draw.shape(*ranks, empty=False, most=256), reducer)
        if by_row:
            layout, sizes = _IndexAxes((1,), (0,), (0,), 1), [1, tensor.shape[1]]
            rows = draw.rng().integers(-1, tensor.shape[0] + 1, (draw.integer(1, 9), 1))
            starts = draw.given(indices, rows)
        else:
            layout, sizes, starts = _draw_layout(draw, tensor.shape, indices)
        window = [sizes[axis] for axis in layout.kept_axes(tensor.rank)]
        stack = draw_terms(draw, updates, layout.stack_shape(tensor, starts, window), reducer)
        options = cls(
            update_window_dims=layout.window_axes,
            inserted_window_dims=layout.dropped_axes,
            scatter_dims_to_operand_dims=layout.indexed_axes,
            index_vector_dim=layout.coordinate_axis,
            reducer=reducer,
        )
        return options, [tensor, starts, stack]
