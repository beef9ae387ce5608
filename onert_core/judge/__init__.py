"""Tell a wrong result from legal rounding, by the accuracy contract of its op."""

from onert_core.judge.judgement import Judgement, judge
from onert_core.judge.verdict import Verdict, worst

__all__ = ["Judgement", "Verdict", "judge", "worst"]
