"""Tell whether two failing cases are likely to show the same fault.

Shrinking removes what a fault does not need. So a case that fails in the same way, and has all
that a shrunk case still has, says nothing new.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from onert_core.dtypes import is_float
from onert_core.judge import Verdict
from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.checker import CaseOutcome, RecordedCase

_SAME_SIZE = 2
"""Shrinking is not exact, so sizes within this factor count as equal."""
_USUAL_RANK = 4
"""Many kernels have another path above this rank, or none."""


@dataclass(frozen=True)
class Traits:
    failure_kind: tuple[Verdict, str]
    """The verdict, and the symptom without its numbers."""
    features: frozenset[object]
    """The options that are set, the kinds, empty tensors and values that are not finite."""
    extents: frozenset[object]
    """The powers of two that each axis of each operand reaches."""
    size: int
    has_high_rank: bool

    @classmethod
    def of(cls, case: RecordedCase, outcome: CaseOutcome) -> "Traits":
        if len(case.calls) > 1:
            features: set[object] = {call.node.op for call in case.calls}
            extents = set()
        else:
            features, extents = set(_features(case.calls[0])), set(_extents(case.calls[0]))
        if case.has_empty_tensor:
            features, extents = {"empty"}, set()
        failure_kind = outcome.verdict, re.sub(r"\d+", "", outcome.symptom)
        values = (value for call in case.calls for value in call.node.inputs + call.node.outputs)
        has_high_rank = any(value and value.rank > _USUAL_RANK for value in values)
        return cls(failure_kind, frozenset(features), frozenset(extents), case.size, has_high_rank)

    def explains(self, drawn: "Traits") -> bool:
        """Whether a newly drawn failure has all the traits of this shrunk one."""
        reaches = self.extents <= drawn.extents and self.has_high_rank <= drawn.has_high_rank
        return reaches and self._has_features_of(drawn)

    def is_repeated_by(self, other: "Traits") -> bool:
        """Whether another failure may be this same one, in a case that is less shrunk."""
        fits = self.size <= _SAME_SIZE * max(other.size, 1)
        return fits and self.has_high_rank == other.has_high_rank and self._has_features_of(other)

    def _has_features_of(self, other: "Traits") -> bool:
        return self.failure_kind == other.failure_kind and self.features <= other.features


def _features(call: RecordedCall) -> Iterator[object]:
    node = call.node
    yield node.op
    for name, value in node.options.as_dict().items():
        if value != getattr(type(node.options), name, value):
            yield name
    for position, (value, array) in enumerate(zip(node.inputs, call.inputs, strict=True)):
        if value:
            yield position, value.kind
            if is_float(array.dtype) and not np.isfinite(array).all():
                yield "not finite"


def _extents(call: RecordedCall) -> Iterator[object]:
    for position, array in enumerate(call.inputs):
        for axis, extent in enumerate(() if array is None else reversed(array.shape)):
            yield from ((position, axis, power) for power in range(1, extent.bit_length()))
