"""Functions of one number. Those that our ops lack are written so that they keep their accuracy."""

import math
from collections.abc import Callable

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol

_OUR_OPS = {
    **{name: name.upper() for name in ("Ceil", "Cos", "Exp", "Floor", "Log", "Neg", "Relu")},
    **{name: name.upper() for name in ("Round", "Sin", "Sqrt")},
    "Erf": "Erf",
    "HardSwish": "HARD_SWISH",
}
_LARGE = 2.0**28
"""Above this, adding 1 to a square changes nothing, even in float64."""


@converts(*_OUR_OPS)
def same_op(node: OnnxNode, x: Symbol) -> Symbol:
    if node.op_type == "Relu" and x.kind not in ("float32", "float16"):
        return x.maximum(0)
    return x.apply(_OUR_OPS[node.op_type])


@converts("Abs")
def absolute(node: OnnxNode, x: Symbol) -> Symbol:
    return abs(x)


@converts("Sign")
def sign(node: OnnxNode, x: Symbol) -> Symbol:
    return x.apply("SIGN") if x.is_float else x.cast("float32").apply("SIGN")


def log1p(x: Symbol) -> Symbol:
    """Kahan's formula: the error of rounding 1 + x cancels in the ratio."""
    rounded = 1 + x
    exact = rounded.equals(1) | x.equals(np.inf)
    return exact.where(x, rounded.apply("LOG") * (x / (rounded - 1)))


def expm1(x: Symbol) -> Symbol:
    """Kahan's formula near 0, where exp(x) - 1 would cancel."""
    power = x.apply("EXP")
    near_zero = power.equals(1).where(x, (power - 1) * (x / power.apply("LOG")))
    return (abs(x) < 0.5).where(near_zero, power - 1)


def sigmoid(x: Symbol) -> Symbol:
    return 1 / (1 + (-x).apply("EXP")) if x.kind == "float64" else x.apply("LOGISTIC")


def tanh(x: Symbol) -> Symbol:
    if x.kind != "float64":
        return x.apply("TANH")
    power = expm1(-2 * abs(x))
    return _odd(x, -power / (power + 2))


@converts("Sigmoid", "Tanh")
def sigmoid_or_tanh(node: OnnxNode, x: Symbol) -> Symbol:
    return tanh(x) if node.op_type == "Tanh" else sigmoid(x)


def _cosine_of_arcsine(x: Symbol) -> Symbol:
    return ((1 - x) * (1 + x)).apply("SQRT")


def _odd(x: Symbol, of_size: Symbol) -> Symbol:
    """An odd function of x, from its value at |x|."""
    return (x < 0).where(-of_size, of_size)


def _cosh(x: Symbol) -> Symbol:
    root = (abs(x) * 0.5).apply("EXP")  # exp(x) overflows a little before cosh(x) does
    return root * 0.5 * root + 0.5 / root / root


def _asinh(x: Symbol) -> Symbol:
    size, square = abs(x), x * x
    small = log1p(size + square / (1 + (1 + square).apply("SQRT")))
    return _odd(x, (size > _LARGE).where(size.apply("LOG") + math.log(2), small))


def _acosh(x: Symbol) -> Symbol:
    small = log1p(x - 1 + (x - 1).apply("SQRT") * (x + 1).apply("SQRT"))
    return (x > _LARGE).where(x.apply("LOG") + math.log(2), small)


_FORMULAS: dict[str, Callable[[Symbol], Symbol]] = {
    "Reciprocal": lambda x: 1 / x,
    "Log1p": log1p,
    "Expm1": expm1,
    "Tan": lambda x: x.apply("SIN") / x.apply("COS"),
    "Asin": lambda x: x.apply("ATAN2", _cosine_of_arcsine(x)),
    "Acos": lambda x: _cosine_of_arcsine(x).apply("ATAN2", x),
    "Atan": lambda x: x.apply("ATAN2", np.ones(x.shape)),
    "Sinh": lambda x: tanh(x) * _cosh(x),
    "Cosh": _cosh,
    "Asinh": _asinh,
    "Acosh": _acosh,
    "Atanh": lambda x: _odd(x, 0.5 * log1p(2 * abs(x) / (1 - abs(x)))),
}


@converts(*_FORMULAS, in_float32=True)
def by_formula(node: OnnxNode, x: Symbol) -> Symbol:
    return _FORMULAS[node.op_type](x)
