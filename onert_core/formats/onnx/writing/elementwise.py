"""Arithmetic, activations, comparisons and conversions, as ONNX nodes."""

from onert_core.formats.onnx.writing.builder import GraphBuilder, element_type
from onert_core.formats.onnx.writing.table import (
    ANY,
    NUMBERS,
    REAL,
    activated,
    expect,
    finish,
    real,
    writes,
)
from onert_core.ir.graph import Node, Value

_ON_NUMBERS = {
    "ADD": "Add",
    "SUB": "Sub",
    "MUL": "Mul",
    "MAXIMUM": "Max",
    "MINIMUM": "Min",
    "ABS": "Abs",
    "NEG": "Neg",
    "EQUAL": "Equal",
    "LESS": "Less",
    "GREATER": "Greater",
    "LESS_EQUAL": "LessOrEqual",
    "GREATER_EQUAL": "GreaterOrEqual",
}
_ON_REALS = {
    "DIV": "Div",
    "EXP": "Exp",
    "LOG": "Log",
    "SQRT": "Sqrt",
    "SIN": "Sin",
    "COS": "Cos",
    "LOGISTIC": "Sigmoid",
    "TANH": "Tanh",
    "ELU": "Elu",
    "HARD_SWISH": "HardSwish",
    "FLOOR": "Floor",
    "CEIL": "Ceil",
    "ROUND": "Round",
    "POW": "Pow",
}
_ON_BOOLS = {"LOGICAL_AND": "And", "LOGICAL_OR": "Or", "LOGICAL_NOT": "Not"}
_SAME_IN_ONNX = _ON_NUMBERS | _ON_REALS | _ON_BOOLS


@writes(*_ON_NUMBERS, dtypes=NUMBERS)
@writes(*_ON_REALS)
@writes(*_ON_BOOLS, dtypes=["bool"])
def same_op(out: GraphBuilder, node: Node, *operands: Value) -> None:
    finish(out, node, out.op(_SAME_IN_ONNX[node.op], *(real(out, x) for x in operands)))


@writes("NOT_EQUAL", dtypes=NUMBERS)
def not_equal(out: GraphBuilder, node: Node, a: Value, b: Value) -> None:
    finish(out, node, out.op("Not", out.op("Equal", real(out, a), real(out, b))))


@writes("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")
def clamp(out: GraphBuilder, node: Node, x: Value) -> None:
    finish(out, node, activated(out, real(out, x), node.op, x))


@writes("LEAKY_RELU")
def leaky_relu(out: GraphBuilder, node: Node, x: Value) -> None:
    finish(out, node, out.op("LeakyRelu", real(out, x), alpha=float(node.options.alpha)))


@writes("PRELU")
def prelu(out: GraphBuilder, node: Node, x: Value, alpha: Value) -> None:
    expect(x.shape == node.outputs[0].shape, "an alpha that is larger than the input")
    finish(out, node, out.op("PRelu", real(out, x), real(out, alpha)))


@writes("GELU")
def gelu(out: GraphBuilder, node: Node, x: Value) -> None:
    form = "tanh" if node.options.approximate else "none"
    finish(out, node, out.op("Gelu", real(out, x), approximate=form))


@writes("RSQRT")
def rsqrt(out: GraphBuilder, node: Node, x: Value) -> None:
    finish(out, node, out.op("Reciprocal", out.op("Sqrt", real(out, x))))


@writes("SQUARE", "SQUARED_DIFFERENCE")
def square(out: GraphBuilder, node: Node, a: Value, b: Value | None = None) -> None:
    base = out.op("Sub", real(out, a), real(out, b)) if b else real(out, a)
    finish(out, node, out.op("Mul", base, base))


@writes("QUANTIZE", "DEQUANTIZE", dtypes=(*REAL, "float16"))
def convert(out: GraphBuilder, node: Node, x: Value) -> None:
    finish(out, node, real(out, x))


@writes("CAST", dtypes=ANY)
def cast(out: GraphBuilder, node: Node, x: Value) -> None:
    (y,) = node.outputs
    out.bind(y, out.op("Cast", out.name(x), to=element_type(y.kind)))


@writes("SELECT_V2", dtypes=["float32", "int32", "int64"])
def select(out: GraphBuilder, node: Node, *operands: Value) -> None:
    out.bind(node.outputs[0], out.op("Where", *map(out.name, operands)))
