"""Ops that find positions in a tensor."""

import numpy as np

from onert_core.accuracy import Exact, Probe
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape, code_range, is_float
from onert_core.ir.graph import UNKNOWN, Node, Value
from onert_core.spec.op import Example, Op, TensorType, positive_axis, require
from onert_core.spec.signature import QUANTIZED, each
from onert_core.specs import builtin
from onert_core.specs.checks import known_number, require_per_tensor, require_rank
from onert_core.specs.movement import Movement

_ORDERED = f"f32 i32 i64 i16 i8 u8 {QUANTIZED}"


def _nans(probe: Probe) -> Array:
    x = probe.inputs[0]
    return np.isnan(x) if is_float(x.dtype) else np.zeros(x.shape, bool)


class _ArgExtremum(Op):
    output_type: TensorType = "INT64"

    signatures = each("T i32|i64 -> i64|i32", f"{_ORDERED} bool")
    accuracy = Exact(unspecified=lambda probe: _nans(probe).any(probe.inputs[1].item()))
    result_type_option = "output_type"
    on_codes = True

    def infer(self, x: Value, axis: Value) -> list[Shape]:
        require_per_tensor(x)
        along = positive_axis(known_number(axis, "the axis"), x.rank)
        shape = (*x.shape[:along], *x.shape[along + 1 :])
        require(x.shape[along] or 0 in shape, f"axis {along} of {x!r} has no element to choose")
        return [shape]

    @classmethod
    def example(cls, draw: Draw, x: str, axis: str) -> Example:
        shape = list(draw.shape(1))
        along = draw.axis(len(shape))
        if max(shape) > 127 and draw.integer(0, 3):  # so that an index outgrows 8 or 16 bits
            along = shape.index(max(shape))
        shape[along] = shape[along] or 1
        return cls(), [draw.tensor(x, shape), draw.parameter([along], axis)]


@builtin("ARG_MAX")
class ArgMax(_ArgExtremum):
    """The position of the greatest value along an axis; the lowest position on a tie."""


@builtin("ARG_MIN")
class ArgMin(_ArgExtremum):
    """The position of the least value along an axis; the lowest position on a tie."""


@builtin("TOPK_V2")
class TopK(Movement):
    """Each row's `k` largest values, descending, and their indices. Ties keep their order."""

    signatures = each("T i32|i16 -> T i32|i16", _ORDERED)
    accuracy = Exact(unspecified=lambda probe: _nans(probe).any(-1, keepdims=True))

    def infer(self, x: Value, k: Value) -> list[Shape]:
        require_rank(x, "x", 1)
        require_per_tensor(x)
        count = known_number(k, "k")
        require(0 <= count <= x.shape[-1], f"k is {count}, but the rows hold {x.shape[-1]} values")
        return [(*x.shape[:-1], count)] * 2

    def validate(self, node: Node) -> None:
        length, kind = node.inputs[0].shape[-1], node.outputs[1].kind
        require(length - 1 <= code_range(kind)[1], f"{kind} cannot index rows of {length} values")

    @classmethod
    def example(cls, draw: Draw, x: str, k: str) -> Example:
        shape = draw.shape(1)
        shape = (*shape[:-1], min(shape[-1], 2**15 - 1))  # an int16 may hold `k` and the indices
        count = 0 if draw.rarely(16) else min(draw.integer(1, shape[-1]), shape[-1])
        return cls(), [draw.tensor(x, shape), draw.parameter(count, k)]


@builtin("WHERE")
class Where(Op):
    """The coordinates of every element that is not zero, one row each, in row-major order."""

    signatures = each("T -> i64", "bool f32 i32 i64 i8 u8 u32")
    on_codes = True

    def infer(self, condition: Value) -> list[Shape]:
        return [(UNKNOWN, condition.rank)]

    @classmethod
    def example(cls, draw: Draw, condition: str) -> Example:
        shape = draw.shape(1, typical=512)
        values = draw.rng().integers(0, 100, shape) * (draw.rng().random(shape) < 0.5)
        return cls(), [draw.given(condition, values)]


@builtin("UNIQUE")
class Unique(Movement):
    """A vector's distinct values in order of appearance, and each element's index among them."""

    idx_out_type: TensorType = "INT32"

    signatures = each("T -> T i32|i64", _ORDERED)
    accuracy = Exact(unspecified=lambda probe: _nans(probe).any())
    result_type_option = "idx_out_type"

    def infer(self, x: Value) -> list[Shape]:
        require(x.rank == 1, f"x must be a vector, but is {x!r}")
        return [(UNKNOWN,), x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        return cls(), [draw.tensor(x, draw.shape(1, 1), special=x != "float32")]


@builtin("BUCKETIZE")
class Bucketize(Op):
    """For each element, how many of the sorted `boundaries` are at or below it."""

    boundaries: tuple[float, ...]

    signatures = each("T -> i32", "f32 f64 i32 i64")
    accuracy = Exact(unspecified=_nans)

    def infer(self, x: Value) -> list[Shape]:
        edges = np.array(self.boundaries)
        require(
            (edges[:-1] <= edges[1:]).all() and not np.isnan(edges).any(),
            "the boundaries must be numbers in ascending order",
        )
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str) -> Example:
        tensor = draw.tensor(x, draw.shape())
        edges = np.sort(draw.rng().integers(-16, 16, draw.extent(17))) / 2
        return cls(boundaries=tuple(edges)), [tensor]
