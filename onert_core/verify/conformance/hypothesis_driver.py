"""Shrink the choices of a failing case with Hypothesis.

Hypothesis's own generator is not used. It mixes in constants that it finds in the imported modules,
so one seed could give different reports. It only gets the choices of a case that has failed.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, given, settings, strategies
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import HypothesisException

from onert_core.draw import Draw
from onert_core.draw.aim import Aim

_OFFSET = 7**15
"""Added to every choice, so that no constant from an imported module is in its range."""
_LEAST_ROOM = 4096


class StopShrinking(BaseException):
    """Raised by a test to end the shrinking."""


class _Failed(Exception):
    pass


@cache
def _choices(low: int, high: int) -> strategies.SearchStrategy[int]:
    return strategies.integers(_OFFSET + low, _OFFSET + high)


class HypothesisDriver:
    """Calls `fails` on simpler and simpler forms of the case that `failed` has drawn.

    That case holds `values` values. A changed choice may ask for far more, which is refused.
    """

    def __init__(self, fails: Callable[[Draw], bool], failed: Draw, values: int) -> None:
        self._fails = fails
        self._bounds = failed.bounds._replace(max_values=max(2 * values, _LEAST_ROOM))
        self._first: Sequence[int] | None = failed.choices

    def shrink(self) -> None:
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
        @hypothesis.seed(0)
        @given(strategies.composite(lambda draw: self._try(draw))())
        def test(failed: bool) -> None:
            if failed:
                raise _Failed

        runnable: Any = test
        with suppress(_Failed):
            runnable.hypothesis.fuzz_one_input(bytes(len(self._first or ()) + 1))
        self._first = None
        # Hypothesis raises an exception if the backend fails only sometimes.
        with suppress(_Failed, StopShrinking, HypothesisException):
            runnable()

    def _try(self, draw: strategies.DrawFn) -> bool:
        if self._first is not None:  # Make Hypothesis draw just these, and store them as a failure.
            for choice in self._first:
                draw(_choices(choice, choice))
            return True

        def source(low: int, high: int) -> int:
            return draw(_choices(low, high)) - _OFFSET

        return self._fails(Draw(source, Aim(replay=True), self._bounds))
