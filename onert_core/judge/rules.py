"""Name the rounding rule that reproduces a quantized result exactly.

A quantized op ends by scaling an integer accumulator by a real multiplier M. Runtimes agree on
the accumulator, and differ in how they hold M and round the product.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core.dtypes import QUANTIZED_KINDS, Array
from onert_core.ir.graph import Node
from onert_core.judge.compare import Comparison
from onert_core.judge.real import RealProbe


@dataclass(frozen=True)
class ScaledSum:
    """Accumulators, with M as computed in float64 and as computed in float32."""

    total: Array
    multiplier: Array
    multiplier32: Array


def _ties_away(real: Array) -> Array:
    return np.trunc(real + np.copysign(0.5, real))


def _fixed_point(multiplier: Array) -> tuple[Array, Array]:
    """q and e with M = q * 2^(e - 31)."""
    fraction, exponent = np.frexp(multiplier)
    q = np.where(exponent < -31, 0, _ties_away(fraction * 2.0**31))
    return q.astype(np.int64), exponent.clip(-31, 30).astype(np.int64)


def _double(total: Array, multiplier: Array, ties_up: bool) -> Array:
    q, exponent = _fixed_point(multiplier)
    high = ((total << exponent.clip(0)) * q + 2**30) >> 31
    shift = (-exponent).clip(0)
    half = (1 << shift) >> 1
    return (high + half - (0 if ties_up else (high < 0) & (half > 0))) >> shift


def _single(scaled: ScaledSum) -> Array:
    q, exponent = _fixed_point(scaled.multiplier)
    return (scaled.total * q + (1 << (30 - exponent))) >> (31 - exponent)


def _single_16_bit(scaled: ScaledSum) -> Array:
    q, exponent = _fixed_point(scaled.multiplier)
    short, shift = np.minimum((q + 2**15) >> 16, 2**15 - 1), (15 - exponent).clip(1)
    return (scaled.total * short + (1 << (shift - 1))) >> shift


def _in_float32(scaled: ScaledSum) -> Array:
    return (scaled.total.astype(np.float32) * scaled.multiplier32).astype(np.float64)


RULES: Mapping[str, Callable[[ScaledSum], Array]] = {
    "double": lambda p: _double(p.total, p.multiplier, ties_up=False),
    "double-up": lambda p: _double(p.total, p.multiplier, ties_up=True),
    "float32, ties to even": lambda p: np.rint(_in_float32(p)),
    "single": _single,
    "float64, ties away": lambda p: _ties_away(p.total * p.multiplier),
    "float64, ties to even": lambda p: np.rint(p.total * p.multiplier),
    "float32, ties away": lambda p: _ties_away(_in_float32(p)),
    "double, float32 multiplier": lambda p: _double(p.total, p.multiplier32, ties_up=False),
    "double-up, float32 multiplier": lambda p: _double(p.total, p.multiplier32, ties_up=True),
    "single, 16-bit multiplier": _single_16_bit,
    "single, multiplier in 256ths": lambda p: (p.total * np.rint(p.multiplier * 256) + 128) // 256,
}
"""`docs/accuracy.md` defines them."""

_NEAREST: Mapping[str, Callable[[Array], Array]] = {
    "float64, ties away": _ties_away,
    "float64, ties to even": np.rint,
    "float64, ties up": lambda real: np.floor(real + 0.5),
}


class RuleTally:
    """Records the channels on which each rule has given the backend's results in every call."""

    def __init__(self) -> None:
        self._fits: dict[str, Array] | None = None

    def add(self, probe: RealProbe, found: Comparison) -> None:
        """Record one legal result of a node for which `has_rule` is true."""
        if found.real is None:
            return
        # Where only one code is legal, every rule gives it.
        free = found.low < found.high
        channels = found.got.shape[-1] if found.got.ndim else 1
        channel = np.broadcast_to(np.arange(channels), free.shape or (1,)).reshape(free.shape)[free]
        zero_point = np.broadcast_to(found.value.zero_point, free.shape)[free]
        fits: dict[str, Array] = {}
        with np.errstate(all="ignore"):
            for name, steps in _candidates(probe, found.real[free], free):
                codes = np.clip(steps + zero_point, found.low[free], found.high[free])
                misses = np.bincount(channel[codes != found.got[free]], minlength=channels)
                fits.setdefault(name, misses == 0)
        if self._fits is not None:
            fits = {n: _both(fit, self._fits[n]) for n, fit in fits.items() if n in self._fits}
        self._fits = fits

    @property
    def fitting(self) -> list[str]:
        return [name for name, fit in (self._fits or {}).items() if fit.all()]

    def name(self, votes: Mapping[str, int]) -> str | None:
        """The fitting rule with the most `votes`, or else a pair for a vector loop and its tail."""
        if self.fitting:
            return max(self.fitting, key=lambda name: votes.get(name, 0))
        fits = self._fits or {}
        for head, fit in fits.items():
            for width in (8, 4, 16, 32):
                split = fit.size - fit.size % width
                tails = (name for name, other in fits.items() if other[split:].all())
                if split and fit[:split].all() and (tail := next(tails, None)):
                    return f"{head}, but {tail} from channel {split}"
        return None


def has_rule(node: Node) -> bool:
    """Whether the node rounds a real value to the codes of its one, per-tensor, result."""
    if len(node.outputs) != 1 or node.options.on_codes:
        return False
    return node.outputs[0].kind in QUANTIZED_KINDS and np.ndim(node.outputs[0].scale) == 0


def _both(a: Array, b: Array) -> Array:
    """A dynamic shape may change the channels; then a rule must fit them all."""
    return a & b if a.shape == b.shape else a & b.all()


def _candidates(probe: RealProbe, real: Array, free: Array) -> Iterator[tuple[str, Array]]:
    """What each rule gives for the `free` elements, in steps from the zero point."""
    (out,) = probe.node.outputs
    if scaled := _as_scaled_sum(probe.node, real, free):
        yield from ((name, rule(scaled)) for name, rule in RULES.items())
    if probe.node.op in ("ADD", "SUB"):
        yield "21-bit multipliers, ties up", _short_sum(probe)[free]
    if probe.inputs[0].dtype == np.float32:
        quotient = real.astype(np.float32) / np.float32(out.scale)
        yield "float32, ties away", _ties_away(quotient.astype(np.float64))
        yield "float32, ties to even", np.rint(quotient)
        inverse = np.float32(1) / np.float32(out.scale)
        yield "float32 reciprocal, ties to even", np.rint(real.astype(np.float32) * inverse)
    yield from ((name, rule(real / out.scale)) for name, rule in _NEAREST.items())


def _as_scaled_sum(node: Node, real: Array, free: Array) -> ScaledSum | None:
    """Recover the integer accumulators, by finding the scale at which the values are whole."""
    (out,) = node.outputs
    operands = [v for v in node.inputs if v and v.kind in QUANTIZED_KINDS]
    scales = [v.scale for v in operands if np.shape(v.scale) in ((), out.shape[-1:])]
    if not scales or len(scales) != len(operands):
        return None
    averaged = max(operands[0].size // max(out.size, 1), 1)
    choices = [(scales[0], scales[1], 1)] if len(scales) == 2 else []
    for first, second, count in (*choices, (scales[0], 1.0, 1), (scales[0], 1.0, averaged)):
        unit = np.broadcast_to(first * second / count, out.shape)[free]
        total = np.where(unit == 0, 0, real / unit)
        if np.all(np.abs(total - np.rint(total)) < 1e-3):
            narrow: Any = np.float32(first) * np.float32(second) / np.float32(out.scale)
            narrow = np.broadcast_to(narrow / np.float32(count), out.shape)[free]
            return ScaledSum(np.rint(total).astype(np.int64), unit / out.scale, narrow)
    return None


def _short_sum(probe: RealProbe) -> Array:
    """XNNPACK's sum: the larger ratio of scales gets 21 bits, and one shift rounds the total."""
    node = probe.node
    ratios = [np.float32(value.scale) / np.float32(node.outputs[0].scale) for value in node.inputs]
    shift = int(np.clip(21 - np.frexp(max(ratios))[1], 1, 40))
    a, b = (
        (codes.astype(np.int64) - value.zero_point) * np.rint(ratio * 2.0**shift).astype(np.int64)
        for value, codes, ratio in zip(node.inputs, probe.inputs, ratios, strict=True)
    )
    return np.asarray(((a + b if node.op == "ADD" else a - b) + (1 << (shift - 1))) >> shift)
