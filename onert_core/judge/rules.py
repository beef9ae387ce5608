"""Name the rounding rule that reproduces a quantized result exactly."""

from collections.abc import Mapping

import numpy as np

from onert_core.dtypes import QUANTIZED_KINDS, Array
from onert_core.ir.graph import Node
from onert_core.judge.compare import Comparison
from onert_core.judge.judgement import Judge, Judgement
from onert_core.judge.real import RealProbe
from onert_core.judge.rule_results import RuleResults
from onert_core.judge.verdict import Verdict
from onert_core.numerics import rules
from onert_core.numerics.scope import applies


class RuleTally:
    """Records the channels on which each rule has given the backend's results in every call."""

    def __init__(self) -> None:
        self.declared: str | None = None
        """The rule that the backend declares, if any. Then no other is looked for."""
        self._fits: dict[str, Array] | None = None

    def add_call(self, judge: Judge, judgement: Judgement) -> None:
        """Record one judged call of any node."""
        if (declared := judge.probe.arithmetic.rule) is not None:
            self.declared = rules.rule_name(declared)
        elif has_rule(judge.probe.node) and self._needs(judgement.verdict):
            for found in judgement.comparisons or judge.audit().comparisons:
                self.add(judge.probe, found)

    def add(self, probe: RealProbe, found: Comparison) -> None:
        """Record one legal result of a node for which `has_rule` is true."""
        if found.real is None or not found.got.size:
            return
        # Where only one code is legal, every rule gives it.
        free = found.low < found.high
        channels = found.got.shape[-1] if found.got.ndim else 1
        channel = np.broadcast_to(np.arange(channels), free.shape or (1,)).reshape(free.shape)[free]
        zero_point = np.broadcast_to(found.value.zero_point, free.shape)[free]
        fits: dict[str, Array] = {}
        with np.errstate(all="ignore"):
            results = RuleResults(probe, found.real, np.asarray(free))
            for name in possible_rules(probe.node):
                codes = np.clip(results.steps(name) + zero_point, found.low[free], found.high[free])
                misses = np.bincount(channel[codes != found.got[free]], minlength=channels)
                fits[name] = misses == 0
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

    def _needs(self, verdict: Verdict) -> bool:
        """While a rule fits, it must also reproduce the calls that equal the reference."""
        if verdict is Verdict.IDENTICAL:
            return any(fit.any() for fit in (self._fits or {}).values())
        return verdict is Verdict.ROUNDING


def has_rule(node: Node) -> bool:
    """Whether the node rounds a real value to the codes of its one, per-tensor, result."""
    if len(node.outputs) != 1 or node.options.on_codes:
        return False
    return node.outputs[0].kind in QUANTIZED_KINDS and np.ndim(node.outputs[0].scale) == 0


def _both(a: Array, b: Array) -> Array:
    """The channels that a rule fits in both. If their number differs, it must fit all of `b`."""
    return a & b if a.shape == b.shape else a & b.all()


def possible_rules(node: Node) -> list[str]:
    """The names of the rules that the node's op can follow, the users' own last."""
    names = (*rules.BUILT_IN, *rules.registered)
    return [name for name in names if applies("rule", name, type(node.options), node.dtype, True)]
