"""Look at all calls of one op and dtype together, for what they say about a declaration."""

from collections.abc import Sequence

from onert_core.dtypes import Array
from onert_core.judge.declared import DeclaredJudge, GoldenJudge
from onert_core.judge.explanations import Observed, candidates, explains
from onert_core.judge.judgement import Judge, Judgement
from onert_core.judge.rules import has_rule
from onert_core.judge.verdict import Verdict
from onert_core.judge.width import shows_nothing
from onert_core.numerics import STANDARD, Declaration

_KEPT_BYTES = 2**24
_SHARE_THAT_MAY_SHOW_NOTHING = 0.7


class DeclarationReview:
    """Finds a declaration that is too wide or is missing, and faults of a golden model."""

    TOO_WIDE = "the declaration is too wide"

    def __init__(self) -> None:
        self.golden_fault: str | None = None
        """The first result of the golden model that breaks the op's contract, in words."""
        self._informative = self._uninformative = 0
        """How many calls would fail, and would pass, a kernel that returns one constant."""
        self._wrong: list[Observed] = []
        self._legal: list[Observed] = []
        self._bytes = {True: 0, False: 0}
        """The size of the calls that are kept, by whether they are wrong."""
        self._declared = STANDARD

    def add(self, judge: Judge, results: Sequence[Array], judgement: Judgement) -> None:
        if isinstance(judge, GoldenJudge):
            if not self.golden_fault and (found := judge.judge_golden()).verdict.failed:
                self.golden_fault = f"{judge.golden} itself breaks the contract: {found.summary}"
            return
        if isinstance(judge, DeclaredJudge) and judge.arithmetic.widens:
            nothing = shows_nothing(judge)
            self._informative += nothing is False
            self._uninformative += nothing is True
        elif judgement.verdict is Verdict.WRONG or has_rule(judge.probe.node):
            # A wider bound explains any legal result, but a rule may not.
            self._keep(judge, results, judgement.verdict is Verdict.WRONG)

    @property
    def too_wide(self) -> str | None:
        """Why the test fails, if the declaration left it nothing to show."""
        calls = self._informative + self._uninformative
        if self._uninformative <= _SHARE_THAT_MAY_SHOW_NOTHING * calls:
            return None
        return (
            f"{self.TOO_WIDE}, so the test shows nothing: in {self._uninformative} of {calls} "
            "calls, a kernel that returns one constant would pass. Declare a smaller error, or a "
            "more precise format."
        )

    def explanation(self, narrow_sums: bool = False) -> Declaration | None:
        """The strictest declaration that explains every call so far, if any of them is wrong."""
        if not self._wrong:
            return None
        calls = [*self._wrong, *self._legal]
        for declaration in candidates(calls[0].node, self._declared, narrow_sums):
            refuting = next((call for call in calls if not explains(declaration, call)), None)
            if refuting is None:
                return declaration
            # The same call is likely to refute the next candidate too.
            calls = [refuting, *(call for call in calls if call is not refuting)]
        return None

    def _keep(self, judge: Judge, results: Sequence[Array], is_wrong: bool) -> None:
        probe = judge.probe
        pairs = zip(probe.node.inputs, probe.inputs, strict=True)
        fed = [array for value, array in pairs if value and value.data is None]
        size = sum(array.nbytes for array in (*fed, *probe.reference, *results))
        kept = self._wrong if is_wrong else self._legal
        if is_wrong:
            self._declared = probe.arithmetic
        if self._bytes[is_wrong] + size <= _KEPT_BYTES or (is_wrong and not kept):
            self._bytes[is_wrong] += size
            kept.append(Observed(probe.node, probe.inputs, probe.reference, results))


def advice(declarations: Sequence[Declaration], backend: str) -> list[str]:
    """The lines that suggest these declarations, in the form for a plugin and for a config file."""
    if not declarations:
        return []
    table = backend if backend.replace("_", "").isalnum() else f'"{backend}"'
    return [
        "A declaration would explain these results. If they are by design, add to the plugin:",
        *(f"  {declaration.as_python()}" for declaration in declarations),
        f"or add under [numerics.{table}] in onert-core.toml:",
        *(f"  {declaration.as_toml()}" for declaration in declarations),
    ]
