"""Time a function."""

import time
from collections.abc import Callable

_LEAST_CALLS = 3


def samples(function: Callable[[], object], seconds: float) -> list[float]:
    """Call `function` once to warm up, then for about `seconds`. Return the time of each call."""
    function()
    taken: list[float] = []
    deadline = time.perf_counter() + seconds
    while True:
        started = time.perf_counter()
        function()
        finished = time.perf_counter()
        taken.append(finished - started)
        if finished > deadline and len(taken) >= _LEAST_CALLS:
            return taken


def best(function: Callable[[], object], seconds: float) -> float:
    """The shortest call, which is the one least disturbed by other work."""
    return min(samples(function, seconds))
