"""Add to a backend's findings what it declared, and what its results say about that."""

from collections import defaultdict
from collections.abc import Sequence

from onert_core.dtypes import Array
from onert_core.judge import Judgement, Verdict
from onert_core.judge.judgement import Judge
from onert_core.judge.review import DeclarationReview, advice
from onert_core.numerics import Declarations
from onert_core.numerics.rules import rule_name
from onert_core.verify.findings import BackendFindings


class Reviews:
    """One review for each op and dtype of a model."""

    def __init__(self) -> None:
        self._reviews = defaultdict[tuple[str, str], DeclarationReview](DeclarationReview)
        self._rules: dict[tuple[int, ...], str] = {}

    def add(self, judge: Judge, results: Sequence[Array], judgement: Judgement) -> None:
        node, rule = judge.probe.node, judge.probe.arithmetic.rule
        self._reviews[node.op, node.dtype].add(judge, results, judgement)
        if rule is not None:
            self._rules[node.key] = rule_name(rule)

    def conclude(self, found: BackendFindings, backend: str, declarations: Declarations) -> None:
        found.declared = list(map(str, declarations))
        found.goldens = sorted({d.plain_keywords.get("equals", "") for d in declarations} - {""})
        for op in found.ops:
            if op.verdict is Verdict.ROUNDING:
                op.rule = self._rules.get(op.key, op.rule)
        suggested = []
        for (name, dtype), review in self._reviews.items():
            ops = [op for op in found.ops if (op.op, op.dtype) == (name, dtype) and op.calls]
            if review.golden_fault:
                found.golden_faults.append(f"On {name}:{dtype}, {review.golden_fault}.")
            for op in ops:
                if review.too_wide and op.verdict.agreed:
                    op.verdict, op.summary = Verdict.ERROR, review.too_wide
                    op.symptom = review.TOO_WIDE
            if explanation := review.explanation():
                suggested.append(explanation)
                for op in (op for op in ops if op.verdict is Verdict.WRONG):
                    op.rule = explanation.plain_keywords.get("rule")
        found.advice = advice(suggested, backend)
