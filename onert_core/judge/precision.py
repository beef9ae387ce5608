"""The contract of an op whose float32 operands and results pass through a narrower format.

The op's own contract is evaluated in that format, once for each way in which a kernel may convert
its operands. So the operands' rounding errors are computed, and need no worst-case bound.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe
from onert_core.dtypes import Array, read_only
from onert_core.ir.float_format import FloatFormat
from onert_core.ir.graph import Value
from onert_core.judge.compare import identical
from onert_core.judge.hull import by_parts, hull
from onert_core.judge.real import RealProbe, run_definition
from onert_core.numerics import Arithmetic
from onert_core.util.errors import Error


class Narrowed(Contract):
    def __init__(self, contract: Contract, arithmetic: Arithmetic) -> None:
        self._contract, self._arithmetic = contract, arithmetic
        self._variants: dict[Probe, list[Probe]] = {}

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        variants = self._with_same_shapes(probe)
        pairs = [zip(self._contract.allowed(one), one.reference, strict=True) for one in variants]
        # As in float32, the reference's own result for some operands is always legal.
        pairs += [zip(repeat(Allowed()), one.reference) for one in variants[1:]]
        hulls = map(hull, zip(*pairs, strict=True))
        return list(map(self._held_in_format, probe.node.outputs, hulls, probe.reference))

    def objection(self, probe: Probe, results: Sequence[Array]) -> str | None:
        found = [self._contract.objection(one, results) for one in self._with_same_shapes(probe)]
        return found[0] if all(found) else None

    def _with_same_shapes(self, probe: Probe) -> list[Probe]:
        if probe not in self._variants:
            shapes = [array.shape for array in probe.reference]
            self._variants[probe] = [
                variant
                for variant in (probe, *converted_probes(probe, self._arithmetic))
                if [array.shape for array in variant.reference] == shapes
            ]
        return self._variants[probe]

    def _held_in_format(self, value: Value, allowed: Allowed, reference: Array) -> Allowed:
        """Move both ends outward to numbers of the format, and to zero if they are denormal."""
        working = self._arithmetic.working
        if value.kind not in ("float32", "complex64") or working.name == "float32":
            return allowed

        def down(low: Array) -> Array:
            return np.minimum(working.down(low), working.flushed(low))

        def up(high: Array) -> Array:
            return np.maximum(working.up(high), working.flushed(high))

        low = by_parts(down, reference if allowed.low is None else allowed.low)
        high = by_parts(up, reference if allowed.high is None else allowed.high)
        return replace(allowed, low=low, high=high)


def converted_probes(probe: Probe, arithmetic: Arithmetic) -> Iterator[RealProbe]:
    """The same call with its operands converted in each way that changes them."""
    seen = [probe.inputs]
    for convert in conversions(arithmetic.working):
        inputs = [converted(array, convert) for array in probe.inputs]
        if any(all(map(_same, inputs, earlier)) for earlier in seen):
            continue
        seen.append(inputs)
        values = (
            value.holding(array) if value and value.data is not None else value
            for value, array in zip(probe.node.inputs, inputs, strict=True)
        )
        node = replace(probe.node, inputs=tuple(values))
        try:
            yield RealProbe(node, inputs, run_definition(node, inputs), arithmetic)
        except (Error, ValueError):  # A converted operand may be invalid, or decide a shape.
            continue


def conversions(working: FloatFormat) -> Sequence[Callable[[Array], Array]]:
    """Hardware rounds to the nearest number or drops the low bits, and may flush denormals."""
    return working.nearest, working.toward_zero, lambda x: working.flushed(working.nearest(x))


def converted(array: Any, convert: Callable[[Array], Array]) -> Any:
    """A float32 array after `convert`. Anything else stays as it is."""
    if array is None or array.dtype != np.float32:
        return array
    return read_only(np.asarray(convert(array)))


def _same(a: Any, b: Any) -> bool:
    return a is b or identical(a, b)
