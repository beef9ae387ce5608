"""Choose each next case, so that few cases cover what kernels branch on.

Cases take turns at four aims: any valid node, a layer of a real network, a near neighbour of one,
and one long axis. For each turn a few candidates are drawn but not run. The one that adds the most
new pairs and triples of features is taken, unless the backend seems to decline its kind.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import combinations, cycle
from random import Random

import numpy as np

from onert_core.draw import Draw
from onert_core.draw.aim import LONGEST, Aim, Bounds, TooLarge
from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.spec.op import Op
from onert_core.util.errors import Error
from onert_core.verify.conformance.features import features, is_edge
from onert_core.verify.op_cases import Case, draw_node, finish_case

_TURNS = (
    *("any", "usual", "near", "any", "near", "any", "near", "long", "any", "long"),
    *("usual", "near", "any", "long", "near", "any", "near", "long", "near", "usual"),
)
_THRESHOLD_TURNS = (1, 4, 0, 2, 3, 4, 1, 2, 0)
_FULL_SIZE_EVERY = 40
_CANDIDATES = 3
_MOST_VALUES = 450_000
_MOST_VALUES_AT_FULL_SIZE = 200_000
_LENGTH_LIMITS = (LONGEST, LONGEST, 64, 32, 16, 8, 4, 4, *[2] * 5, *[1] * 10)
"""A case that is too large is drawn again, with its lengths held to the next of these."""
_DECLINES_BEFORE_AVOIDING = 4
_RETRY_DECLINED_EVERY = 7
_TABLE_MASK = 2**20 - 1
_NOVELTY = (1 / (1 + np.arange(256))).astype(np.float32)
"""What a pair or triple is worth, by its uses so far. A case that was taken counts as 4 uses."""


@dataclass
class Candidate:
    draw: Draw
    node: Node | None = None
    """What `draw` has drawn so far. Without a node, the whole case is still to be drawn."""
    error: Error | None = None
    """What the spec raised in place of giving a node."""
    features: Mapping[str, str] = field(default_factory=dict)
    slots: tuple[Array, ...] = ()
    """The places in a hash table of its pairs of features, and of its triples."""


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
        self._draw_node, self._random = draw_node, Random(seed)
        self._bounds, self._turns = bounds, _TURNS if aimed else ("any",)
        self._turn = -1
        self._changeable = self._long_axes = 1
        self._long_turns = self._each_axis_and_threshold()
        self._uses = np.zeros(_TABLE_MASK + 1, np.uint8)
        self._taken: set[tuple[str, str]] = set()
        self._declined: Counter[tuple[str, str]] = Counter()

    def choose(self) -> Candidate:
        self._turn += 1
        aims = self._aims(self._turns[self._turn % len(self._turns)])
        candidates = list(filter(None, map(self._candidate, aims)))
        chosen = max(candidates, key=self._score, default=None)
        return chosen or self._candidate(Aim()) or Candidate(self._draw(Aim()))

    def learn(self, candidate: Candidate, *, taken: bool) -> None:
        """Note whether the backend took a chosen case."""
        (self._taken if taken else self._declined).update(candidate.features.items())
        for slots in candidate.slots:
            self._uses[slots] = np.minimum(self._uses[slots], 250) + (4 if taken else 1)

    def _aims(self, turn: str) -> list[Aim]:
        if turn == "long":
            axis, threshold = next(self._long_turns)
            usual = self._random.random() < 0.5
            number = _CANDIDATES if self._declined else 1
            return [Aim(usual, self._changes(), long_axis=axis, threshold=threshold)] * number
        if turn == "near":
            return [Aim(usual=True, changes=self._changes()) for _ in range(_CANDIDATES)]
        if turn == "usual" and self._turn % _FULL_SIZE_EVERY == len(_TURNS) - 1:
            return [Aim(usual=True, full_size=True)]
        return [Aim(usual=turn == "usual")] * _CANDIDATES

    def _changes(self) -> frozenset[int]:
        # Many choices decide no branch, so a few changes mostly leave a layer on its fast path.
        number = self._random.choice((1, 2, 3, 3, 4, 5))
        return frozenset(self._random.choices(range(self._changeable), k=number))

    def _each_axis_and_threshold(self) -> Iterator[tuple[int, int]]:
        for threshold in cycle(_THRESHOLD_TURNS):
            yield from ((axis, threshold) for axis in range(self._long_axes))

    def _candidate(self, aim: Aim) -> Candidate | None:
        if self._draw_node is None:
            return None
        too_large = 0
        for _ in _LENGTH_LIMITS:
            draw = self._draw(aim._replace(most=_LENGTH_LIMITS[too_large]))
            try:
                node = self._draw_node(draw)
            except TooLarge:
                too_large += 1
                continue
            except Error as error:
                return Candidate(draw, error=error)
            if aim.usual:
                self._changeable = max(self._changeable, draw.changeable)
                self._long_axes = max(self._long_axes, draw.long_axes)
            if aim.long_axis is None or aim.long_axis < draw.long_axes or not draw.long_axes:
                found = features(node) | {"values": " ".join(draw.styles[:2])}
                return Candidate(draw, node, None, found, _slots(found, aim.usual))
        return None

    def _draw(self, aim: Aim) -> Draw:
        most = _MOST_VALUES_AT_FULL_SIZE if aim.full_size else _MOST_VALUES
        is_aimed = aim.usual or aim.long_axis is not None
        bounds = self._bounds._replace(max_values=most) if is_aimed else self._bounds
        fraction = self._random.random  # `randint` is several times slower
        return Draw(lambda low, high: low + int(fraction() * (high - low + 1)), aim, bounds)

    def _score(self, candidate: Candidate) -> float:
        uses = (self._uses.take(slots) for slots in candidate.slots if slots.size)
        score = sum(float(_NOVELTY.take(some).sum(dtype=float)) / some.size for some in uses)
        if self._declined and self._turn % _RETRY_DECLINED_EVERY:
            untaken = (item for item in candidate.features.items() if item not in self._taken)
            score -= 2 * sum(self._declined[item] >= _DECLINES_BEFORE_AVOIDING for item in untaken)
        return score


def chosen_cases(
    spec: type[Op], dtype: str, count: int, seed: int = 0, bounds: Bounds | None = None
) -> Iterator[Case]:
    """The cases that `conform` gives a backend that declines nothing."""
    draw_one = partial(draw_node, spec, dtype)
    sampler = Sampler(draw_one, f"{spec.name}:{dtype} {seed}", bounds or Bounds())
    for _ in range(count):
        chosen = sampler.choose()
        sampler.learn(chosen, taken=True)
        yield finish_case(chosen.node or draw_one(chosen.draw), chosen.draw)


def _slots(found: Mapping[str, str], is_usual: bool) -> tuple[Array, ...]:
    """Real layers have slots of their own, so that they too are covered in every combination.

    The few features of the edges count once more by themselves, as much as all others together.
    """
    every = np.array([_key(is_usual, *item) for item in found.items()], np.intp)
    edges = np.array([_key(*item) for item in found.items() if is_edge(item[0])], np.intp)
    return tuple(
        keys.take(_combinations(len(keys), size)).sum(0) & _TABLE_MASK
        for keys in (every, edges)
        for size in (2, 3)
    )


@cache
def _key(*parts: object) -> int:
    return Random(repr(parts)).getrandbits(24)


@cache
def _combinations(length: int, size: int) -> Array:
    return np.array(list(combinations(range(length), size)), np.intp).reshape(-1, size).T.copy()
