"""Activations and other unary functions of floats. A few take integers too."""

from collections.abc import Callable
from functools import partial

import numpy as np

from onert_cpu_llvm.emit import Expr, absolute, clamp, intrinsic, select
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics import real_math
from onert_cpu_llvm.numerics.activations import RANGES

_SINGLE = ("float32", "float16")
_SIGNED = (*_SINGLE, "float64", "int8", "int16", "int32", "int64")

# Each entry is the function and its `Elementwise.cost`.
_EXACT: dict[str, tuple[Callable[[Expr], Expr], int]] = {
    "ABS": (absolute, 1),
    "NEG": (lambda x: -x, 1),
    "SQUARE": (lambda x: x * x, 1),
    "SIGN": (lambda x: select(x > 0, 1, select(x < 0, -1, x)), 4),
}
_REAL: dict[str, tuple[Callable[[Expr], Expr], int]] = {
    "CEIL": (partial(intrinsic, "ceil"), 1),
    "FLOOR": (partial(intrinsic, "floor"), 1),
    "ROUND": (partial(intrinsic, "rint"), 1),
    "SQRT": (partial(intrinsic, "sqrt"), 12),
    "RSQRT": (lambda x: 1.0 / intrinsic("sqrt", x), 20),
    "SIN": (real_math.sin, 30),
    "COS": (real_math.cos, 30),
    "EXP": (real_math.exp, 22),
    "LOG": (real_math.log, 32),
    "LOGISTIC": (real_math.logistic, 26),
    "TANH": (real_math.tanh, 26),
    "GELU": (real_math.gelu, 24),
    "Erf": (real_math.erf, 36),
    "ELU": (lambda x: select(x < 0.0, real_math.expm1_of_negative(x), x), 20),
    "HARD_SWISH": (lambda x: x * (clamp(x + 3.0, 0.0, 6.0) * (1 / 6)), 5),
}


@lowers(*_EXACT, dtypes=_SIGNED)
@lowers(*_REAL, dtypes=_SINGLE)
class UnaryFunction(Elementwise):
    @property
    def cost(self) -> int:
        return (_EXACT.get(self.node.op) or _REAL[self.node.op])[1]

    def formula(self) -> Formula:
        if self.node.op == "GELU" and self.node.options.approximate:
            return Formula(real_math.approximate_gelu)
        return Formula((_EXACT.get(self.node.op) or _REAL[self.node.op])[0])


@lowers(*(name for name in RANGES if name != "NONE"), dtypes=_SINGLE)
class Clamp(Elementwise):
    def formula(self) -> Formula:
        low, high = RANGES[self.node.op]
        return Formula(clamp, low=low, high=high)


@lowers("LEAKY_RELU", "PRELU", dtypes=_SINGLE)
class LeakyActivation(Elementwise):
    @property
    def cost(self) -> int:
        return 3

    def formula(self) -> Formula:
        if self.node.op == "PRELU":
            return Formula(_prelu)
        return Formula(_leaky_relu, alpha=np.float32(self.node.options.alpha))


def _prelu(x: Expr, alpha: Expr) -> Expr:
    return select(x < 0.0, x * alpha, x)


def _leaky_relu(x: Expr, alpha: Expr) -> Expr:
    return select(x > 0.0, x, x * alpha)
