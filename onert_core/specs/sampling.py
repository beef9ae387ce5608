"""Ops that draw random numbers. With both seeds 0, the stream differs from one run to the next."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe
from onert_core.draw import Draw
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, Op, TensorType, known, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_single

_FALSE_ALARM_RATE = 1e-12
_LEVELS = np.linspace(0, 1, 33)[1:-1]


def _bad_fit(samples: Array, points: Array, shares: Array) -> str | None:
    """Test that these `shares` of the samples lie at or below the `points` (the DKW inequality)."""
    if not samples.size:
        return None
    found = np.searchsorted(np.sort(samples, axis=None), points, side="right") / samples.size
    worst = np.abs(found - shares).argmax()
    margin = math.sqrt(math.log(2 / _FALSE_ALARM_RATE) / (2 * samples.size))
    if abs(found[worst] - shares[worst]) <= margin:
        return None
    return (
        f"{found[worst]:.0%} of {samples.size} samples are at most {points[worst]:.3g}, "
        f"where {shares[worst]:.0%} should be"
    )


def _between(probe: Probe, low: float, high: float) -> list[Allowed]:
    shape = probe.node.outputs[0].shape
    return [Allowed(np.full(shape, low), np.full(shape, high))]


@dataclass(frozen=True)
class _Distribution(Contract):
    low: float
    high: float
    quantile: Callable[[float], float]

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        return _between(probe, self.low, self.high)

    def objection(self, probe: Probe, results: Sequence[Array]) -> str | None:
        return _bad_fit(results[0], np.array([self.quantile(p) for p in _LEVELS]), _LEVELS)


class _Categories(Contract):
    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        classes = probe.inputs[0].shape[1]
        (allowed,) = _between(probe, 0, classes - 1)
        impossible = ~np.isfinite(probe.inputs[0]).any(axis=1, keepdims=True)
        return [Allowed(allowed.low, allowed.high, impossible)]

    def objection(self, probe: Probe, results: Sequence[Array]) -> str | None:
        for row, (logits, samples) in enumerate(zip(probe.real_inputs[0], results[0], strict=True)):
            possible = np.isfinite(logits)
            if not possible.any():
                continue
            if np.isin(samples, np.flatnonzero(~possible)).any():
                return f"row {row} has a class whose logit is not finite"
            cumulative = np.where(possible, np.exp(logits - logits[possible].max()), 0).cumsum()
            if misfit := _bad_fit(samples, np.arange(cumulative.size), cumulative / cumulative[-1]):
                return f"in row {row}, {misfit}"
        return None


class _Seeded(Op):
    seed: int = 0
    seed2: int = 0

    random = True

    @classmethod
    def _drawn(cls, draw: Draw) -> Self:
        return cls(seed=draw.integer(1, 2**16), seed2=draw.choice((0, 7, -5, 2**40 + 1)))


class _Noise(_Seeded):
    signatures = ("i32 -> f32",)
    dtype_operand = None

    def infer(self, shape: Value) -> list[Shape]:
        ranked(shape, "shape", "rank")
        extents = known(shape).tolist()
        require(min(extents, default=0) >= 0, f"the shape {extents} has a negative extent")
        return [tuple(extents)]

    @classmethod
    def example(cls, draw: Draw, shape: str) -> Example:
        return cls._drawn(draw), [draw.parameter((64, 64) if draw.rarely(3) else draw.shape(1))]


@builtin("RANDOM_UNIFORM")
class RandomUniform(_Noise):
    """Numbers drawn uniformly from 0 up to, but not including, 1."""

    accuracy = _Distribution(0, 1 - 2**-24, float)


def _normal_quantile(share: float) -> float:
    from statistics import NormalDist  # slow to import, and only a check needs it

    return NormalDist().inv_cdf(share)


@builtin("RANDOM_STANDARD_NORMAL")
class RandomStandardNormal(_Noise):
    """Numbers drawn from the normal distribution with mean 0 and deviation 1."""

    accuracy = _Distribution(-10, 10, _normal_quantile)


@builtin("MULTINOMIAL")
class Multinomial(_Seeded):
    """Sample classes from the softmax of each row. A class with a non-finite logit is skipped."""

    signatures = ("f32 i32 -> i64|i32",)
    accuracy = _Categories()

    def infer(self, logits: Value, num_samples: Value) -> list[Shape]:
        batch, classes = ranked(logits, "logits", "batch", "classes")
        require(classes > 0, f"logits is {logits!r}, which has no classes")
        require_single(num_samples, "num_samples")
        count = known(num_samples).item()
        require(count >= 0, f"num_samples is {count}, but may not be negative")
        return [(batch, count)]

    @classmethod
    def example(cls, draw: Draw, logits: str, num_samples: str) -> Example:
        rng = draw.rng()
        values = rng.uniform(-2, 2, (draw.extent(4), draw.extent(17))) + draw.choice((0, 200))
        values[:, 1:][rng.random(values[:, 1:].shape) < 0.1] = -np.inf
        return cls._drawn(draw), [draw.given(logits, values), draw.parameter(draw.extent(1025))]


@builtin("STABLEHLO_RNG_BIT_GENERATOR")
class RngBitGenerator(Op):
    """The next state, and random bits, from a state that holds a key and a counter.

    DEFAULT is PHILOX. In a file, the shape and the type are those of the second result.
    """

    algorithm: Annotated[Literal["DEFAULT", "PHILOX", "THREEFRY"], "RngAlgorithm"] = "DEFAULT"
    shape: tuple[int, ...] = ()
    output_type: TensorType = "UINT32"

    signatures = ("u64 -> u64 u32|u64|i32|i64",)
    result_type_option = "output_type"

    def completed(self, node: Node) -> Node:
        require(len(node.outputs) == 2, f"it has {len(node.outputs)} outputs, but must have 2")
        bits = node.outputs[1]
        return replace(node, options=self.replace(shape=bits.shape, output_type=bits.kind))

    def infer(self, state: Value) -> list[Shape]:
        lengths = [2] if self.algorithm == "THREEFRY" else [2, 3]
        require(
            state.rank == 1 and state.size in lengths,
            f"the state is {state!r}, but {self.algorithm} takes a vector of length {lengths}",
        )
        require(min(self.shape, default=0) >= 0, f"the shape {self.shape} has a negative extent")
        return [state.shape, self.shape]

    @classmethod
    def example(cls, draw: Draw, state: str) -> Example:
        algorithm: Any = draw.choice(("DEFAULT", "PHILOX", "THREEFRY"))
        length = 2 if algorithm == "THREEFRY" else draw.integer(2, 3)
        options = cls(algorithm=algorithm, shape=draw.shape(0, 4, empty=False, most=256))
        return options, [draw.tensor(state, (length,))]
