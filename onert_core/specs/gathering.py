"""Ops that read a tensor at positions that another tensor gives."""

from dataclasses import replace

import numpy as np

from onert_core.accuracy import Allowed, Contract, Exact, Probe, around
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example, positive_axis, require
from onert_core.spec.signature import EVERYTHING, each
from onert_core.specs import builtin
from onert_core.specs.checks import require_rank
from onert_core.specs.movement import FIXED_WIDTH, Movement


def draw_coordinates(draw: Draw, kind: str, batch: Shape, extents: Shape) -> Value:
    """Draw random positions within `extents`, with their coordinates along the last axis."""
    columns = [draw.values("int64", batch, within=(0, extent - 1)) for extent in extents]
    return draw.given(kind, np.stack(columns, -1))


def indexed_slice(shape: Shape, indices: Value) -> Shape:
    """The shape of the slice that one row of coordinates selects from a tensor of `shape`."""
    require_rank(indices, "the indices", 1)
    depth = indices.shape[-1]
    require(
        depth <= len(shape), f"the indices have {depth} coordinates for the shape {list(shape)}"
    )
    return shape[depth:]


@builtin("GATHER")
class Gather(Movement):
    """The slices of `x` at `indices` along `axis`. Both share their first `batch_dims` axes."""

    axis: int = 0
    batch_dims: int = 0

    signatures = each("T i32|i64|i16 -> T", f"{EVERYTHING} qi4")

    def infer(self, x: Value, indices: Value) -> list[Shape]:
        axis = positive_axis(self.axis, x.rank)
        batch = self.batch_dims + (indices.rank if self.batch_dims < 0 else 0)
        require(
            0 <= batch <= min(axis, indices.rank),
            f"batch_dims is {self.batch_dims}, with axis {axis} and the indices {indices!r}",
        )
        require(
            x.shape[:batch] == indices.shape[:batch],
            f"{x!r} and the indices {indices!r} differ on their first {batch} axes",
        )
        return [(*x.shape[:axis], *indices.shape[batch:], *x.shape[axis + 1 :])]

    @classmethod
    def example(cls, draw: Draw, x: str, indices: str) -> Example:
        highest = 1 if x == "string" and draw.boolean() else 5  # text models index a word list
        shape = draw.shape(1, highest, empty=False, typical=512)
        axis, picks = draw.axis(len(shape)), draw.shape(0, 2, typical=17)
        if draw.boolean():
            axis = shape.index(max(shape))
        batch = draw.choice(range(axis % len(shape) + 1), usual=(0,))
        from_end = picks and draw.rarely(4)
        return cls(axis=axis, batch_dims=-len(picks) if from_end else batch), [
            draw.tensor(x, shape),
            draw.tensor(indices, (*shape[:batch], *picks), within=(0, shape[axis] - 1)),
        ]


@builtin("GATHER_ND")
class GatherNd(Movement):
    """The slices of `x` whose leading coordinates lie along the last axis of `indices`."""

    signatures = each("T i32|i64|i16 -> T", EVERYTHING)

    def infer(self, x: Value, indices: Value) -> list[Shape]:
        require_rank(x, "x", 1)
        return [(*indices.shape[:-1], *indexed_slice(x.shape, indices))]

    @classmethod
    def example(cls, draw: Draw, x: str, indices: str) -> Example:
        shape = draw.shape(1, 5, empty=False, typical=512)
        indexed = shape[: draw.integer(1, len(shape))]
        coordinates = draw_coordinates(draw, indices, draw.shape(0, 2, most=17), indexed)
        return cls(), [draw.tensor(x, shape), coordinates]


@builtin("EMBEDDING_LOOKUP")
class EmbeddingLookup(Movement):
    """The rows `ids` of a table, dequantized if the table is quantized and the result is not."""

    signatures = (
        *each("i32 T -> T", FIXED_WIDTH),
        "i32 qi8|qi4|qi2|qu8 -> f32",
        "i32 qi8|qi4|qi2|qu8 -> f16",
    )
    dtype_operand = None
    weights_operand = 1

    def infer(self, ids: Value, table: Value) -> list[Shape]:
        require(ids.rank == 1, f"the ids must be a vector, but are {ids!r}")
        require_rank(table, "the table", 2)
        return [(ids.size, *table.shape[1:])]

    def _dequantizes(self, node: Node) -> bool:
        return node.inputs[1].dtype != node.outputs[0].dtype

    def validate(self, node: Node) -> None:
        if not self._dequantizes(node):
            return
        scales = node.inputs[1].quantization
        require(scales, "an integer table needs a scale to give floats")
        require(not np.any(scales.zero_point), "the table's zero point must be 0")
        require(
            scales.axis in (None, 0) or (scales.block_size and scales.axis == 1),
            f"the table's scales follow axis {scales.axis}, but must follow its rows",
        )

    def contract(self, node: Node) -> Contract:
        return _ScaledRows() if self._dequantizes(node) else Exact()

    @classmethod
    def example(cls, draw: Draw, ids: str, table: str) -> Example:
        packed = table in ("qint4", "qint2")
        shape = draw.shape(2, 2 if packed else 4, empty=False, typical=512)
        scales = draw.quantization(table, symmetric=True)
        if packed and not draw.rarely(3):  # each row then starts on a byte boundary
            shape = shape[0], 4 * shape[1]
        return cls(), [
            draw.tensor(ids, [draw.length(17)], within=(0, shape[0] - 1)),
            draw.tensor(table, shape, quantization=scales, constant=packed or None),
        ]

    def complete_example(self, draw: Draw, node: Node) -> Node:
        """A table that is dequantized may have a scale for each row, or for each block."""
        ids, table = node.inputs
        if not self._dequantizes(node) or draw.rarely(3):
            return node
        rows, block = table.shape[0], draw.choice((4, 8, 16, 32))
        if table.bits and table.shape[1] % block == 0:
            scales = draw.rng().uniform(0.01, 1, (rows, table.shape[1] // block))
            quantization = Quantization.of(scales.astype(np.float16), 0, 1, block)
        else:
            quantization = draw.channel_quantization(rows, 0)
        return replace(node, inputs=(ids, replace(table, quantization=quantization)))


class _ScaledRows(Contract):
    """Allows code * scale to be rounded to float32, and then to float16 for such a result."""

    def allowed(self, probe: Probe) -> list[Allowed]:
        (out,), (ids, table) = probe.node.outputs, probe.inputs
        scales, _ = probe.node.inputs[1].quantization.broadcast(table.shape)
        real = table[ids].view(np.int8) * np.broadcast_to(scales, table.shape)[ids]
        return [around(probe.node, out, real, np.abs(real) * 2.0**-23)]
