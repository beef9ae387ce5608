"""Combine the verdicts on all calls of an op into one finding."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge import Judgement, Verdict
from onert_core.judge.fault import describe_fault
from onert_core.judge.judgement import Judge
from onert_core.judge.rules import RuleTally
from onert_core.util.errors import Error
from onert_core.verify.calls import RecordedCall, blank_finding
from onert_core.verify.diff.drift import range_share
from onert_core.verify.diff.reviews import Reviews
from onert_core.verify.findings import OpFinding


class Collector:
    """Collects the findings on one backend's ops."""

    def __init__(self) -> None:
        self.failures: dict[tuple[int, ...], RecordedCall] = {}
        """The call that gave each failed op its verdict."""
        self.ops: dict[tuple[int, ...], OpFinding] = {}
        self.reviews = Reviews()
        self._rules: defaultdict[tuple[int, ...], RuleTally] = defaultdict(RuleTally)

    def finding(self, node: Node) -> OpFinding:
        if node.key not in self.ops:
            self.ops[node.key] = blank_finding(node)
        return self.ops[node.key]

    def add_results(self, call: RecordedCall, judge: Judge, results: Sequence[Array]) -> Verdict:
        """Judge the results of one call, and record the verdict."""
        judgement = judge(results)
        self.reviews.add(judge, results, judgement)
        finding = self.add_judgement(call, judge, judgement)
        error = 0.0
        if judgement.verdict is not Verdict.IDENTICAL and len(results) == len(call.outputs):
            error = range_share(results, call.outputs)
        finding.isolated = max(finding.isolated or 0.0, error)
        if finding.verdict is Verdict.ROUNDING:
            self._rules[call.node.key].add_call(judge, judgement)
        return judgement.verdict

    def add_judgement(self, call: RecordedCall, judge: Judge, judgement: Judgement) -> OpFinding:
        finding = self.finding(call.node)
        finding.calls += 1
        if self._keep_worst(call, judgement.verdict, judgement.summary):
            finding.fault = describe_fault(judge.probe, judgement)
        return finding

    def add_verdict(self, call: RecordedCall, verdict: Verdict, summary: str) -> None:
        """Record the verdict of an op that was judged together with others."""
        finding = self.finding(call.node)
        finding.calls += 1
        self._keep_worst(call, verdict, summary)

    def add_error(self, call: RecordedCall, error: Error) -> None:
        # The finding names the op and the backend. Without them, equal reasons can be counted.
        reason = error.without(error.backend or "")
        self._keep_worst(call, Verdict.of_error(error), reason, error.symptom)

    def add_drift(self, call: RecordedCall, own_results: Sequence[Array]) -> None:
        finding = self.finding(call.node)
        error = range_share(own_results, call.outputs)
        finding.accumulated = max(finding.accumulated or 0.0, error)

    def close(self) -> list[OpFinding]:
        """Name each op's rounding rule. If several fit, take the one that fits the most ops."""
        rounding = {k: t for k, t in self._rules.items() if self.ops[k].verdict is Verdict.ROUNDING}
        votes = Counter(rule for tally in rounding.values() for rule in tally.fitting)
        for key, tally in rounding.items():
            self.ops[key].rule = tally.declared or tally.name(votes)
        return list(self.ops.values())

    def _keep_worst(
        self, call: RecordedCall, verdict: Verdict, summary: str, symptom: str = ""
    ) -> bool:
        """Give the op this verdict unless it already has one that is at least as severe."""
        finding = self.finding(call.node)
        if finding.summary and verdict.severity <= finding.verdict.severity:
            return False
        finding.verdict, finding.summary, finding.symptom = verdict, summary, symptom
        if verdict.failed:
            self.failures[call.node.key] = call
        return True
