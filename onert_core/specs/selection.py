"""Ops that pick each result from among their operands."""

from collections.abc import Sequence
from typing import Any, ClassVar

from onert_core.accuracy import Exact
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, broadcast, known, positive_axis, require
from onert_core.spec.signature import EVERYTHING, FLOATS, INTEGERS, NUMBERS, each
from onert_core.specs import builtin
from onert_core.specs.checks import require_single
from onert_core.specs.pointwise import SameShape, any_input_is_nan


class _BinaryExtremum(Op):
    may_repeat_operand = True
    signatures = each("T T -> T", f"{NUMBERS} bf16")
    accuracy = Exact(unspecified=any_input_is_nan)
    on_codes = True

    def infer(self, a: Value, b: Value) -> list[Shape]:
        return [broadcast(a, b)]

    @classmethod
    def example(cls, draw: Draw, a: str, b: str) -> Example:
        shapes, shared = draw.broadcast_shapes(2), draw.quantization(a)
        return cls(), [draw.tensor(a, shape, quantization=shared) for shape in shapes]


@builtin("MAXIMUM")
class Maximum(_BinaryExtremum):
    """`a > b ? a : b`, broadcast. Quantized codes are compared as they are."""


@builtin("MINIMUM")
class Minimum(_BinaryExtremum):
    """`a < b ? a : b`, broadcast. Quantized codes are compared as they are."""


class _StablehloExtremum(SameShape):
    signatures = each("T T -> T", f"{FLOATS} {INTEGERS} bool")
    accuracy = Exact(unspecified=any_input_is_nan)


@builtin("STABLEHLO_MAXIMUM")
class StablehloMaximum(_StablehloExtremum):
    """The greater of a and b, for operands of one shape."""


@builtin("STABLEHLO_MINIMUM")
class StablehloMinimum(_StablehloExtremum):
    """The lesser of a and b, for operands of one shape."""


class _SelectBase(Op):
    signatures = each("bool T T -> T", EVERYTHING)
    dtype_operand: ClassVar[int] = 1
    on_codes = True

    def result_shapes(self, node: Node, inputs: Sequence[Any]) -> Sequence[Shape]:
        """Like LiteRT, keep the declared shape if every operand and the result hold one value."""
        declared = [value.shape for value in node.outputs]
        if all(set(value.shape) <= {1} for value in (*inputs, *node.outputs)):
            return declared[:1]
        return self.infer(*inputs)

    @classmethod
    def _operands(cls, draw: Draw, kind: str, shapes: list[Shape]) -> Example:
        shared = draw.quantization(kind)
        values = [draw.tensor(kind, shape, quantization=shared) for shape in shapes[1:]]
        return cls(), [draw.tensor("bool", shapes[0]), *values]


@builtin("SELECT")
class Select(_SelectBase):
    """`x` where the condition is true, else `y`. A rank-one condition picks along axis 0."""

    def infer(self, condition: Value, x: Value, y: Value) -> list[Shape]:
        if condition.size == x.size == y.size == 1:
            return [broadcast(x, y)]
        require(x.shape == y.shape, f"x is {x!r} but y is {y!r}; only SELECT_V2 broadcasts")
        require(
            condition.shape in ((), x.shape[:1], x.shape),
            f"the condition is {condition!r}, but must be a scalar, "
            f"{list(x.shape[:1])} or {list(x.shape)}; only SELECT_V2 broadcasts",
        )
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, condition: str, x: str, y: str) -> Example:
        shape = draw.shape()
        return cls._operands(draw, x, [draw.choice((shape, shape[:1], ())), shape, shape])


@builtin("SELECT_V2")
class SelectV2(_SelectBase):
    """`x` where the condition is true, else `y`. All three broadcast."""

    def infer(self, condition: Value, x: Value, y: Value) -> list[Shape]:
        return [broadcast(condition, x, y)]

    @classmethod
    def example(cls, draw: Draw, condition: str, x: str, y: str) -> Example:
        return cls._operands(draw, x, draw.broadcast_shapes(3))


@builtin("ONE_HOT")
class OneHot(Op):
    """Add an axis of length `depth` that holds `on` at each index and `off` elsewhere."""

    axis: int = -1

    signatures = each("i32|i64 i32 T T -> T", f"{NUMBERS} bool")
    dtype_operand = None
    on_codes = True

    def infer(self, indices: Value, depth: Value, on: Value, off: Value) -> list[Shape]:
        for name, value in (("depth", depth), ("on", on), ("off", off)):
            require_single(value, name)
        length = known(depth).item()
        require(length >= 0, f"the depth is {length}, but may not be negative")
        axis = positive_axis(self.axis, indices.rank + 1)
        return [(*indices.shape[:axis], length, *indices.shape[axis:])]

    @classmethod
    def example(cls, draw: Draw, indices: str, depth: str, on: str, off: str) -> Example:
        shape = draw.shape(0, 5, typical=128)
        length = 0 if draw.rarely(16) else draw.length(33)
        bounds = (-1, length) if draw.boolean() else None
        shared = draw.quantization(on)
        return cls(axis=draw.integer(-1, len(shape))), [
            draw.tensor(indices, shape, within=bounds),
            draw.parameter(length),
            draw.tensor(on, (), quantization=shared),
            draw.tensor(off, (), quantization=shared),
        ]
