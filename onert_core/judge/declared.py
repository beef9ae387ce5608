"""Judge one call of one node by what its backend declares."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract
from onert_core.dtypes import Array, is_float
from onert_core.ir.graph import Node, Value
from onert_core.judge.compare import Comparison, equal
from onert_core.judge.composite import BodyContract
from onert_core.judge.contracts import declared_contract
from onert_core.judge.hull import by_parts
from onert_core.judge.judgement import Judge, Judgement, malformed
from onert_core.judge.precision import converted_probes
from onert_core.judge.real import RealProbe
from onert_core.judge.verdict import Verdict
from onert_core.judge.widened import WithinError
from onert_core.numerics import Arithmetic, Declarations
from onert_core.numerics.rules import rule_name


class DeclaredJudge(Judge):
    """Judges by the contract that follows from a precision, algorithm, rule or stated error."""

    def __init__(
        self, node: Node, inputs: Sequence[Any], reference: Sequence[Array], declared: Declarations
    ) -> None:
        super().__init__(node, inputs, reference)
        self.arithmetic, self._declared = declared.for_node(node), declared
        self.probe = RealProbe(node, inputs, self.probe.reference, self.arithmetic)
        self._declared_contract = (
            self._body_contract() if node.is_composite else declared_contract(node, self.arithmetic)
        )

    def __call__(self, results: Sequence[Array]) -> Judgement:
        results, rule = [np.asarray(array) for array in results], self.arithmetic.rule
        if malformed(results, self.probe.reference):
            return self._with_other_shapes(results) or super().__call__(results)
        if rule is None or self.probe.node.is_composite:
            return super().__call__(results)
        with np.errstate(all="ignore"):  # Even the reference's result may break the rule.
            found = self._judge(results, trusted=False)
        if found.verdict is Verdict.WRONG:
            return replace(found, remark=f'by its rule "{rule_name(rule)}", {found.summary}')
        if found.verdict is Verdict.ROUNDING:
            return replace(found, remark=f'follows its rule "{rule_name(rule)}" bit for bit')
        return found

    @property
    def _contract(self) -> Contract:
        return self._declared_contract

    def _body_contract(self) -> Contract:
        outer = self.arithmetic

        def of_inner(node: Node) -> Arithmetic:
            inner = self._declared.for_node(node)
            if outer.is_narrow:
                inner = inner._replace(precision=outer.precision, accumulate=outer.accumulate)
            # The composite's stated error is that of its result, and is allowed only once.
            return inner._replace(max_error=None) if outer.max_error else inner

        body = BodyContract(of_inner)
        return WithinError(body, outer.max_error) if outer.max_error else body

    def _with_other_shapes(self, results: Sequence[Array]) -> Judgement | None:
        """Rounding the operands may change how many results an op such as UNIQUE has."""
        for other in converted_probes(self.probe, self.arithmetic):
            if not malformed(results, other.reference):
                judge = DeclaredJudge(other.node, other.inputs, other.reference, self._declared)
                if judge(results).verdict.agreed:
                    return Judgement(Verdict.ROUNDING, remark="right for the rounded operands")
        return None


class GoldenJudge(Judge):
    """Requires the results of the backend `golden`, bit for bit. Only a NaN's bits are free."""

    def __init__(self, standard: Judge, results: Sequence[Array], golden: str) -> None:
        super().__init__(standard.probe.node, standard.probe.inputs, results)
        self.golden, self._standard = golden, standard

    def judge_golden(self) -> Judgement:
        """Judge the golden model's own results by the op's contract."""
        return self._standard(self.probe.reference)

    def __call__(self, results: Sequence[Array]) -> Judgement:
        results, wanted = [np.asarray(array) for array in results], self.probe.reference
        if problem := malformed(results, wanted):
            return Judgement(Verdict.WRONG, remark=problem)
        comparisons = list(map(_bit_for_bit, self.probe.node.outputs, results, wanted))
        if not any(found.wrong.any() for found in comparisons):
            return Judgement(Verdict.IDENTICAL, remark=f"identical to {self.golden}")
        found = Judgement(Verdict.WRONG, comparisons)
        return replace(found, remark=f"it must equal {self.golden}, but {found.summary}")

    def audit(self) -> Judgement:
        return self(self.probe.reference)

    @property
    def allowed(self) -> Sequence[Allowed]:
        return [Allowed()] * len(self.probe.reference)


class JudgeWithoutGolden(Judge):
    """For a call on which the golden model gave no result. It can fail, but never pass."""

    def __init__(self, standard: Judge, reason: str) -> None:
        super().__init__(standard.probe.node, standard.probe.inputs, standard.probe.reference)
        self._reason = reason

    def __call__(self, results: Sequence[Array]) -> Judgement:
        found = super().__call__(results)
        if found.verdict.failed:
            return found
        return Judgement(Verdict.DECLINED, remark=f"not compared, as {self._reason}")


def _bit_for_bit(value: Value, got: Array, wanted: Array) -> Comparison:
    differs = np.asarray(~equal(got, wanted))
    if is_float(got.dtype) or got.dtype.kind == "c":
        differs = np.asarray(differs | (by_parts(_zeros_differ, got, wanted) != 0))
    return Comparison(value, got, wanted, wanted, wanted, differs, differs, differs, None)


def _zeros_differ(a: Array, b: Array) -> Array:
    return (a == 0) & (np.signbit(a) != np.signbit(b))
