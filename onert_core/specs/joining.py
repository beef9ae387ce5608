"""Ops that join tensors along an axis, and ops that take them apart."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from onert_core.accuracy import Contract, Exact, Rounded
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, positive_axis, require
from onert_core.spec.signature import EVERYTHING, each
from onert_core.specs import builtin
from onert_core.specs.checks import known_number, known_vector, require_same_scale
from onert_core.specs.movement import Movement

_MAX_PARTS = 1 << 16


def _resized(shape: Shape, axis: int, *extents: int) -> Shape:
    """`shape` with one axis replaced by `extents`."""
    return (*shape[:axis], *extents, *shape[axis:][1:])


def _counted(node: Node, option: str, count: int) -> Node:
    """Fill in a count option that is 0. Files state it, but an eager caller may omit it."""
    stated = getattr(node.options, option)
    return node if stated else replace(node, options=node.options.replace(**{option: count}))


def _require_count(option: str, stated: int, actual: int) -> None:
    require(stated in (0, actual), f"{option} is {stated}, but there are {actual} parts")
    _require_parts(actual)


def _require_parts(count: int) -> None:
    require(0 < count <= _MAX_PARTS, f"it has {count} parts, but must have 1 to {_MAX_PARTS}")


def _draw_count(draw: Draw) -> int:
    """How many parts there are."""
    return draw.choice((1, 2, 3, 4, 5, 6, 2, 3, 4, 11, 17), usual=(2, 2, 2, 3, 4, 6))


@builtin("CONCATENATION")
class Concatenation(Movement):
    """Join tensors along an axis. Only quint8 operands are rescaled to the result's scale."""

    axis: int = 0
    fused_activation_function: Annotated[Literal["NONE"], "ActivationFunctionType"] = "NONE"

    signatures = each("T* -> T", f"{EVERYTHING} qi4")
    may_repeat_operand = True

    def infer(self, *parts: Value) -> list[Shape]:
        require(parts, "it needs at least one input")
        first = parts[0]
        if all(part.rank == 0 for part in parts) and self.axis == 0:
            return [(len(parts),)]
        axis = positive_axis(self.axis, first.rank)
        for part in parts:
            require(
                part.rank == first.rank
                and _resized(part.shape, axis) == _resized(first.shape, axis),
                f"{first!r} and {part!r} must agree on every axis but {axis}",
            )
        return [_resized(first.shape, axis, sum(part.shape[axis] for part in parts))]

    def validate(self, node: Node) -> None:
        values = (*node.inputs, *node.outputs)
        if node.dtype == "qint8":
            require_same_scale(*values)
        if any(self.rescaled(node)):
            require(
                all(value.quantization and value.quantization.axis is None for value in values),
                "to be rescaled, every operand needs one scale and one zero point",
            )

    def rescaled(self, node: Node) -> list[bool]:
        """For each operand, whether its codes must be converted to the result's scale."""
        target = node.outputs[0].quantization
        return [
            part.kind == "quint8" and target is not None and part.quantization.key != target.key
            for part in node.inputs
        ]

    def contract(self, node: Node) -> Contract:
        if not any(self.rescaled(node)):
            return Exact()
        # In float32, code * ratio and zero_point * ratio are rounded before they cancel.
        ratio = max(part.scale for part in node.inputs) / node.outputs[0].scale
        return Rounded(steps=255 * ratio * 2.0**-22)

    def case_facts(self, node: Node) -> dict[str, Any]:
        joined = {"parts": str(len(node.inputs)), "joined": node.outputs[0].shape[self.axis]}
        return super().case_facts(node) | joined

    @classmethod
    def example(cls, draw: Draw, parts: str) -> Example:
        shape = draw.shape(1, typical=512)
        axis, shared = draw.axis(len(shape)), draw.quantization(parts)
        if parts == "quint8" and draw.boolean():
            shared = None
        extents = [0 if draw.rarely(16) else draw.length(17) for _ in range(_draw_count(draw) - 1)]
        if draw.choice((False, False, True), usual=(False, True)):
            extents = [shape[axis]] * len(extents)
        shapes = [shape, *(_resized(shape, axis, extent) for extent in extents)]
        return cls(axis=axis), [draw.tensor(parts, s, quantization=shared) for s in shapes]


@builtin("PACK")
class Pack(Movement):
    """Stack tensors of one shape along a new axis."""

    values_count: int = 0
    axis: int = 0

    signatures = each("T* -> T", EVERYTHING)

    may_repeat_operand = True

    def infer(self, *parts: Value) -> list[Shape]:
        _require_count("values_count", self.values_count, len(parts))
        first = parts[0]
        for part in parts:
            require(part.shape == first.shape, f"{first!r} and {part!r} must have one shape")
        require_same_scale(*parts)
        axis = positive_axis(self.axis, first.rank + 1)
        return [(*first.shape[:axis], len(parts), *first.shape[axis:])]

    def completed(self, node: Node) -> Node:
        return _counted(node, "values_count", len(node.inputs))

    @classmethod
    def example(cls, draw: Draw, parts: str) -> Example:
        shape, count = draw.shape(0, 5, typical=512), _draw_count(draw)
        shared = draw.quantization(parts)
        return cls(values_count=count, axis=draw.axis(len(shape) + 1)), [
            draw.tensor(parts, shape, quantization=shared) for _ in range(count)
        ]


@builtin("UNPACK")
class Unpack(Movement):
    """Every slice of a tensor along an axis, without that axis."""

    num: int = 0
    axis: int = 0

    signatures = each("T -> T*", EVERYTHING)

    def infer(self, x: Value) -> list[Shape]:
        axis = positive_axis(self.axis, x.rank)
        _require_count("num", self.num, x.shape[axis])
        return [_resized(x.shape, axis)] * x.shape[axis]

    def completed(self, node: Node) -> Node:
        return _counted(node, "num", len(node.outputs))

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        shape = draw.shape(1, typical=512)
        axis, count = draw.axis(len(shape)), _draw_count(draw)
        return cls(num=count, axis=axis), [draw.tensor(x, _resized(shape, axis, count))]


@builtin("SPLIT")
class Split(Movement):
    """Cut a tensor along an axis into `num_splits` equal parts."""

    num_splits: int

    signatures = each("i32 T -> T*", EVERYTHING)
    dtype_operand = 1

    def infer(self, axis: Value, x: Value) -> list[Shape]:
        _require_parts(self.num_splits)
        along = positive_axis(known_number(axis, "the axis"), x.rank)
        extent, rest = divmod(x.shape[along], self.num_splits)
        require(
            not rest, f"axis {along} of {x!r} does not split into {self.num_splits} equal parts"
        )
        return [_resized(x.shape, along, extent)] * self.num_splits

    @classmethod
    def example(cls, draw: Draw, axis: str, x: str) -> Example:
        shape = draw.shape(1, typical=512)
        along, count = draw.axis(len(shape)), _draw_count(draw)
        tensor = draw.tensor(x, _resized(shape, along, shape[along] * count))
        return cls(num_splits=count), [draw.parameter(along), tensor]


@builtin("SPLIT_V")
class SplitV(Movement):
    """Cut a tensor along an axis into parts of given sizes, one of which may be -1 for the rest."""

    num_splits: int = 0

    signatures = each("T i32|i64 i32 -> T*", EVERYTHING)

    def infer(self, x: Value, sizes: Value, axis: Value) -> list[Shape]:
        given = known_vector(sizes, "the sizes")
        _require_count("num_splits", self.num_splits, len(given))
        along = positive_axis(known_number(axis, "the axis"), x.rank)
        rest = x.shape[along] - sum(size for size in given if size != -1)
        extents = [rest if size == -1 else size for size in given]
        require(
            given.count(-1) <= 1 and min(extents) >= 0 and sum(extents) == x.shape[along],
            f"the sizes {list(given)} do not add up to {x.shape[along]}, axis {along} of {x!r}",
        )
        return [_resized(x.shape, along, extent) for extent in extents]

    def completed(self, node: Node) -> Node:
        return _counted(node, "num_splits", len(node.outputs))

    @classmethod
    def example(cls, draw: Draw, x: str, sizes: str, axis: str) -> Example:
        shape = draw.shape(1, typical=256)
        along = draw.axis(len(shape))
        extents = [0 if draw.rarely(16) else draw.length(17) for _ in range(draw.integer(1, 4))]
        tensor = draw.tensor(x, _resized(shape, along, sum(extents)))
        if draw.boolean():
            extents[draw.integer(0, len(extents) - 1)] = -1
        operands = [tensor, draw.parameter(extents, sizes), draw.parameter(along)]
        return cls(num_splits=len(extents)), operands
