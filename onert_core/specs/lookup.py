"""Ops that look rows up in a table by key, or by a sparse tensor of ids."""

from typing import Annotated, Any, Literal

import numpy as np

from onert_core.accuracy import (
    Allowed,
    Contract,
    Probe,
    around,
    product_underflow,
    staged_error,
    sum_error,
)
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Example, Op, require
from onert_core.spec.signature import EVERYTHING, each
from onert_core.specs import builtin
from onert_core.specs.checks import known_extents, require_rank, require_shape
from onert_core.specs.movement import Movement
from onert_core.specs.reducers import on_floats


@builtin("HASHTABLE_LOOKUP")
class HashtableLookup(Movement):
    """For each wanted key, its row of `values` and a 1, or a row of raw zeros and a 0.

    `keys` must be in ascending order.
    """

    signatures = each("i32 i32 T -> T u8", EVERYTHING)
    dtype_operand = 2

    def infer(self, wanted: Value, keys: Value, values: Value) -> list[Shape]:
        require_shape(wanted, "the wanted keys", [wanted.size])
        require_rank(values, "the values", 1)
        require_shape(keys, "the keys", values.shape[:1])
        require(keys.size, "the table has no keys")
        return [(wanted.size, *values.shape[1:]), wanted.shape]

    @classmethod
    def example(cls, draw: Draw, wanted: str, keys: str, values: str) -> Example:
        shape = draw.shape(1, 1 if values == "string" else 3, empty=False, most=512)
        rising = draw.rng().integers(1, 4, shape[0]).cumsum() - 5
        return cls(), [
            draw.tensor(wanted, [draw.extent(33)], within=(-6, rising[-1] + 1)),
            draw.given(keys, rising),
            draw.tensor(values, shape),
        ]


class _SparseSumBound(Contract):
    """The bound for a sum of products. MEAN divides by a sum of weights, which may cancel."""

    def allowed(self, probe: Probe) -> list[Allowed]:
        (out,), (real,) = probe.node.outputs, probe.real()
        *positions, weights, table = probe.real_inputs

        def total(of: Array) -> Array:
            return probe.real([*positions, of, np.ones_like(table)], combiner="SUM")[0]

        terms = total(np.ones_like(weights))
        in_sums = sum_error(terms + 3, probe.accumulator(out.dtype).unit)
        relative = np.where(terms, in_sums + staged_error(probe, out.dtype, 4), 0)
        magnitude = on_floats(probe, np.abs)
        if probe.node.options.combiner != "SUM":
            magnitude = magnitude + np.abs(real)
        underflow = terms * product_underflow(probe, out.dtype)
        divisor: Any = 1
        if probe.node.options.combiner == "MEAN":
            divisor = np.where(terms, np.abs(total(weights)), 1)
            relative = relative * total(np.abs(weights)) / divisor
        elif probe.node.options.combiner == "SQRTN":
            divisor = np.where(terms, np.sqrt(total(weights**2)), 1)
            relative = relative + underflow / divisor**2  # The squares may underflow too.
        # What the products lose by underflow is divided along with their sum.
        error = relative * magnitude + underflow / np.minimum(divisor, 1)
        rows = positions[1][:, :-1].tolist()
        is_open = ~(relative < 0.25) | (rows != sorted(rows))
        return [around(probe.node, out, real, error, is_open)]


@builtin("EMBEDDING_LOOKUP_SPARSE")
class EmbeddingLookupSparse(Op):
    """Weighted sums of a table's rows, over the last axis of a sparse tensor of ids.

    MEAN divides by the sum of the weights, and SQRTN by the root of the sum of their squares.
    """

    combiner: Annotated[Literal["SUM", "MEAN", "SQRTN"], "CombinerType"] = "SUM"

    signatures = ("i32 i32 i32 f32 f32 -> f32",)
    accuracy = _SparseSumBound()
    dtype_operand = 4

    def infer(
        self, ids: Value, indices: Value, dense_shape: Value, weights: Value, table: Value
    ) -> list[Shape]:
        extents = known_extents(dense_shape, "dense_shape")
        require(extents, "dense_shape is empty")
        require_shape(ids, "the ids", [ids.size])
        require_shape(indices, "the indices", [ids.size, len(extents)])
        require_shape(weights, "the weights", ids.shape)
        require_rank(table, "the table", 2)
        return [(*extents[:-1], *table.shape[1:])]

    @classmethod
    def example(
        cls, draw: Draw, ids: str, indices: str, dense_shape: str, weights: str, table: str
    ) -> Example:
        shape = draw.shape(2, 3, empty=False, most=512)
        extents = draw.shape(1, 3, empty=False, most=65)
        present = draw.rng().random(extents) < 0.6
        present.flat[-1] = True
        count = int(present.sum())
        return cls(combiner=draw.choice(("SUM", "MEAN", "SQRTN"))), [
            draw.tensor(ids, [count], within=(0, shape[0] - 1)),
            draw.given(indices, np.argwhere(present)),
            draw.parameter(extents),
            draw.tensor(weights, [count], within=(0.25, 4) if draw.boolean() else (-4, 4)),
            draw.tensor(table, shape, special=False),
        ]
