"""Measure how far legal rounding can move the results of several ops in a row.

A contract bounds one op only. So the ops are replayed with each result pushed to an end of its
allowed range. A result is wrong if it is several times further off than any of those replays.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from onert_core.dtypes import Array, is_float
from onert_core.ir.graph import Graph, Node, Value
from onert_core.judge.judgement import Judge
from onert_core.util.errors import InputError
from onert_core.verify.calls import RecordedCall, RunNode, chain, run_nodes
from onert_core.verify.distance import Distance

MakeJudge: TypeAlias = Callable[[Node, Sequence[Any], Sequence[Array]], Judge]

_LARGEST_MARGIN, _MEAN_MARGIN = 4, 2
_FAR = 16
_SHARES_PUSHED_UP = (0.0, 1.0, 0.5, 0.5)


def pushing(reference: RunNode, seed: int = 0, judges: MakeJudge = Judge) -> Iterator[RunNode]:
    """Yield a way to run nodes for each replay. Seed 0 includes those that push all one way."""
    random = np.random.default_rng(seed)
    for share in _SHARES_PUSHED_UP:
        yield partial(_pushed, reference, judges, random, 0.5 if seed else share)


def pushed_replays(
    calls: Sequence[RecordedCall], reference: RunNode, seed: int = 0, judges: MakeJudge = Judge
) -> Iterator[dict[Value, Array]]:
    """Yield every result of each replay."""
    return (chain(calls, run) for run in pushing(reference, seed, judges))


def unexplained_drift(
    graph: Graph,
    feeds: Mapping[Value, Array],
    reference: RunNode,
    pushes: Iterable[RunNode],
    got: Mapping[Value, Array],
    stepwise: Mapping[Value, Array],
) -> str | None:
    """Say how the fused results `got` are further from `stepwise` than rounding explains.

    Each replay can only widen the limits, so they stop as soon as the results are explained.
    """
    limits = {value: DriftLimits(stepwise[value], 0, 0) for value in got}
    problem = None
    for done, run in enumerate(itertools.chain([reference], pushes)):
        try:
            replay = run_nodes(graph.nodes, feeds, run, got)
        except InputError:  # a pushed value may become an index that is out of range
            if run is reference:
                raise
            continue
        limits = {value: limits[value].widened_by(replay[value]) for value in got}
        problems = (limits[value].exceeded_by(got[value], "op by op") for value in got)
        if not (problem := next(filter(None, problems), None)):
            break
        if done == len(_SHARES_PUSHED_UP) and any(limits[v].is_far_from(got[v]) for v in got):
            break
    return problem


@dataclass(frozen=True)
class DriftLimits:
    """How far from `expected` rounding can move a tensor: in any one element, and on average."""

    expected: Array
    largest: float
    mean: float

    @classmethod
    def of(cls, expected: Array, replays: Sequence[Array], least: float = 0) -> "DriftLimits":
        """`least` is a distance that is taken to be possible even if no replay shows it."""
        legal = [Distance.between(one, expected) for one in replays if one.shape == expected.shape]
        largest = _LARGEST_MARGIN * max([least, *(one.largest for one in legal)])
        mean = _MEAN_MARGIN * max((one.mean for one in legal), default=0.0)
        # A replay moves about half of the elements that can move. A few may move the whole way.
        return cls(expected, largest, mean + _LARGEST_MARGIN * largest / max(expected.size, 1))

    def widened_by(self, replay: Array) -> "DriftLimits":
        other = DriftLimits.of(self.expected, [replay])
        return replace(
            self, largest=max(self.largest, other.largest), mean=max(self.mean, other.mean)
        )

    def is_far_from(self, got: Array) -> bool:
        """Whether more replays could not explain `got`. They might explain a flipped index."""
        if got.shape != self.expected.shape:
            return True
        is_number = is_float(got.dtype) or self.largest > 0
        return is_number and Distance.between(got, self.expected).largest > _FAR * self.largest

    def exceeded_by(self, got: Array, baseline: str) -> str | None:
        """Say how `got` breaks the limits, if it does. `baseline` names the expected tensor."""
        if got.shape != self.expected.shape:
            return f"the shape is {list(got.shape)}, but {baseline} has {list(self.expected.shape)}"
        distance = Distance.between(got, self.expected)
        for words, found, limit in (
            ("up to", distance.largest, self.largest),
            ("on average", distance.mean, self.mean),
        ):
            if found > limit:
                return (
                    f"{distance.differing:,} of {got.size:,} values differ from "
                    f"{baseline}, by {words} {found:.3g} where rounding explains {limit:.3g}"
                )
        return None


def _pushed(
    reference: RunNode,
    judges: MakeJudge,
    random: "np.random.Generator",
    share_up: float,
    node: Node,
    inputs: Sequence[Any],
) -> list[Array]:
    """The node's results with every element at one end of its allowed range."""
    results = list(reference(node, inputs))
    for position, allowed in enumerate(judges(node, inputs, results).allowed):
        if allowed.low is not None and allowed.high is not None:
            result = results[position]
            end = np.where(random.random(result.shape) < share_up, allowed.high, allowed.low)
            usable = np.isfinite(end)
            if allowed.unspecified is not None:
                usable &= np.logical_not(allowed.unspecified)
            results[position] = np.where(usable, end, result).astype(result.dtype)
    return results
