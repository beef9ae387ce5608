"""Ops that reduce a tensor over some of its axes."""

import math
from typing import Any

import numpy as np

from onert_core.accuracy import (
    Accumulated,
    Averaged,
    Contract,
    Exact,
    Probe,
    Rounded,
    second_rounding,
)
from onert_core.draw import Draw
from onert_core.dtypes import QUANTIZED_KINDS, Shape, is_float
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, known, positive_axis
from onert_core.spec.signature import QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.pointwise import (
    Approximated,
    PerTensor,
    require_result_scale,
    scale_ratio,
)


def _count(node: Node) -> int:
    """The number of values that go into each result."""
    return math.prod(node.inputs[0].shape[axis] for axis in node.options.axes(*node.inputs))


def _sum_steps(probe: Probe) -> Any:
    # In float32, the sum of the codes and count * zero_point are rounded before they cancel.
    ratio, zero_point = scale_ratio(probe), probe.node.inputs[0].zero_point
    return second_rounding(ratio) + _count(probe.node) * abs(zero_point) * ratio * 2.0**-22


def _mean_steps(probe: Probe) -> Any:
    node, ratio = probe.node, scale_ratio(probe)
    x, offset = node.inputs[0], node.inputs[0].zero_point * ratio
    steps = second_rounding(ratio / 2 ** (_count(node).bit_length() - 1)) + abs(offset) * 2.0**-22
    if x.rank == 4 and node.options.keep_dims and node.options.axes(*node.inputs) == (1, 2):
        steps += abs(math.remainder(offset, 1))  # LiteRT's pooling rounds the offset separately
    return steps


def _has_no_extremum(probe: Probe) -> Any:
    """Where the result is NaN, or is the start value: an infinity, or the last finite float."""
    if not is_float(probe.inputs[0].dtype):
        return None
    (real,), start = probe.real(), -np.inf if probe.node.op == "REDUCE_MAX" else np.inf
    return np.isnan(real) | (real == start) | (_count(probe.node) == 0)


def _may_leave_float_range(probe: Probe) -> Any:
    """Whether a partial product, in some order, overflows or underflows."""
    x, axes = probe.real_inputs
    sizes = np.abs(np.where(x == 0, 1, x))
    (largest,), (least,) = (
        probe.real([bound(sizes, 1), axes]) for bound in (np.maximum, np.minimum)
    )
    dtype = probe.node.outputs[0].dtype
    shortest = min(probe.working(dtype), probe.accumulator(dtype), key=lambda held: held.max)
    return ~((largest < shortest.max / 2) & (least > shortest.tiny))


def _draw_values(draw: Draw, kind: str, shape: Shape) -> Value:
    if kind != "bool":
        return draw.tensor(kind, shape)
    # Often make one value rare. Otherwise all long reductions would give the same result.
    return draw.given(kind, draw.rng().random(shape) < draw.choice((0.5, 0.03, 0.97)))


class _Reduction(PerTensor):
    keep_dims: bool = False

    default_cases = 300

    def axes(self, x: Value, axis: Value) -> tuple[int, ...]:
        """The axes to reduce, sorted and without repeats. For a scalar, `axis` is ignored."""
        asked = known(axis).ravel().tolist()
        return tuple(sorted({positive_axis(n, x.rank) for n in asked if x.rank}))

    def infer(self, x: Value, axis: Value) -> list[Shape]:
        axes = self.axes(x, axis)
        kept = [(1 if n in axes else extent) for n, extent in enumerate(x.shape)]
        return [tuple(extent for n, extent in enumerate(kept) if self.keep_dims or n not in axes)]

    def case_facts(self, node: Node) -> dict[str, Any]:
        axes, last = self.axes(*node.inputs), node.inputs[0].rank - 1
        forms = {(): "none", (1, 2): "1 and 2", (last,): "last", tuple(range(last + 1)): "all"}
        reduced = forms.get(axes, "last and others" if last in axes else "others")
        return super().case_facts(node) | {"reduced": reduced, "terms": _count(node)}

    @classmethod
    def example(cls, draw: Draw, x: str, axis: str) -> Example:
        # The quantized sum or mean of an empty tensor is not defined.
        shape = draw.shape(empty=x not in QUANTIZED_KINDS)
        count = draw.choice((1, 1, 2, 2, 3, len(shape), 0), usual=(1,)) if shape else 0
        axes = [draw.axis(len(shape)) for _ in range(count)]
        if len(shape) == 4 and draw.boolean():
            axes = [1, 2]
        if max(shape, default=0) > 127 and draw.boolean():
            axes.append(shape.index(max(shape)))
            axes = list({n % len(shape): n for n in axes}.values())
        listed = axes[0] if len(axes) == 1 and draw.boolean() else axes
        parameter = draw.parameter(listed, axis if draw.rarely(4) else "int32")
        return cls(keep_dims=draw.boolean()), [_draw_values(draw, x, shape), parameter]


@builtin("SUM")
class Sum(_Reduction):
    """The sum over the given axes. Integers wrap, and booleans use OR."""

    signatures = each("T i32|i64 -> T", f"f32 i32 i64 {QUANTIZED} bool")
    accuracy = Accumulated(lambda probe: _count(probe.node), _sum_steps)


@builtin("MEAN")
class Mean(_Reduction):
    """The mean over the given axes. For integers it is rounded towards zero."""

    signatures = each("T i32|i64 -> T", f"f32 i32 i64 {QUANTIZED}")
    accuracy = Averaged(lambda probe: _count(probe.node), _mean_steps)


@builtin("REDUCE_PROD")
class ReduceProd(_Reduction):
    """The product over the given axes. Integers wrap, and booleans use AND."""

    signatures = each("T i32|i64 -> T", "f32 i32 i64 i16 i8 u8 qi8 qi16 bool")

    def contract(self, node: Node) -> Contract:
        if node.dtype in QUANTIZED_KINDS:
            return Approximated()
        if node.dtype == "float32":
            return Rounded(_count(node) / 2 + 1, unspecified=_may_leave_float_range)
        return Exact()

    @classmethod
    def example(cls, draw: Draw, x: str, axis: str) -> Example:
        if x not in QUANTIZED_KINDS:
            return super().example(draw, x, axis)
        # Longer products of codes overflow 32 bits.
        shape = (*draw.shape(0, 3, empty=False, most=256), draw.integer(2, 3))
        return cls(keep_dims=draw.boolean()), [draw.tensor(x, shape), draw.parameter([-1])]


class _ReduceExtremum(_Reduction):
    signatures = each("T i32|i64 -> T", f"f32 i32 i64 i16 i8 u8 {QUANTIZED} bool")
    accuracy = Exact(unspecified=_has_no_extremum)
    on_codes = True

    def validate(self, node: Node) -> None:
        super().validate(node)
        require_result_scale(node, 0)


@builtin("REDUCE_MAX")
class ReduceMax(_ReduceExtremum):
    """The maximum over the given axes. An empty axis gives the type's lowest finite value."""


@builtin("REDUCE_MIN")
class ReduceMin(_ReduceExtremum):
    """The minimum over the given axes. An empty axis gives the type's highest finite value."""


class _Logical(_Reduction):
    signatures = ("bool i32|i64 -> bool",)


@builtin("REDUCE_ANY")
class ReduceAny(_Logical):
    """Whether any value is true, over the given axes."""


@builtin("REDUCE_ALL")
class ReduceAll(_Logical):
    """Whether every value is true, over the given axes."""

    aliases = ("All",)
