"""Ops that make a tensor from a few values, or from repeats of a smaller one."""

import math

import numpy as np

from onert_core.accuracy import Probe, Rounded
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Example, Op, require
from onert_core.spec.signature import EVERYTHING, each
from onert_core.specs import builtin
from onert_core.specs.checks import known_extents, known_number, require_single
from onert_core.specs.movement import Movement


@builtin("FILL")
class Fill(Movement):
    """A tensor of the given shape that holds one value throughout."""

    signatures = each("i32|i64 T -> T", EVERYTHING)
    dtype_operand = 1

    def infer(self, shape: Value, value: Value) -> list[Shape]:
        require_single(value, "the value")
        return [known_extents(shape, "the shape")]

    @classmethod
    def example(cls, draw: Draw, shape: str, value: str) -> Example:
        return cls(), [draw.parameter(draw.shape(), shape), draw.tensor(value, ())]


@builtin("ZEROS_LIKE")
class ZerosLike(Op):
    """Zeros in the shape and type of a tensor."""

    signatures = each("T -> T", "f32 i32 i64")

    def infer(self, x: Value) -> list[Shape]:
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), [draw.tensor(x, draw.shape())]


def _running_sum_magnitude(probe: Probe) -> Array:
    """Element i may come from i additions, or from one product and one addition."""
    start, limit, _ = (abs(x.item()) for x in probe.inputs)
    return (np.arange(probe.reference[0].size) + 2) / 2 * max(start, limit)


@builtin("RANGE")
class Range(Op):
    """`start`, `start + delta` and so on, up to but not including `limit`."""

    signatures = each("T T T -> T", "f32 i32 i64")
    accuracy = Rounded(ulps=1, magnitude=_running_sum_magnitude)

    def infer(self, start: Value, limit: Value, delta: Value) -> list[Shape]:
        first, end = known_number(start, "start"), known_number(limit, "limit")
        step = known_number(delta, "delta")
        require(
            (step > 0 and first <= end) or (step < 0 and first >= end),
            f"steps of {step} do not lead from {first} to {end}",
        )
        if start.dtype.kind != "f":
            return [(-((first - end) // step),)]
        with np.errstate(all="ignore"):
            count = (np.float32(end) - np.float32(first)) / np.float32(step)
        require(np.isfinite(count), f"steps of {step} from {first} to {end} give no finite count")
        return [(math.ceil(count),)]

    @classmethod
    def example(cls, draw: Draw, start: str, limit: str, delta: str) -> Example:
        unit = draw.choice((1, 0.25, 0.1)) if start == "float32" else 1
        first = draw.integer(-20, 20) + (2**53 if start == "int64" and draw.rarely() else 0)
        direction = draw.choice((1, -1))
        numbers = first, first + direction * draw.integer(0, 130), direction * draw.integer(1, 7)
        return cls(), [draw.parameter(number * unit, start) for number in numbers]


@builtin("BROADCAST_TO")
class BroadcastTo(Movement):
    """Repeat a tensor along its axes of extent 1, and along new leading axes, to fill a shape."""

    aliases = ("BroadcastTo",)
    version = 2
    signatures = each("T i32|i64 -> T", EVERYTHING)

    def infer(self, x: Value, shape: Value) -> list[Shape]:
        wanted = known_extents(shape, "the shape")
        pairs = zip(x.shape[::-1], wanted[::-1], strict=False)
        require(
            x.rank <= len(wanted) and all(have in (1, want) for have, want in pairs),
            f"{x!r} does not broadcast to {list(wanted)}",
        )
        return [wanted]

    @classmethod
    def example(cls, draw: Draw, x: str, shape: str) -> Example:
        full = draw.shape()
        thinned = [1 if draw.boolean() else n for n in full[draw.integer(0, len(full)) :]]
        return cls(), [draw.tensor(x, thinned), draw.parameter(full, shape)]


@builtin("TILE")
class Tile(Movement):
    """Repeat a tensor `multiples[i]` times along axis i."""

    signatures = each("T i32|i64 -> T", EVERYTHING)

    def infer(self, x: Value, multiples: Value) -> list[Shape]:
        counts = known_extents(multiples, "multiples", x.rank)
        return [tuple(extent * count for extent, count in zip(x.shape, counts, strict=True))]

    @classmethod
    def example(cls, draw: Draw, x: str, multiples: str) -> Example:
        shape = draw.shape(most=128)
        counts = [0 if draw.rarely(32) else draw.choice((1, 2, 1, 3)) for _ in shape]
        return cls(), [draw.tensor(x, shape), draw.parameter(counts, multiples)]
