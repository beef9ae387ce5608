"""Elementwise arithmetic, comparisons and logic."""

import operator
from functools import reduce

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops import uint64
from onert_core.formats.onnx.symbol import Symbol

_WRAPPING = {"Add": "ADD", "Sub": "SUB", "Mul": "MUL"}
_COMPARISONS = {
    "Equal": "EQUAL",
    "Less": "LESS",
    "LessOrEqual": "LESS_EQUAL",
    "Greater": "GREATER",
    "GreaterOrEqual": "GREATER_EQUAL",
}
_LOGIC = {"And": "LOGICAL_AND", "Or": "LOGICAL_OR", "Xor": "NOT_EQUAL"}


@converts(*_WRAPPING)
def wrapping(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    if a.kind == "uint64":
        return uint64.signed(a).apply(_WRAPPING[node.op_type], uint64.signed(b)).cast("uint64")
    return a.apply(_WRAPPING[node.op_type], b)


@converts("Div")
def divide(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    if a.kind == "uint64":
        return uint64.divide(a, b)[0]
    if a.kind in ("int64", "uint32"):  # Integers round towards zero.
        return (a - _truncated_remainder(a, b)) // b
    return a / b


@converts("Mod", in_float32=True)
def modulo(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    if a.kind == "uint64":
        return uint64.divide(a, b)[1]
    return _truncated_remainder(a, b) if node.choice("fmod", (0, 1)) else a % b


def _truncated_remainder(a: Symbol, b: Symbol) -> Symbol:
    """The remainder that has the sign of `a`."""
    if a.is_float:
        size = abs(a) % abs(b)
        return (a < 0).where(-size, size)
    rest = a % b
    return (rest.differs(0) & (a < 0).differs(b < 0)).where(rest - b, rest)


@converts("Pow", in_float32=True)
def power(node: OnnxNode, base: Symbol, exponent: Symbol) -> Symbol:
    if exponent.data is not None and exponent.size == 1 and exponent.rank <= base.rank:
        if exponent.number() == 2:
            return base * base
        if exponent.number() == 3:
            return base * base * base
    if base.is_float:
        return base.apply("POW", exponent.cast(base.kind))
    if exponent.is_float:
        return base.cast("float64").apply("POW", exponent.cast("float64"))
    # A negative power of an integer is 0, unless the base is 1 or -1.
    exponent = exponent.cast(base.kind)
    result = _integer_power(base, abs(exponent))
    return ((exponent < 0) & abs(base).differs(1)).where(0, result)


def _integer_power(base: Symbol, exponent: Symbol) -> Symbol:
    if base.kind == "int32":
        return base.apply("POW", exponent)
    # Square and multiply. An exponent above 63 overflows, unless the base is -1, 0 or 1.
    exponent, result = exponent.minimum(62 + exponent % 2), base.like(1)
    for _ in range(6):
        result = result * (exponent % 2).equals(1).where(base, 1)
        base, exponent = base * base, exponent // 2
    return result


@converts("Max", "Min")
def extreme(node: OnnxNode, *parts: Symbol) -> Symbol:
    return reduce(Symbol.maximum if node.op_type == "Max" else Symbol.minimum, parts)


@converts("Sum", "Mean", in_float32=True)
def total(node: OnnxNode, *parts: Symbol) -> Symbol:
    result: Symbol = reduce(operator.add, parts)
    return result / len(parts) if node.op_type == "Mean" else result


@converts(*_COMPARISONS)
def compare(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    if a.kind == "uint64":
        a, b = uint64.ordered(a), uint64.ordered(b)
    return a.apply(_COMPARISONS[node.op_type], b)


@converts(*_LOGIC)
def logic(node: OnnxNode, a: Symbol, b: Symbol) -> Symbol:
    return a.apply(_LOGIC[node.op_type], b)


@converts("Not")
def negate(node: OnnxNode, x: Symbol) -> Symbol:
    return ~x


@converts("Where")
def where(node: OnnxNode, condition: Symbol, chosen: Symbol, other: Symbol) -> Symbol:
    if chosen.kind == "uint64":
        return condition.where(uint64.signed(chosen), uint64.signed(other))
    return condition.where(chosen, other)


@converts("IsNaN")
def is_nan(node: OnnxNode, x: Symbol) -> Symbol:
    return x.differs(x)


@converts("IsInf")
def is_infinite(node: OnnxNode, x: Symbol) -> Symbol:
    positive, negative = node["detect_positive"], node["detect_negative"]
    if positive and negative:
        return abs(x).equals(np.inf)
    return x.equals(np.inf if positive else -np.inf if negative else np.nan)
