"""The named rules by which a quantized op rounds its result to a code.

Most quantized ops end by scaling an integer accumulator by a real multiplier M. Runtimes agree on
the accumulator, and differ in how they hold M and round the product. `docs/accuracy.md` defines
each rule.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from onert_core.dtypes import Array
from onert_core.util.errors import ConfigError, Error, reason_of

RuleFunction: TypeAlias = Callable[[Array, Array], Any]
"""A user's rule. It takes int64 accumulators and float64 multipliers, and returns integers."""

_F = TypeVar("_F", bound=RuleFunction)


class ScaledSum(NamedTuple):
    """Accumulators, with M as computed in float64 and as computed in float32."""

    total: Array
    multiplier: Array
    multiplier32: Array
    multiplier_of_product32: Array
    """M in float64, but a product of two per-tensor scales is first rounded to float32."""


Rescale: TypeAlias = Callable[[ScaledSum], Array]
"""Gives the rounded products, in steps from the result's zero point."""


def ties_away(real: Array) -> Array:
    return np.trunc(real + np.copysign(0.5, real))


def _fixed_point(multiplier: Array) -> tuple[Array, Array]:
    """q and e with M = q * 2^(e - 31)."""
    fraction, exponent = np.frexp(np.asarray(multiplier, np.float64))
    q = ties_away(fraction * 2.0**31)
    q, exponent = np.where(q == 2**31, 2**30, q), exponent + (q == 2**31)
    q = np.where(exponent < -31, 0, q)
    return q.astype(np.int64), exponent.clip(-31, 30).astype(np.int64)


def _widened_for(total: Array, factor: Any) -> Array:
    """The accumulators, as Python's integers if a product with `factor` may not fit in int64."""
    fits = (np.abs(total, dtype=np.float64) * factor < 2.0**62).all()
    return total if fits else total.astype(object)


def _double(total: Array, multiplier: Array, ties_up: bool) -> Array:
    q, exponent = _fixed_point(multiplier)
    total = _widened_for(total, q * 2.0 ** exponent.clip(0))
    high = ((total << exponent.clip(0)) * q + 2**30) >> 31
    shift = (-exponent).clip(0)
    half = (1 << shift) >> 1
    return (high + half - (0 if ties_up else (high < 0) & (half > 0))) >> shift


def _single(scaled: ScaledSum) -> Array:
    q, exponent = _fixed_point(scaled.multiplier)
    return (_widened_for(scaled.total, q) * q + (1 << (30 - exponent))) >> (31 - exponent)


def _single_16_bit(scaled: ScaledSum) -> Array:
    q, exponent = _fixed_point(scaled.multiplier)
    short, shift = np.minimum((q + 2**15) >> 16, 2**15 - 1), (15 - exponent).clip(1)
    return (_widened_for(scaled.total, short) * short + (1 << (shift - 1))) >> shift


def _in_float32(scaled: ScaledSum) -> Array:
    return (scaled.total.astype(np.float32) * scaled.multiplier32).astype(np.float64)


SCALING_RULES: Mapping[str, Rescale] = {
    "double": lambda p: _double(p.total, p.multiplier, ties_up=False),
    "double-up": lambda p: _double(p.total, p.multiplier, ties_up=True),
    "float32, ties to even": lambda p: np.rint(_in_float32(p)),
    "single": _single,
    "float64, ties away": lambda p: ties_away(p.total * p.multiplier),
    "float64, ties to even": lambda p: np.rint(p.total * p.multiplier),
    "float32, ties away": lambda p: ties_away(_in_float32(p)),
    "double, float32 multiplier": lambda p: _double(p.total, p.multiplier32, ties_up=False),
    "double-up, float32 multiplier": lambda p: _double(p.total, p.multiplier32, ties_up=True),
    "double, float32 product of scales": lambda p: _double(
        p.total, p.multiplier_of_product32, ties_up=False
    ),
    "single, 16-bit multiplier": _single_16_bit,
    "single, multiplier in 256ths": lambda p: (p.total * np.rint(p.multiplier * 256) + 128) // 256,
    "float64, ties up": lambda p: np.floor(p.total * p.multiplier + 0.5),
}
"""The rules for an accumulator and its multiplier."""

NEAREST_RULES: Mapping[str, Callable[[Array], Array]] = {
    "float64, ties away": ties_away,
    "float64, ties to even": np.rint,
    "float64, ties up": lambda real: np.floor(real + 0.5),
}
"""The rules that can round any op's real value, given in steps."""

SHORT_SUM = "21-bit multipliers, ties up"
RECIPROCAL = "float32 reciprocal, ties to even"
BUILT_IN = (*SCALING_RULES, SHORT_SUM, RECIPROCAL)

registered: dict[str, RuleFunction] = {}
"""The users' own rules, by name."""


def rounding_rule(name: str) -> Callable[[_F], _F]:
    """Register a function as a rounding rule, which declarations can then name.

    It takes int64 accumulators and an array of their float64 multipliers. It returns the rounded
    products. The judge adds the zero point, and clamps.

    >>> import numpy as np, onert_core as oc
    >>> @oc.rounding_rule("ties down")
    ... def ties_down(total, multiplier):
    ...     return np.ceil(total * multiplier - 0.5)
    >>> oc.Backend("mine").declare("CONV_2D:qint8", rule="ties down")
    """
    if not isinstance(name, str) or not name.strip():
        raise ConfigError('a rounding rule needs a name: write @oc.rounding_rule("my rule").')
    if name in BUILT_IN:
        raise ConfigError(f'the rule name "{name}" is taken. Choose another.')

    def register(function: _F) -> _F:
        registered[name] = function
        return function

    return register


def rule_name(rule: str | RuleFunction) -> str:
    return rule if isinstance(rule, str) else getattr(rule, "__name__", type(rule).__name__)


def rescaler(rule: str | RuleFunction) -> Rescale:
    """The function of a built-in scaling rule, of a registered one, or of a user's function."""
    if isinstance(rule, str) and rule in SCALING_RULES:
        return SCALING_RULES[rule]
    function = registered[rule] if isinstance(rule, str) else rule

    def rescale(scaled: ScaledSum) -> Array:
        multiplier = np.broadcast_to(scaled.multiplier, scaled.total.shape)
        try:
            steps = np.asarray(function(scaled.total.copy(), multiplier), np.float64)
        except Exception as error:
            problem = reason_of(error)
            raise _rule_error(rule, f"failed: {problem}") from error
        if steps.shape != scaled.total.shape or (steps != np.rint(steps)).any():
            raise _rule_error(rule, "did not return one whole number for each accumulator.")
        return steps

    return rescale


def _rule_error(rule: str | RuleFunction, problem: str) -> Error:
    return ConfigError(
        f'the rule "{rule_name(rule)}" {problem} A rule takes two NumPy arrays, the accumulators '
        "and their multipliers, and returns the rounded products."
    )
