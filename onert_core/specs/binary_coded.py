"""Circle's ops on a binary-coded (BCQ) matrix, each of whose rows is a sum of scaled sign vectors.

A plane is a sign vector: a row of 32-bit words in `binary`, with one entry in `scales`. `clusters`
has a pair (planes per row, rows) for each group of rows. Circle's tools define these shapes but not
the order of the data, and no public runtime has a kernel. We assume that the planes of a row are
adjacent, that the lowest bit of a word comes first, and that a set bit means +1.
"""

from collections.abc import Sequence

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, around, staged_error, sum_error
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Activation, Example, Op, known, positive_axis, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape


class _SumOfPlanes(Contract):
    """The bound on any float sum. Setting every bit gives the sum of its terms' magnitudes."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        node, gathers = probe.node, probe.node.op == "BCQ_GATHER"
        linear = {} if gathers else {"fused_activation_function": "NONE"}
        inputs = [x if x is None or x.dtype.kind == "i" else np.abs(x) for x in probe.real_inputs]
        binary = 1 if gathers else 2
        inputs[binary] = np.full_like(inputs[binary], -1)
        terms = inputs[-1][:, 0].max(initial=1) * (1 if gathers else len(inputs[0]))
        (real,), (total,) = probe.real(**linear), probe.real(inputs, **linear)
        dtype = node.outputs[0].dtype
        error = sum_error(terms + 4, probe.accumulator(dtype).unit, total)
        error += staged_error(probe, dtype, 4) * total
        return [around(node, node.outputs[0], real, error)]


class _BinaryCoded(Op):
    accuracy = _SumOfPlanes()
    oracle = "PyTorch"


def _rows(scales: Value, binary: Value, clusters: Value, columns: int) -> int:
    require_shape(clusters, "clusters", (ranked(clusters, "clusters", "clusters", "2")[0], 2))
    pairs = known(clusters).tolist()
    require(columns > 0, f"the hidden size is {columns}, but must be positive")
    require(all(min(pair) > 0 for pair in pairs), f"the clusters {pairs} must be positive")
    planes = sum(bits * rows for bits, rows in pairs)
    require(scales.size == planes, f"scales is {scales!r}, but the clusters have {planes} planes")
    require_shape(binary, "binary", (planes, -(-columns // 32)))
    return sum(rows for _, rows in pairs)


def _draw_matrix(draw: Draw, columns: int) -> tuple[Value, Value, Value, int]:
    pairs = [(draw.integer(1, 3), draw.extent(9)) for _ in range(draw.integer(1, 3))]
    planes = sum(bits * rows for bits, rows in pairs)
    words = draw.rng().integers(-(2**31), 2**31, (planes, -(-columns // 32)))
    return (
        draw.tensor("float32", (planes,), within=(0, 1), constant=True),
        draw.given("int32", words, constant=True),
        draw.given("int32", pairs, constant=True),
        sum(rows for _, rows in pairs),
    )


@builtin("BCQ_FULLY_CONNECTED")
class BcqFullyConnected(_BinaryCoded):
    """Multiply a binary-coded matrix by each column of `x`, then add the bias."""

    weights_hidden_size: int
    fused_activation_function: Activation = "NONE"

    signatures = ("f32 f32 i32 f32? i32 -> f32",)

    def infer(
        self, x: Value, scales: Value, binary: Value, bias: Value | None, clusters: Value
    ) -> list[Shape]:
        rows = _rows(scales, binary, clusters, self.weights_hidden_size)
        _, batch = ranked(x, "x", "hidden size", "batch")
        require_shape(x, "x", (self.weights_hidden_size, batch))
        require_shape(bias, "bias", (rows,))
        return [(rows, batch)]

    @classmethod
    def example(cls, draw: Draw, x: str, *kinds: str | None) -> Example:
        columns = draw.extent(129)
        scales, binary, clusters, rows = _draw_matrix(draw, columns)
        bias = draw.tensor(x, (rows,), special=False) if kinds[2] else None
        options = cls(weights_hidden_size=columns, fused_activation_function=draw.activation())
        inputs = draw.tensor(x, (columns, draw.extent(9)), special=False)
        return options, [inputs, scales, binary, bias, clusters]


@builtin("BCQ_GATHER")
class BcqGather(_BinaryCoded):
    """Take rows (axis 0) or columns (axis 1) of a binary-coded matrix."""

    input_hidden_size: int
    axis: int = 0

    signatures = ("f32 i32 i32|i64 i32 -> f32",)

    def infer(self, scales: Value, binary: Value, indices: Value, clusters: Value) -> list[Shape]:
        shape = _rows(scales, binary, clusters, self.input_hidden_size), self.input_hidden_size
        axis = positive_axis(self.axis, 2)
        return [(*shape[:axis], *indices.shape, *shape[axis + 1 :])]

    @classmethod
    def example(cls, draw: Draw, *kinds: str) -> Example:
        columns, axis = draw.extent(129), draw.axis(2)
        scales, binary, clusters, rows = _draw_matrix(draw, columns)
        last = (rows, columns)[axis] - 1
        indices = draw.tensor(kinds[2], draw.shape(0, 2, most=32), within=(0, last))
        return cls(input_hidden_size=columns, axis=axis), [scales, binary, indices, clusters]
