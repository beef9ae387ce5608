"""Generate cases and shrink a failing one, with Hypothesis's engine.

`@given` would not do. It mixes in constants mined from whatever modules are imported, so one seed
would give different reports, and it favours small integers, which `Draw` has weighted already.
"""

from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis.internal.conjecture.data import ConjectureData, Status
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.internal.escalation import InterestingOrigin

from onert_core.draw import Draw

_SETTINGS = settings(
    backend="hypothesis",
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)
_FAILURE = InterestingOrigin.from_exception(AssertionError())


class Enough(BaseException):
    """Raised by a test to end the shrinking."""


class Search:
    """Calls `fails` on one drawn case after another. The same seed gives the same calls."""

    def __init__(self, fails: Callable[[Draw], bool], seed: str) -> None:
        random = Random(seed)

        class Uniform(HypothesisProvider):
            def draw_integer(self, min_value: Any = 0, max_value: Any = 0, **_: Any) -> int:
                return random.randint(min_value, max_value)

        def test(data: ConjectureData) -> None:
            if fails(Draw(data.draw_integer)):
                data.mark_interesting(_FAILURE)

        self._engine = ConjectureRunner(test, settings=_SETTINGS, random=random, ignore_limits=True)
        self._engine.provider = Uniform
        self._latest: Any = None

    def next_fails(self) -> bool:
        """Try a new case."""
        self._latest = self._engine.new_conjecture_data([])
        self._engine.test_function(self._latest)
        return self._latest.status is Status.INTERESTING

    def shrink(self) -> None:
        """Try ever simpler forms of the latest case, which failed."""
        with suppress(Enough):
            self._engine.shrink(
                self._latest.as_result(), lambda data: data.status is Status.INTERESTING
            )
