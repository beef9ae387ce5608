"""What the cases of one op and dtype covered, and so what a pass means."""

import re
from collections import Counter, defaultdict

import numpy as np

from onert_core.dtypes import QUANTIZED_KINDS
from onert_core.ir.graph import Node
from onert_core.judge import Judgement, Verdict
from onert_core.judge.declared import GoldenJudge
from onert_core.judge.judgement import Judge
from onert_core.judge.rules import RuleTally
from onert_core.verify.conformance.checker import CaseOutcome
from onert_core.verify.conformance.features import classes_of, features
from onert_core.verify.conformance.results import Coverage, FeatureCoverage

_MOST_REASONS = 12


class CoverageTally:
    """Collects the `Coverage` of single-op cases."""

    def __init__(self) -> None:
        self._taken: dict[str, Counter[str]] = defaultdict(Counter)
        self._declined: dict[str, set[str]] = defaultdict(set)
        self._sizes: dict[str, list[int]] = {}
        self._reasons: dict[str, list[str]] = defaultdict(list)
        self._steps: int | None = None
        self._rules = RuleTally()
        self._node: Node | None = None

    def add(self, node: Node, outcome: CaseOutcome) -> None:
        self._node = node
        if outcome.verdict is Verdict.DECLINED:
            self._add_declined(node, outcome.summary)
            return
        for name, found in features(node).items():
            self._taken[name][found] += 1
        for name, fact in node.options.case_facts(node).items():
            if type(fact) is int:
                least, most = self._sizes.get(name, (fact, fact))
                self._sizes[name] = [min(least, abs(fact)), max(most, fact)]
        if outcome.judge and outcome.judgement and node.outputs[0].kind in QUANTIZED_KINDS:
            self._add_codes(outcome.judge, outcome.judgement)

    def result(self) -> Coverage | None:
        if (node := self._node) is None:
            return None
        found: dict[str, FeatureCoverage] = {}
        for name in dict.fromkeys((*self._taken, *self._declined)):
            taken, declined = self._taken[name], self._declined[name]
            possible = classes_of(node, name)
            order = [*possible, *sorted({*taken, *declined} - {*possible})]
            found[name] = {
                "taken": {one: taken[one] for one in order if one in taken},
                "declined": [one for one in order if one in declined and one not in taken],
                "never_drawn": [one for one in possible if one not in {*taken, *declined}],
            }
        reasons = sorted(self._reasons.values(), key=len, reverse=True)[:_MOST_REASONS]
        return {
            "features": found,
            "sizes": self._sizes,
            "declines": {alike[0]: len(alike) for alike in reasons},
            "steps": self._steps,
            "rule": self._rules.declared or next(iter(self._rules.fitting), None),
        }

    def _add_declined(self, node: Node, reason: str) -> None:
        self._reasons[re.sub(r"(?<![a-z\d])\d+", "", reason)].append(reason)
        for name, found in features(node).items():
            self._declined[name].add(found)

    def _add_codes(self, judge: Judge, judgement: Judgement) -> None:
        if isinstance(judge, GoldenJudge):  # It has not compared the codes with the reference's.
            return
        self._steps = self._steps or 0
        for found in judgement.comparisons:
            if found.value.quantization:
                specified = found.wrong | ~found.outside
                distance = np.abs(found.got.astype(np.int64) - found.reference)[specified]
                self._steps = max(self._steps, int(distance.max(initial=0)))
        self._rules.add_call(judge, judgement)
