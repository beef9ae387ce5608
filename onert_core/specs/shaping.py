"""Ops that read or change a tensor's shape or type and leave its bytes as they are."""

import math
from dataclasses import replace

from onert_core.draw import Draw
from onert_core.dtypes import Shape, plain_kind, storage
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, TensorType, positive_axis, require
from onert_core.spec.signature import EVERYTHING, FLOATS, INTEGERS, each, parse
from onert_core.specs import builtin
from onert_core.specs.checks import known_number, known_vector
from onert_core.specs.movement import Movement

_PLAIN_KINDS = parse(f"{FLOATS} {INTEGERS} bf16 c64".replace(" ", "|")).inputs[0].kinds


@builtin("RESHAPE")
class Reshape(Movement):
    """The same elements in another shape, one extent of which may be -1 for "the rest".

    The shape is the second operand if that is a vector, and otherwise `new_shape`.
    """

    new_shape: tuple[int, ...] = ()

    signatures = each("T i32|i64? -> T", EVERYTHING)

    def infer(self, x: Value, shape: Value | None) -> list[Shape]:
        if shape and shape.rank == 1:
            wanted = known_vector(shape, "the shape")
        else:  # Old converters wrote a scalar's shape as [0].
            wanted = () if self.new_shape == (0,) else self.new_shape
        require(
            wanted.count(-1) <= 1 and min(wanted, default=0) >= -1,
            f"the shape {list(wanted)} may have one -1 and no other negative extent",
        )
        # Leave zeros out of both products, so that a -1 can be inferred for an empty tensor.
        if 0 in wanted:
            rest = math.prod(n for n in x.shape if n) // math.prod(n for n in wanted if n > 0)
        else:
            rest = x.size // math.prod(n for n in wanted if n > 0)
        result = tuple(rest if n == -1 else n for n in wanted)
        require(
            math.prod(result) == x.size,
            f"{x!r} has {x.size} values, which do not fill the shape {list(wanted)}",
        )
        return [result]

    @classmethod
    def example(cls, draw: Draw, x: str, shape: str | None) -> Example:
        tensor = draw.tensor(x, draw.shape())
        wanted = draw.permutation(tensor.shape)
        if len(wanted) > 1 and draw.boolean():
            wanted[:2] = [wanted[0] * wanted[1]]
        if wanted == [0] or draw.rarely(3):
            wanted.insert(draw.integer(0, len(wanted)), 1)
        if wanted and tensor.size and draw.boolean():
            wanted[draw.integer(0, len(wanted) - 1)] = -1
        options = cls() if shape == "int32" and draw.boolean() else cls(new_shape=tuple(wanted))
        return options, [tensor, draw.parameter(wanted, shape) if shape else None]


@builtin("SQUEEZE")
class Squeeze(Movement):
    """Drop the axes `squeeze_dims`, each of extent 1; by default, all axes of extent 1."""

    squeeze_dims: tuple[int, ...] = ()

    signatures = each("T -> T", EVERYTHING)

    def infer(self, x: Value) -> list[Shape]:
        units = {axis for axis, extent in enumerate(x.shape) if extent == 1}
        dropped = {positive_axis(axis, x.rank) for axis in self.squeeze_dims} or units
        require(
            dropped <= units, f"the axes {sorted(dropped - units)} of {x!r} are not of extent 1"
        )
        return [tuple(extent for axis, extent in enumerate(x.shape) if axis not in dropped)]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        shape = [1 if draw.boolean() else extent for extent in draw.shape()]
        units = [axis for axis, extent in enumerate(shape) if extent == 1 and draw.boolean()]
        axes = tuple(axis - len(shape) if draw.boolean() else axis for axis in units)
        return cls(squeeze_dims=axes), [draw.tensor(x, shape)]


@builtin("EXPAND_DIMS")
class ExpandDims(Movement):
    """Insert an axis of extent 1."""

    signatures = each("T i32|i64 -> T", EVERYTHING)

    def infer(self, x: Value, axis: Value) -> list[Shape]:
        place = positive_axis(known_number(axis, "the axis"), x.rank + 1)
        return [(*x.shape[:place], 1, *x.shape[place:])]

    @classmethod
    def example(cls, draw: Draw, x: str, axis: str) -> Example:
        shape = draw.shape(0, 5)
        return cls(), [draw.tensor(x, shape), draw.parameter(draw.axis(len(shape) + 1), axis)]


class _ShapeQuery(Op):
    on_codes = True
    reads_data = False

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), [draw.tensor(x, draw.shape())]


@builtin("SHAPE")
class ShapeOf(_ShapeQuery):
    """The extents of a tensor, as a vector."""

    out_type: TensorType = "INT32"

    signatures = each("T -> i32|i64", EVERYTHING)
    result_type_option = "out_type"

    def infer(self, x: Value) -> list[Shape]:
        return [(x.rank,)]


@builtin("RANK")
class Rank(_ShapeQuery):
    """The number of axes of a tensor."""

    signatures = each("T -> i32", EVERYTHING)

    def infer(self, x: Value) -> list[Shape]:
        return [()]


@builtin("BROADCAST_ARGS")
class BroadcastArgs(Op):
    """The shape to which two shapes broadcast."""

    signatures = each("T T -> T", "i32 i64")

    def infer(self, a: Value, b: Value) -> list[Shape]:
        require(a.rank == b.rank == 1, f"both shapes must be vectors, but are {a!r} and {b!r}")
        return [(max(a.size, b.size),)]

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        shapes, constant = draw.broadcast_shapes(2), draw.rarely(4)
        return cls(), [draw.given(a, shape, constant=constant) for shape in shapes]


@builtin("BITCAST")
class Bitcast(Op):
    """The same bytes, read as `type`. A narrower type adds a last axis, and a wider one drops it.

    In a file, `type` is the type of the result tensor.
    """

    type: TensorType = ""

    signatures = each(f"T -> {'|'.join(_PLAIN_KINDS)}", " ".join(_PLAIN_KINDS))
    on_codes = True

    def infer(self, x: Value) -> list[Shape]:
        require(
            self.type.lower() in _PLAIN_KINDS,
            f'the option "type" is "{self.type}", but must be one of {", ".join(_PLAIN_KINDS)}',
        )
        have, want = x.dtype.itemsize, storage(self.type.lower())[0].itemsize
        if have >= want:
            return [x.shape if have == want else (*x.shape, have // want)]
        require(
            x.shape[-1:] == (want // have,),
            f"one {self.type.lower()} needs a last axis of {want // have}, but x is {x!r}",
        )
        return [x.shape[:-1]]

    def completed(self, node: Node) -> Node:
        (out,) = node.outputs
        if self.type:
            return replace(node, outputs=(Value.of(self.type.lower(), out.shape),))
        return replace(node, options=self.replace(type=plain_kind(out.kind)))

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        target, shape = draw.choice(_PLAIN_KINDS), draw.shape(0, 4, most=256)
        parts = storage(target)[0].itemsize // storage(x)[0].itemsize
        return cls(type=target), [draw.tensor(x, (*shape, parts) if parts > 1 else shape)]


@builtin("DENSIFY")
class Densify(Op):
    """The dense form of a sparse constant. The reader has expanded it, so this is a copy."""

    signatures = each("T -> T", "f32 f16 i8 qi8")
    on_codes = True

    def infer(self, x: Value) -> list[Shape]:
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), [draw.tensor(x, draw.shape(1, 4), constant=True)]
