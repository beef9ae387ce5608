"""Transcendental functions on vectors of F32, each within a few units in the last place."""

import math
import operator
from collections.abc import Sequence
from functools import cache

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import (
    F32,
    F64,
    I32,
    I64,
    Expr,
    Var,
    absolute,
    as_expr,
    clamp,
    fma,
    intrinsic,
    loop,
    maximum,
    reduce_lanes,
    select,
    when,
)

_LOG_2_HIGH = 0.693359375  # has so few bits that its product with an exponent is exact
_LOG_2_LOW = math.log(2) - _LOG_2_HIGH
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's low bits
_ZERO_POWER = -88.0  # it gives the exponent field 0, and so the result 0
_WIDE_ROUNDER = 1.5 * 2**52
_PI_HIGH = round(math.pi * 2**28) / 2**28  # few bits, so that its multiples are exact
_PI_LOW = math.pi - _PI_HIGH + math.sin(math.pi)  # sin(pi) is the rounding error of math.pi
_MAX_ANGLE = 2.0**20  # larger angles go to the C library


def exp(x: Expr) -> Expr:
    power, rest = _reduced(clamp(x, -104.0, 89.0))
    half = power >> 1  # scaling in two steps can produce denormals and infinity
    return (rest + 1.0) * _two_to(half) * _two_to(power - half)


def exp_of_negative(x: Expr, halvings: int = 0) -> Expr:
    """exp(x) / 2^halvings for x <= 0, with results below 2^-126.5 flushed to 0."""
    x = maximum(_ZERO_POWER + halvings * math.log(2), x)
    lifted, r = _lifted(x, _ROUNDER + 127 - halvings)  # 2^n's exponent field
    return _polynomial(r, _exp_coefficients()) * _power_in(lifted)


def exp2_of_negative(x: Expr, halvings: int = 0) -> Expr:
    """2^(x - halvings), flushed like `exp_of_negative`. It is cheaper, and off by up to 2 ULP."""
    x, rounder = maximum(halvings - 127.0, x), _ROUNDER + 127 - halvings
    lifted = x + rounder
    return _polynomial(x - (lifted - rounder), _exp2_coefficients()) * _power_in(lifted)


def expm1_of_negative(x: Expr) -> Expr:
    power, rest = _reduced(maximum(-20.0, x))
    scale = _two_to(power)
    return fma(rest, scale, scale - 1.0)


def logistic(x: Expr) -> Expr:
    decay = exp_of_negative(-absolute(x))
    return select(x > 0.0, 1.0, decay) / (decay + 1.0)


def tanh(x: Expr) -> Expr:
    drop = expm1_of_negative(absolute(x) * -2.0)
    return intrinsic("copysign", drop / (drop + 2.0), x)


def log(x: Expr) -> Expr:
    """With x = m * 2^n and s = (m - 1) / (m + 1), log(m) = 2 (s + s^3 / 3 + s^5 / 5 + ...)."""
    tiny = x < 2.0**-126
    bits = select(tiny, x * 2.0**23, x).bitcast(I32)
    power = bits - 0x3F3504F3 >> 23  # so that m is between sqrt(1/2) and sqrt(2)
    excess = (bits - (power << 23)).bitcast(F32) - 1.0
    n = select(tiny, power - 23, power).to(F32)
    s = excess / (excess + 2.0)
    series = s * s * _polynomial(s * s, [2 / 3, 2 / 5, 2 / 7, 2 / 9])
    result = fma(n, _LOG_2_HIGH, excess - fma(s, excess - series, n * -_LOG_2_LOW))
    result = select(x < math.inf, result, x)
    return select(x < 0.0, math.nan, select(x.eq(0.0), -math.inf, result))


def gelu(x: Expr) -> Expr:
    """x times the normal CDF."""
    tail = _normal_tail(absolute(x))
    return x * select(x < 0.0, tail, 1.0 - tail)


def erf(x: Expr) -> Expr:
    """Its Taylor series near 0, where 1 minus the tails would cancel."""
    series = [
        2 / math.sqrt(math.pi) * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(10)
    ]
    far = fma(_normal_tail(absolute(x) * math.sqrt(2)), -2.0, 1.0)
    return select(absolute(x) < 0.9, x * _polynomial(x * x, series), intrinsic("copysign", far, x))


def _normal_tail(size: Expr) -> Expr:
    """The share of the normal distribution above `size`. Its error is absolute, about 1e-7."""
    return exp2_of_negative(size * _polynomial(size, _tail_coefficients()), halvings=1)


def approximate_gelu(x: Expr) -> Expr:
    """x (1 + tanh(u)) / 2 = x logistic(2u)."""
    gain = 2 * math.sqrt(2 / math.pi)
    return x * logistic(x * fma(x * x, 0.044715 * gain, gain))


def sin(x: Expr) -> Expr:
    return _sine(x, "sin", 0.0)


def cos(x: Expr) -> Expr:
    return _sine(x, "cos", 0.5)


def _sine(x: Expr, name: str, phase: float) -> Expr:
    """With x = (n - phase) pi + r and |r| <= pi / 2, it is sin(r), negated if n is odd."""
    wide = x.to(F64)
    lifted = fma(wide, 1 / math.pi, phase) + _WIDE_ROUNDER
    turns = lifted - _WIDE_ROUNDER - phase
    r = fma(turns, -_PI_LOW, fma(turns, -_PI_HIGH, wide))
    series = r * _polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)])
    result = Var((series.bitcast(I64) ^ lifted.bitcast(I64) << 63).bitcast(F64).to(F32))
    is_far = absolute(x) > _MAX_ANGLE
    with when(reduce_lanes(is_far, operator.or_)), loop(x.lanes) as lane:
        position = as_expr(lane).to(I32)
        exact = select(is_far[position], intrinsic(name, x[position]), result.value[position])
        result.value = result.value.with_lane(position, exact)
    return select(x.eq(0.0), x, result.value) if name == "sin" else result.value


@cache
def _tail_coefficients() -> list[float]:
    """Twice the tail above x is 2^(x p(x)). The fitted p has degree 7, and keeps falling."""
    x = np.linspace(0, 7, 200)[1:]
    tails = np.array([math.erfc(each / math.sqrt(2)) for each in x])
    return _fitted(x, np.log2(tails) / x, 7, weights=tails * x)


@cache
def _exp2_coefficients() -> list[float]:
    """2^r = 1 + r p(r) for |r| <= 1 / 2. The polynomial p is fitted, with degree 4."""
    r = np.cos(np.linspace(0, math.pi, 64)) / 2  # denser at the ends, which evens out the error
    return [1.0, *_fitted(r, (2**r - 1) / r, 4, weights=abs(r) / 2**r)]


def _fitted(x: Array, y: Array, degree: int, weights: Array) -> list[float]:
    return np.polynomial.polynomial.polyfit(x, y, degree, w=weights).astype(float).tolist()


@cache
def _exp_coefficients() -> list[float]:
    """exp(r) = 1 + r p(r) for |r| <= log(2) / 2. The polynomial p is fitted, with degree 5."""
    domain = -math.log(2) / 2, math.log(2) / 2
    fit = np.polynomial.Chebyshev.interpolate(lambda r: np.expm1(r) / r, 5, domain)
    return [1.0, *fit.convert(kind=np.polynomial.Polynomial).coef.astype(float).tolist()]


def _lifted(x: Expr, rounder: float) -> tuple[Expr, Expr]:
    """`n + rounder` and `r`, where x = n log(2) + r and |r| <= log(2) / 2."""
    lifted = fma(x, 1 / math.log(2), rounder)
    n = lifted - rounder
    return lifted, fma(n, -_LOG_2_LOW, fma(n, -_LOG_2_HIGH, x))


def _reduced(x: Expr) -> tuple[Expr, Expr]:
    """`n` and exp(r) - 1, where x = n log(2) + r and |r| <= log(2) / 2."""
    lifted, r = _lifted(x, _ROUNDER)
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, 8)])
    return lifted.bitcast(I32) - 0x4B400000, fma(series, r * r, r)


def _power_in(lifted: Expr) -> Expr:
    """The power of two whose exponent field is in the low bits of `lifted`."""
    return (lifted.bitcast(I32) << 23).bitcast(F32)


def _two_to(power: Expr) -> Expr:
    return (power + 127 << 23).bitcast(F32)


def _polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """Evaluate a polynomial of degree 1 or more. The constant coefficient comes first."""
    total = fma(x, coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        total = fma(total, x, coefficient)
    return total
