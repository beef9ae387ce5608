"""Generate cases and shrink a failing one, through Hypothesis's interface for fuzzers.

Hypothesis's own generator is not used. It mixes in constants that it finds in the imported modules,
so one seed could give different reports. It also prefers small integers, which `Draw` already does.
So each case is decoded from seeded bytes, and Hypothesis only replays and shrinks a failure.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, given, settings, strategies
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import HypothesisException

from onert_core.draw import Draw

_BYTES_PER_CASE = 8192
_OFFSET = 7**15
"""Added to every choice, so that no constant from an imported module is in its range."""


class StopShrinking(BaseException):
    """Raised by a test to end the shrinking."""


class _Failed(Exception):
    pass


@cache
def _choices(low: int, high: int) -> strategies.SearchStrategy[int]:
    return strategies.integers(_OFFSET + low, _OFFSET + high)


class HypothesisDriver:
    """Calls `fails` on one drawn case after another. The same seed gives the same calls."""

    def __init__(self, fails: Callable[[Draw], bool], seed: str) -> None:
        @strategies.composite
        def failures(draw: strategies.DrawFn) -> bool:
            return fails(Draw(lambda low, high: draw(_choices(low, high)) - _OFFSET))

        @settings(
            backend="hypothesis",
            database=InMemoryExampleDatabase(),  # carries the failure to the shrinker
            deadline=None,
            derandomize=False,
            phases=[Phase.reuse, Phase.shrink],
            print_blob=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @hypothesis.seed(seed)
        @given(failures())
        def test(failed: bool) -> None:
            if failed:
                raise _Failed

        self._test: Any = test
        self._random = Random(seed)

    def next_fails(self) -> bool:
        """Try a new case."""
        try:
            self._test.hypothesis.fuzz_one_input(self._random.randbytes(_BYTES_PER_CASE))
        except _Failed:
            return True
        return False

    def shrink(self) -> None:
        """Try simpler and simpler forms of the latest case, which failed."""
        # Hypothesis raises an exception if the backend fails only sometimes.
        with suppress(_Failed, StopShrinking, HypothesisException):
            self._test()
