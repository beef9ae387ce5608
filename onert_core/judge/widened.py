"""The contract of an op that a backend approximates within a stated error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, around, before_activation
from onert_core.dtypes import QUANTIZED_KINDS, Array, is_float
from onert_core.ir.graph import Node, Value
from onert_core.judge.hull import hull
from onert_core.judge.real import real_numbers


class WithinError(Contract):
    """Allows `max_error` in real units, and then the result's own rounding."""

    def __init__(self, contract: Contract, max_error: float) -> None:
        self._contract, self._max_error = contract, max_error

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        standard = self._contract.allowed(probe)
        return [self._widen(probe, position, allowed) for position, allowed in enumerate(standard)]

    def objection(self, probe: Probe, results: Sequence[Array]) -> str | None:
        return self._contract.objection(probe, results)

    def _widen(self, probe: Probe, position: int, allowed: Allowed) -> Allowed:
        node, reference = probe.node, probe.reference[position]
        value = node.outputs[position]
        if is_float(value.dtype):
            return widened(node, value, allowed, reference, self._max_error)
        if value.kind not in QUANTIZED_KINDS:
            return allowed
        real = allowed.real
        if real is None and (allowed.low is None or node.is_composite):
            real = real_numbers(value, reference)
        elif real is None:
            real = before_activation(probe)[position]
        return hull([(allowed, reference), (around(node, value, real, self._max_error), reference)])


def widened(node: Node, value: Value, allowed: Allowed, reference: Array, error: Any) -> Allowed:
    """Move the ends of a float result's range apart by `error`, within its activation's range."""
    low = np.asarray(reference if allowed.low is None else allowed.low, np.float64)
    high = np.asarray(reference if allowed.high is None else allowed.high, np.float64)
    below, above = around(node, value, low, error), around(node, value, high, error)
    return replace(allowed, low=below.low, high=above.high)
