"""Choose each next case, so that few cases cover what kernels branch on.

Cases take turns at four aims: any valid node, a layer of a real network, a near neighbour of one,
and one long axis. For each turn a few candidates are drawn but not run. The one that adds the most
new pairs and triples of features is taken, unless the backend seems to decline its kind.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import combinations, cycle
from random import Random
from typing import NamedTuple

import numpy as np

from onert_core.draw import Draw
from onert_core.draw.aim import LONGEST, Aim, Bounds, TooLarge
from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.util.errors import Error
from onert_core.verify.conformance.features import features

_TURNS = ("any", "usual", "near", "any", "near", "any", "near", "long", "any", "long")
_TURNS += ("usual", "near", "any", "long", "near", "any", "near", "long", "any", "usual")
_THRESHOLD_TURNS = (1, 4, 0, 2, 3, 1, 2, 0)
_FULL_SIZE_EVERY = 40
_CANDIDATES = 4
_MOST_VALUES = 600_000
_MOST_VALUES_AT_FULL_SIZE = 250_000
_LENGTH_LIMITS = (LONGEST, LONGEST, LONGEST, 64, 32, 16, 8, 4, 4, *[2] * 5, *[1] * 10)
"""A case that is too large is drawn again, with its lengths held to the next of these."""
_DECLINES_THAT_TEACH = 4
_RETRY_DECLINED_EVERY = 8
_TABLE_SIZE = 2**22


class _Candidate(NamedTuple):
    seed: int
    aim: Aim
    features: Mapping[str, str]


class Sampler:
    """`draw_node` is the cheap first half of drawing a case. Without it, cases are not chosen.

    Unless they are `aimed`, all turns are for any valid node.
    """

    def __init__(
        self,
        draw_node: Callable[[Draw], Node] | None,
        seed: str,
        bounds: Bounds,
        aimed: bool = True,
    ) -> None:
        self.bounds, self._turns = bounds, _TURNS if aimed else ("any",)
        self._draw_node, self._random = draw_node, Random(seed)
        self._turn = -1
        self._changeable = self._long_axes = 1
        self._long_turns = self._each_axis_and_threshold()
        self._chosen: _Candidate | None = None
        self._uses = np.zeros(_TABLE_SIZE, np.uint8)
        self._taken: set[tuple[str, str]] = set()
        self._declined: Counter[tuple[str, str]] = Counter()

    def next_draw(self) -> Draw:
        """A `Draw` that will give the next case."""
        self._turn += 1
        self._chosen = None
        if self._draw_node:
            aims = self._aims(self._turns[self._turn % len(self._turns)])
            candidates = list(filter(None, map(self._candidate, aims)))
            self._chosen = max(candidates, key=self._merit, default=None) or self._candidate(Aim())
        seed, aim, _ = self._chosen or (self._random.getrandbits(64), Aim(), None)
        return self._draw(seed, aim)

    def learn(self, *, declined: bool) -> None:
        """Note what the backend did with the latest case."""
        if self._chosen is None:
            return
        if declined:
            self._declined.update(self._chosen.features.items())
        else:
            self._taken.update(self._chosen.features.items())
        for slots in _slots(self._chosen):
            self._uses[slots] = np.minimum(self._uses[slots], 250) + (1 if declined else 4)

    def _aims(self, turn: str) -> list[Aim]:
        if turn == "long":
            axis, threshold = next(self._long_turns)
            usual = self._random.random() < 0.5
            return [Aim(usual, long_axis=axis, threshold=threshold)] * 2
        if turn == "near":
            return [Aim(usual=True, changes=self._changes()) for _ in range(_CANDIDATES)]
        if turn == "usual" and self._turn % _FULL_SIZE_EVERY == len(_TURNS) - 1:
            return [Aim(usual=True, full_size=True)]
        return [Aim(usual=turn == "usual")] * _CANDIDATES

    def _changes(self) -> frozenset[int]:
        number = self._random.choice((1, 1, 1, 2, 2, 3))
        return frozenset(self._random.choices(range(self._changeable), k=number))

    def _each_axis_and_threshold(self) -> Iterator[tuple[int, int]]:
        for threshold in cycle(_THRESHOLD_TURNS):
            yield from ((axis, threshold) for axis in range(self._long_axes))

    def _candidate(self, aim: Aim) -> _Candidate | None:
        assert self._draw_node is not None
        limits = iter(_LENGTH_LIMITS)
        limit = next(limits)
        for _ in _LENGTH_LIMITS[1:]:
            seed, bounded = self._random.getrandbits(64), replace(aim, most=limit)
            draw = self._draw(seed, bounded)
            try:
                node = self._draw_node(draw)
            except TooLarge:
                limit = next(limits)
                continue
            except Error:  # It is drawn again as the case, where the error is reported.
                return _Candidate(seed, bounded, {})
            if aim.usual:
                self._changeable = max(self._changeable, draw.changeable)
                self._long_axes = max(self._long_axes, min(draw.long_axes, 12))
            if aim.long_axis is None or aim.long_axis < draw.long_axes or not draw.long_axes:
                styles = {"values": " ".join(draw.styles[:2])}
                return _Candidate(seed, bounded, features(node) | styles)
        return None

    def _draw(self, seed: int, aim: Aim) -> Draw:
        most = _MOST_VALUES_AT_FULL_SIZE if aim.full_size else _MOST_VALUES
        is_aimed = aim.usual or aim.long_axis is not None
        bounds = replace(self.bounds, max_values=most) if is_aimed else self.bounds
        return Draw(Random(seed).randint, aim, bounds)

    def _merit(self, candidate: _Candidate) -> float:
        merit = sum(float(np.mean(1 / (1.0 + self._uses[s]))) for s in _slots(candidate) if s.size)
        if self._declined and self._turn % _RETRY_DECLINED_EVERY:
            untaken = (item for item in candidate.features.items() if item not in self._taken)
            merit -= 2 * sum(self._declined[item] >= _DECLINES_THAT_TEACH for item in untaken)
        return merit


def _slots(candidate: _Candidate) -> list[Array]:
    """The places in a hash table of its pairs and triples. Real layers have places of their own."""
    keys = np.array([_key(candidate.aim.usual, *item) for item in candidate.features.items()], int)
    return [keys[_combinations(len(keys), size)].sum(0) % _TABLE_SIZE for size in (2, 3)]


@cache
def _key(*parts: object) -> int:
    return Random(repr(parts)).getrandbits(32)


@cache
def _combinations(length: int, size: int) -> Array:
    return np.array(list(combinations(range(length), size)), int).reshape(-1, size).T.copy()
