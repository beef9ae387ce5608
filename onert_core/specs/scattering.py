"""Ops that write values at positions in a larger tensor."""

from onert_core.accuracy import Contract
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, require
from onert_core.spec.signature import each
from onert_core.specs import builtin
from onert_core.specs.checks import known_extents, require_rank, require_shape, require_single
from onert_core.specs.gathering import draw_coordinates, indexed_slice
from onert_core.specs.movement import Movement
from onert_core.specs.reducers import SUMMED, draw_terms, reduction_contract

_COMMON = "f32 i32 i64 i8 u8 qi8 qu8"


@builtin("SCATTER_ND")
class ScatterNd(Movement):
    """Zeros of the given shape, with each update added at its coordinates. Scales are ignored."""

    signatures = each("i32 T i32 -> T", f"{_COMMON} bool")
    accuracy = SUMMED
    dtype_operand = 1

    def infer(self, indices: Value, updates: Value, shape: Value) -> list[Shape]:
        extents = known_extents(shape, "the shape")
        window = indexed_slice(extents, indices)
        require_shape(updates, "the updates", (*indices.shape[:-1], *window))
        return [extents]

    def contract(self, node: Node) -> Contract:
        return reduction_contract("ADD", node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, indices: str, updates: str, shape: str) -> Example:
        extents = draw.shape(1, 5, empty=False, most=256)
        depth, batch = draw.integer(1, len(extents)), draw.shape(1, 2, most=17)
        return cls(), [
            draw_coordinates(draw, indices, batch, extents[:depth]),
            draw_terms(draw, updates, (*batch, *extents[depth:]), "ADD"),
            draw.parameter(extents),
        ]


@builtin("SPARSE_TO_DENSE")
class SparseToDense(Movement):
    """A tensor of `default`, with `values` at `indices`. If an index repeats, the last wins.

    As in LiteRT, `validate_indices` has no effect: the indices may come in any order.
    """

    validate_indices: bool = False

    signatures = each("i32|i64 i32|i64 T T -> T", _COMMON)
    dtype_operand = 2

    def infer(self, indices: Value, shape: Value, values: Value, default: Value) -> list[Shape]:
        require(indices.rank <= 2, f"the indices may have rank 2 at most, but are {indices!r}")
        count, depth = indices.shape if indices.rank == 2 else (indices.size, 1)
        if values.rank:
            require_shape(values, "the values", [count])
        require_single(default, "the default")
        return [known_extents(shape, "the shape", depth)]

    @classmethod
    def example(cls, draw: Draw, indices: str, shape: str, values: str, default: str) -> Example:
        extents, count = draw.shape(1, 4, empty=False), draw.extent(17)
        if len(extents) == 1 and draw.boolean():
            places = draw.tensor(indices, [count], within=(0, extents[0] - 1))
        else:
            places = draw_coordinates(draw, indices, (count,), extents)
        shared = draw.quantization(values)
        return cls(), [
            places,
            draw.parameter(extents, shape),
            draw.tensor(values, () if draw.rarely(4) else (count,), quantization=shared),
            draw.tensor(default, (), quantization=shared),
        ]


@builtin("MATRIX_DIAG")
class MatrixDiag(Movement):
    """Square matrices with the last axis on their diagonals, and raw zeros (code 0) elsewhere."""

    signatures = each("T -> T", f"{_COMMON} i16 qi16")

    def infer(self, diagonal: Value) -> list[Shape]:
        require_rank(diagonal, "the diagonal", 1)
        return [(*diagonal.shape, diagonal.shape[-1])]

    @classmethod
    def example(cls, draw: Draw, diagonal: str) -> Example:
        return cls(), [draw.tensor(diagonal, draw.shape(1, 5, most=65))]


@builtin("MATRIX_SET_DIAG")
class MatrixSetDiag(Movement):
    """The matrices in the last two axes of `x`, with their diagonals replaced."""

    signatures = each("T T -> T", f"{_COMMON} i16 qi16")

    def infer(self, x: Value, diagonal: Value) -> list[Shape]:
        require_rank(x, "x", 2)
        require_shape(diagonal, "the diagonal", (*x.shape[:-2], min(x.shape[-2:])))
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, diagonal: str) -> Example:
        shape, shared = draw.shape(2), draw.quantization(x)
        shapes = shape, (*shape[:-2], min(shape[-2:]))
        return cls(), [draw.tensor(x, extents, quantization=shared) for extents in shapes]
