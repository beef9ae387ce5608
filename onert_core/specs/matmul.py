"""Matrix products."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from onert_core.accuracy import Contract, Exact
from onert_core.draw import Draw, usual
from onert_core.dtypes import QUANTIZED_KINDS, Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.nodes import make_node
from onert_core.spec.op import Activation, Example, TensorType, broadcast, require
from onert_core.specs import builtin
from onert_core.specs.weighted import WeightedSum
from onert_core.specs.weighted_cases import draw_bias_type, draw_operands

WeightsFormat: TypeAlias = Annotated[
    Literal["DEFAULT", "SHUFFLED4x16INT8"], "FullyConnectedOptionsWeightsFormat"
]


@builtin("FULLY_CONNECTED")
class FullyConnected(WeightedSum):
    """Multiply each row of `x` by the transposed weights, then add the bias.

    The weights have the shape [units, depth], and `x` is read as rows of that depth. Shuffled
    weights are stored in blocks of 4 by 16 with their top bit flipped, and the op then has a second
    result: the input, shuffled too. A hybrid op reads uint8 weights as int8, as old files need.
    """

    fused_activation_function: Activation = "NONE"
    weights_format: WeightsFormat = "DEFAULT"
    keep_num_dims: bool = False
    asymmetric_quantize_inputs: bool = False
    quantized_bias_type: TensorType = "FLOAT32"

    signatures = (
        "f32 f32 f32? -> f32",
        "f32 f16 f32|f16? -> f32",
        "qi8 qi8|qi4|qi2 i32? -> qi8",
        "qu8 qu8 i32? -> qu8",
        "qu8 qu8 i32 -> qi16",
        "qu8 qu8 i32 -> qi16 qu8|u8",
        "qi16 qi8|qi4|qi2|qi16 i64|i32? -> qi16",
        "f32 qi8|qi4|qi2|qu8 f32? -> f32",
    )

    def infer(self, x: Value, weights: Value, bias: Value | None = None) -> list[Shape]:
        require(weights.rank == 2, f"the weights are {weights!r}, but must be [units, depth]")
        units, depth = weights.shape
        if self.keep_num_dims or depth == 0:
            require(x.shape[-1:] == (depth,), f"the input is {x!r}, but the depth is {depth}")
            rows = math.prod(x.shape[:-1])
        else:
            rows, spare = divmod(x.size, depth)
            require(not spare, f"the input has {x.size} values, no multiple of the depth {depth}")
        shape = (*x.shape[:-1], units) if self.keep_num_dims else (rows, units)
        if self.weights_format == "DEFAULT":
            return [shape]
        require(
            x.zero_point == weights.zero_point == 128,
            "with shuffled weights, input and weights must be uint8 with the zero point 128",
        )
        require(
            units % 4 == 0 and depth % 16 == 0 and rows in (1, 4),
            "shuffled weights need whole blocks of 4 by 16, and 1 or 4 rows of input, "
            f"not {weights!r} and {rows}",
        )
        return [shape, x.shape]

    def contract(self, node: Node) -> Contract:
        return super().contract(node) if self.weights_format == "DEFAULT" else Exact()

    def row_maxima(self, x: Array, weights: Value) -> Array:
        depth = max(weights.shape[1], 1)
        return x.reshape(-1, depth).max(axis=1, initial=0).repeat(depth).reshape(x.shape)

    def takes_weight_zero_point(self, x: Value, weights: Value) -> bool:
        return x.quantization is not None and np.ndim(weights.scale) == 0 and not weights.bits

    def takes_block_scales(self, x: Value) -> bool:
        return x.quantization is None

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, bias: str | None) -> Example:
        if draw.choice((False, True), usual=(True, True, True, False)):
            rows: Shape = (draw.length(17, (1, 1, 1, 1, 2, 4, 8)),)
        else:
            rows = draw.shape(0, 4, most=24)
        depth, units = draw.length(1025, usual.DEPTHS), draw.length(65, usual.UNITS)
        block = 0
        if (x, weights) == ("float32", "qint4") and draw.boolean():
            block = draw.choice((32, 64))
            depth = block * draw.integer(1, 4)
        is_hybrid = x == "float32" and weights in QUANTIZED_KINDS
        options = cls(
            fused_activation_function=draw.activation(),
            keep_num_dims=draw.boolean(),
            asymmetric_quantize_inputs=is_hybrid and draw.boolean(),
            quantized_bias_type=draw_bias_type(draw, x, bias),
        )
        is_flat = not options.keep_num_dims and draw.rarely()
        shape = (math.prod(rows) * depth,) if is_flat else (*rows, depth)
        signal, matrix, offsets = draw_operands(
            draw, (x, weights, bias), shape, (units, depth), zero_point=x == weights == "qint8"
        )
        if block:
            scales = draw.rng().uniform(0.01, 1, (units, depth // block)).astype(np.float16)
            matrix = replace(matrix, quantization=Quantization.of(scales, 0, 1, block))
        return options, [signal, matrix, offsets]

    def complete_example(self, draw: Draw, node: Node) -> Node:
        """Only uint8 operands with an int16 result may be shuffled."""
        if (node.dtype, node.outputs[0].kind) != ("quint8", "qint16") or draw.boolean():
            return node
        units, depth = 4 * draw.extent(9), 16 * draw.extent(9)
        x, weights = (
            draw.tensor(
                "quint8", shape, quantization=Quantization.of(draw.scale(), 128), within=(1, 255)
            )
            for shape in ((draw.choice((1, 4)), depth), (units, depth))
        )
        assert weights.data is not None
        weights = weights.holding(weights.data ^ 0x80)
        unit = Quantization.of(x.scale * weights.scale)
        bias = draw.tensor("int32", [units], quantization=unit, within=(-1000, 1000), constant=True)
        scale = Quantization.of(x.scale * weights.scale * draw.choice((4, 5.3)))
        options = FullyConnected(weights_format="SHUFFLED4x16INT8")
        return make_node(options, [x, weights, bias], ["qint16", "uint8"], scale)


@builtin("BATCH_MATMUL")
class BatchMatMul(WeightedSum):
    """Multiply the matrices on the last two axes, broadcasting the other axes.

    `adj_x` and `adj_y` transpose an operand first. An int32 result ignores scales and zero points.
    """

    adj_x: bool = False
    adj_y: bool = False
    asymmetric_quantize_inputs: bool = False

    aliases = ("BatchMatMulV2",)
    signatures = (
        "f32 f32 -> f32",
        "qi8 qi8 -> qi8|i32",
        "i8 i8 -> i32",
        "qi16 qi16|qi8 -> qi16",
        "f32 qi8 -> f32",
    )
    bias_operand = None
    core_axes = 2
    default_cases = 400
    may_repeat_operand = True

    def infer(self, x: Value, y: Value) -> list[Shape]:
        require(min(x.rank, y.rank) >= 2, f"{x!r} and {y!r} must both have rank 2 or more")
        rows, depth = _matrix(x.shape[-2:], self.adj_x)
        y_depth, columns = _matrix(y.shape[-2:], self.adj_y)
        require(
            depth == y_depth,
            f"a matrix of {rows} by {depth} cannot multiply one of {y_depth} by {columns}",
        )
        batch = broadcast(*(replace(value, shape=value.shape[:-2]) for value in (x, y)))
        return [(*batch, rows, columns)]

    def channel_axis(self, weights: Value) -> int:
        return weights.rank - (2 if self.adj_y else 1)

    def terms(self, weights: Value) -> int:
        return weights.shape[-1 if self.adj_y else -2]

    def case_facts(self, node: Node) -> dict[str, Any]:
        (x, y), (*batch, rows, _) = node.inputs, node.outputs[0].shape
        batches = {"batch": math.prod(batch), "broadcast": x.shape[:-2] != y.shape[:-2]}
        return super().case_facts(node) | batches | {"rows": rows}

    def row_maxima(self, x: Array, weights: Value) -> Array:
        return x.max(axis=-2 if self.adj_x else -1, keepdims=True, initial=0)

    def takes_weight_zero_point(self, x: Value, weights: Value) -> bool:
        return x.kind == "qint8" and np.ndim(weights.scale) == 0

    @classmethod
    def example(cls, draw: Draw, x: str, y: str) -> Example:
        is_hybrid = x == "float32" and y == "qint8"
        batch = draw.shape(0, 3, most=12)
        x_batch, y_batch = (
            [1 if draw.rarely(4) else n for n in batch[draw.rarely(3) * draw.integer(0, 3) :]]
            for _ in range(2)
        )
        rows, depth = draw.length(17, (1, 1, *usual.SIDES)), draw.length(300, usual.CHANNELS)
        columns = draw.length(33, (rows, rows, rows, *usual.CHANNELS))
        options = cls(
            adj_x=draw.boolean(),
            adj_y=draw.boolean(),
            asymmetric_quantize_inputs=is_hybrid and draw.boolean(),
        )
        x_shape = (*x_batch, *_matrix((rows, depth), options.adj_x))
        y_shape = (*y_batch, *_matrix((depth, columns), options.adj_y))
        if x == y and (x not in QUANTIZED_KINDS or draw.integer(0, 2)):  # as in attention
            return options, [draw.tensor(x, x_shape), draw.tensor(y, y_shape)]
        axis = len(y_shape) - (2 if options.adj_y else 1)
        return options, draw_operands(draw, (x, y, None), x_shape, y_shape, axis)[:2]


def _matrix(shape: Shape, transposed: bool) -> Shape:
    return shape[::-1] if transposed else shape
