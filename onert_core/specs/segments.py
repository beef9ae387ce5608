"""Cumulative sums, and reductions over segments of a tensor's rows."""

from typing import ClassVar

import numpy as np

from onert_core.accuracy import Contract
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, known, positive_axis, require
from onert_core.spec.signature import each
from onert_core.specs import builtin
from onert_core.specs.checks import known_number, require_rank, require_shape
from onert_core.specs.reducers import PRODUCT, SUMMED, draw_terms, reduction_contract


@builtin("CUMSUM")
class Cumsum(Op):
    """Running sums along an axis, backward if `reverse`. `exclusive` omits each sum's last term."""

    exclusive: bool = False
    reverse: bool = False

    signatures = each("T i32 -> T", "f32 i32 i64")
    accuracy = SUMMED

    def infer(self, x: Value, axis: Value) -> list[Shape]:
        positive_axis(known_number(axis, "the axis"), x.rank)
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, axis: str) -> Example:
        shape = draw.shape(1)
        operands = [draw_terms(draw, x, shape, "ADD"), draw.parameter(draw.axis(len(shape)))]
        return cls(exclusive=draw.boolean(), reverse=draw.boolean()), operands


@builtin("SEGMENT_SUM")
class SegmentSum(Op):
    """Row i of the result is the sum of the rows whose id is i. The ids must be sorted."""

    signatures = each("T i32 -> T", "f32 i32")
    accuracy = SUMMED

    def infer(self, x: Value, segment_ids: Value) -> list[Shape]:
        require_rank(x, "x", 1)
        require_shape(segment_ids, "the segment ids", x.shape[:1])
        ids = known(segment_ids).astype(np.int64)
        require(
            (np.diff(ids, prepend=0) >= 0).all(),
            "the segment ids must be sorted and not negative; UNSORTED_SEGMENT_SUM takes any order",
        )
        return [(int(ids.max(initial=-1)) + 1, *x.shape[1:])]

    @classmethod
    def example(cls, draw: Draw, x: str, segment_ids: str) -> Example:
        shape = draw.shape(1)
        ids = (draw.rng().random(shape[0]) < draw.choice((0.5, 0.05))).cumsum()
        return cls(), [draw_terms(draw, x, shape, "ADD"), draw.given(segment_ids, ids - ids[:1])]


class _UnsortedSegments(Op):
    signatures = each("T i32 i32 -> T", "f32 i32")
    _reducer: ClassVar[str]

    def infer(self, x: Value, segment_ids: Value, num_segments: Value) -> list[Shape]:
        require_shape(segment_ids, "the segment ids", x.shape[: segment_ids.rank])
        count = known_number(num_segments, "num_segments")
        require(count >= 0, f"num_segments is {count}, but may not be negative")
        return [(count, *x.shape[segment_ids.rank :])]

    def contract(self, node: Node) -> Contract:
        return reduction_contract(self._reducer, node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, segment_ids: str, num_segments: str) -> Example:
        shape, count = draw.shape(1, most=512), draw.extent(9)
        return cls(), [
            draw_terms(draw, x, shape, cls._reducer),
            draw.tensor(segment_ids, shape[: draw.integer(1, len(shape))], within=(-1, count - 1)),
            draw.parameter(count),
        ]


@builtin("UNSORTED_SEGMENT_SUM")
class UnsortedSegmentSum(_UnsortedSegments):
    """The sum of the slices with each id. Slices with a negative id are left out."""

    _reducer = "ADD"
    accuracy = SUMMED


@builtin("UNSORTED_SEGMENT_PROD")
class UnsortedSegmentProd(_UnsortedSegments):
    """The product of the slices with each id. Slices with a negative id are left out."""

    _reducer = "MUL"
    accuracy = PRODUCT


@builtin("UNSORTED_SEGMENT_MAX")
class UnsortedSegmentMax(_UnsortedSegments):
    """The maximum of the slices with each id >= 0. An unused id gives the lowest finite value."""

    _reducer = "MAXIMUM"


@builtin("UNSORTED_SEGMENT_MIN")
class UnsortedSegmentMin(_UnsortedSegments):
    """The minimum of the slices with each id >= 0. An unused id gives the highest finite value."""

    _reducer = "MINIMUM"
