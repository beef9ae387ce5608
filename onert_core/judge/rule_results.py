"""What a quantized op's result is under a rounding rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, around, before_activation
from onert_core.dtypes import QUANTIZED_KINDS, Array
from onert_core.ir.graph import Node
from onert_core.numerics import rules
from onert_core.numerics.rules import RuleFunction, ScaledSum
from onert_core.numerics.scope import RESCALING_OPS, scales_products

_EXTREMES = (-1e200, 1e200)
"""Real values beyond every clamp."""


class FollowsRule(Contract):
    """Requires the rule's own result. Where the op's contract is open, it stays open."""

    def __init__(self, contract: Contract, rule: str | RuleFunction) -> None:
        self._contract, self._rule = contract, rule

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        node, (standard,) = probe.node, self._contract.allowed(probe)
        (out,) = node.outputs
        real = before_activation(probe)[0] if standard.real is None else standard.real
        everywhere = np.ones(real.shape, bool)
        steps = RuleResults(probe, real, everywhere).steps(self._rule).reshape(real.shape)
        codes = steps + (out.quantization.broadcast(real.shape)[1] if out.quantization else 0)
        # An activation's bound may lie on a tie, and then both codes are legal for it.
        least, greatest = (around(node, out, np.full(real.shape, end), 0) for end in _EXTREMES)
        low = np.clip(codes, least.low, greatest.low)
        high = np.clip(codes, least.high, greatest.high)
        if node.op.startswith("RELU"):  # The rule does not apply to the op's own bounds.
            clamped = real != probe.real_inputs[0]
            low, high = np.where(clamped, standard.low, low), np.where(clamped, standard.high, high)
        return [Allowed(np.asarray(low), np.asarray(high), standard.unspecified, real)]


class RuleResults:
    """Rounds the `chosen` elements of one call's result by any rule that the op can have."""

    def __init__(self, probe: Probe, real: Array, chosen: Array) -> None:
        self._probe, self._node, self._chosen = probe, probe.node, chosen
        self._real = np.asarray(real)[chosen]
        out = probe.node.outputs[0]
        assert out.quantization is not None
        self._scale = self._pick(out.quantization.broadcast(chosen.shape)[0])
        self._scaled = self._as_scaled_sum()

    def steps(self, rule: str | RuleFunction) -> Array:
        """The results before any clamp, in steps from the zero point."""
        if rule == rules.SHORT_SUM:
            return self._short_sum()
        if self._scaled:
            return np.asarray(rules.rescaler(rule)(self._scaled), np.float64)
        if isinstance(rule, str) and rule in rules.NEAREST_RULES:
            return rules.NEAREST_RULES[rule](self._real / self._scale)
        if self._node.op in ("ADD", "SUB"):
            return self._aligned_sum(rules.rescaler(rule))
        x, scale = self._real.astype(np.float32), self._scale.astype(np.float32)
        quotient = (x * (1 / scale) if rule == rules.RECIPROCAL else x / scale).astype(np.float64)
        return rules.ties_away(quotient) if rule == "float32, ties away" else np.rint(quotient)

    def _pick(self, array: Any) -> Array:
        return np.broadcast_to(array, self._chosen.shape)[self._chosen]

    def _as_scaled_sum(self) -> ScaledSum | None:
        """Recover the integer accumulators from the real values."""
        if (factors := _accumulator_factors(self._node)) is None:
            return None
        first, second, count = map(self._pick, factors)
        unit = first * second / count
        total = np.rint(np.where(unit == 0, 0, self._real / unit))
        product = first.astype(np.float32) * second.astype(np.float32)
        narrow = product / self._scale.astype(np.float32) / count.astype(np.float32)
        mixed = (unit if np.ndim(factors[1]) else product / count) / self._scale
        return ScaledSum(np.nan_to_num(total).astype(np.int64), unit / self._scale, narrow, mixed)

    def _operand_steps(self) -> list[Array]:
        pairs = zip(self._node.inputs, self._probe.inputs, strict=True)
        a, b = (self._pick(codes.astype(np.int64) - value.zero_point) for value, codes in pairs)
        return [a, b]

    def _combined(self, a: Array, b: Array) -> Array:
        return a + b if self._node.op == "ADD" else a - b

    def _short_sum(self) -> Array:
        """XNNPACK's sum: the larger ratio of scales gets 21 bits, and one shift rounds."""
        node = self._node
        ratios = [np.float32(v.scale) / np.float32(node.outputs[0].scale) for v in node.inputs]
        shift = int(np.clip(21 - np.frexp(max(ratios))[1], 1, 40))
        a, b = (
            steps * np.rint(ratio * 2.0**shift).astype(np.int64)
            for steps, ratio in zip(self._operand_steps(), ratios, strict=True)
        )
        return (self._combined(a, b) + (1 << (shift - 1))) >> shift

    def _aligned_sum(self, rescale: rules.Rescale) -> Array:
        """LiteRT's sum: shift both operands left, bring them to one scale, add, and scale again."""
        node = self._node

        def scaled(total: Array, multiplier: float) -> Array:
            wide = np.full(total.shape, multiplier)
            steps = rescale(ScaledSum(total, wide, wide.astype(np.float32), wide))
            return np.asarray(steps, np.int64)

        shift = 15 if node.dtype == "qint16" else 20
        common = 2 * max(value.scale for value in node.inputs)
        a, b = (
            scaled(steps << shift, value.scale / common)
            for steps, value in zip(self._operand_steps(), node.inputs, strict=True)
        )
        return scaled(self._combined(a, b), common / 2**shift / node.outputs[0].scale)


def _accumulator_factors(node: Node) -> tuple[Any, Any, int] | None:
    """Two scales and a count. One unit of the accumulator is their product, over the count."""
    options = node.options
    x = node.inputs[options.dtype_operand or 0]
    if x.kind not in QUANTIZED_KINDS:
        return None
    if scales_products(type(options)):
        return x.scale, node.inputs[options.weights_operand or 1].scale, 1
    if node.op not in RESCALING_OPS:
        return None
    assert x.quantization is not None
    if node.op == "QUANTIZE":
        return x.quantization.broadcast(x.shape)[0], 1.0, 1
    count = x.size // max(node.outputs[0].size, 1) if node.op == "MEAN" else 1
    return x.scale, 1.0, max(count, 1)
