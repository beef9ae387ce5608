"""The accuracy contract of a composite, which follows from the contracts of the ops in its body.

The body is run once for the reference, and each op's contract says how far that op may be off. The
body is then replayed with one op's results moved to the ends of that range, which shows how far
that op's error can move each element of the composite's result. The bound is the sum over the ops.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe, is_exact
from onert_core.dtypes import Array, code_range, is_float
from onert_core.ir.graph import Node, Value
from onert_core.judge.compare import equal
from onert_core.judge.contracts import declared_contract
from onert_core.judge.real import RealProbe, real_numbers, run_body, run_definition
from onert_core.numerics import STANDARD, Arithmetic
from onert_core.util.errors import Error

# In each replay, the share of elements that move up. The others move down.
_SHARES_MOVED_UP = (0.0, 1.0, 0.5, 0.5, 0.5)
# A few replays do not find the worst signs, and a fused kernel may order its work differently.
_MARGIN = 2
# In a longer body, several ops move together, so that the time grows linearly with its length.
_MOST_GROUPS = 8


class BodyContract(Contract):
    """`declared` gives the arithmetic of each op in the body."""

    def __init__(self, declared: Callable[[Node], Arithmetic] = lambda node: STANDARD) -> None:
        self._declared = declared

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        body = _BodyErrors(probe.node, probe.inputs, self._declared)
        ranges = list(map(_ResultRange, probe.node.outputs, body.reference, body.unspecified()))
        count = min(len(body.inexact), _MOST_GROUPS)
        for start in range(count):
            replays = list(body.moved_replays(body.inexact[start::count]))
            for position, found in enumerate(ranges):
                found.add([replay[position] for replay in replays])
        options: Any = probe.node.options
        if (error := options.folding_error(probe.inputs)) is not None:
            ranges[0].add([_wide(body.reference[0]) + sign * error for sign in (-1, 1)])
        # With one inexact op, the replays reach the ends of its own contract, and need no margin.
        several = len(body.inexact) > 1
        if several and (reals := body.unrounded()):
            for found, value, real in zip(ranges, probe.node.outputs, reals, strict=True):
                found.add([_nearest_codes(value, real)])
        return [found.allowed(widen=several) for found in ranges]

    def describe(self) -> str:
        return "that of its body"


class _BodyErrors:
    """One call of a composite: the results of its ops, and what each op's contract allows."""

    def __init__(
        self, node: Node, inputs: Sequence[Any], declared: Callable[[Node], Arithmetic]
    ) -> None:
        self._declared = declared
        self._run: Callable[..., Sequence[Array]] = partial(run_body, node, inputs)
        self._probes: dict[Node, RealProbe] = {}
        self._allowed: dict[Node, Sequence[Allowed]] = {}
        self.reference = self._run(self._record)
        self.inexact = [
            inner
            for inner, results in self._allowed.items()
            if any(allowed.low is not None for allowed in results)
        ]

    def moved_replays(self, nodes: Collection[Node]) -> Iterator[Sequence[Array]]:
        """The body's results when these ops give values at the ends of their allowed ranges."""
        random = np.random.default_rng(0)

        def run(share: float, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
            if node in nodes:
                return self._moved(random, share, node, inputs)
            return run_definition(node, inputs)

        for share in _SHARES_MOVED_UP:
            with suppress(Error):  # a moved value may become an index that is out of range
                yield self._run(partial(run, share))

    def unspecified(self) -> list[Array]:
        """For each result, the elements that depend on a value which an op leaves open."""
        masks = (allowed.unspecified for results in self._allowed.values() for allowed in results)
        changed = self.reference
        if any(mask is not None and np.any(mask) for mask in masks):
            with suppress(Error):
                changed = self._run(self._with_open_values_changed)
        return [~equal(a, b) for a, b in zip(changed, self.reference, strict=True)]

    def unrounded(self) -> Sequence[Array] | None:
        """The real results if no inner value is rounded to codes, as a fused kernel may do."""
        if not any(v.quantization for node in self.inexact for v in node.outputs):
            return None
        reals: dict[Value, Array] = {}

        def run(node: Node, _: Sequence[Any]) -> Sequence[Array]:
            probe = self._probes[node]
            given = [reals.get(v, x) for v, x in zip(node.inputs, probe.real_inputs, strict=True)]
            results = list(map(_saturated, node.outputs, _on_reals(probe, given)))
            reals.update(zip(node.outputs, results, strict=True))
            return results

        with suppress(Error):  # an op may have no definition on real numbers
            return self._run(run)
        return None

    def _record(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        results = run_definition(node, inputs)
        arithmetic = self._declared(node)
        probe = self._probes[node] = RealProbe(node, inputs, results, arithmetic)
        self._allowed[node] = declared_contract(node, arithmetic).allowed(probe)
        return results

    def _moved(
        self, random: np.random.Generator, share_up: float, node: Node, inputs: Sequence[Any]
    ) -> Sequence[Array]:
        results = list(run_definition(node, inputs))
        for position, allowed in enumerate(self._allowed[node]):
            if allowed.low is not None and allowed.high is not None:
                result, reference = results[position], self._probes[node].reference[position]
                end = np.where(random.random(result.shape) < share_up, allowed.high, allowed.low)
                moved = _wide(result) + (_wide(end) - _wide(reference))
                if result.dtype.kind in "iu":
                    moved = moved.clip(*code_range(node.outputs[position].kind))
                usable = np.isfinite(moved)
                if allowed.unspecified is not None:
                    usable = usable & np.logical_not(allowed.unspecified)
                results[position] = np.where(usable, moved, result).astype(result.dtype)
        return results

    def _with_open_values_changed(self, node: Node, inputs: Sequence[Any]) -> Sequence[Array]:
        results = list(run_definition(node, inputs))
        for position, allowed in enumerate(self._allowed[node]):
            result = results[position]
            if allowed.unspecified is not None and result.dtype.kind != "O":
                is_integer = result.dtype.kind in "iub"
                other = ~result if is_integer else np.where(np.isnan(result), 1, np.nan)
                changed = np.where(allowed.unspecified, other, result)
                results[position] = changed.astype(result.dtype)
        return results


class _ResultRange:
    """How far below and above the reference the errors so far can move one result."""

    def __init__(self, value: Value, reference: Array, unspecified: Array) -> None:
        self._value, self._reference, self._unspecified = value, reference, unspecified
        self._below: Any = 0.0
        self._above: Any = 0.0
        self._has_error = False

    def add(self, results: Sequence[Array]) -> None:
        """Add the effect of one source of error, given the results that it led to."""
        below: Any = 0.0
        above: Any = 0.0
        for result in results:
            differs = ~equal(result, self._reference)
            if is_exact(self._value):  # such as a comparison of two floats that are nearly equal
                self._unspecified = self._unspecified | differs
                continue
            change = _wide(result) - _wide(self._reference)
            # A legal error may decide whether a value overflows, or becomes NaN.
            self._unspecified = self._unspecified | (differs & ~np.isfinite(change))
            change = np.where(np.isfinite(change), change, 0)
            change = np.abs(change) if change.dtype.kind == "c" else change
            below, above = np.maximum(below, -change), np.maximum(above, change)
            self._has_error = True
        self._below, self._above = self._below + below, self._above + above

    def allowed(self, widen: bool) -> Allowed:
        value, below, above = self._value, self._below, self._above
        if not self._has_error:
            return Allowed(unspecified=self._unspecified)
        if widen:
            below = above = _MARGIN * np.maximum(below, above)
        if value.dtype.kind == "c":
            below = above = above * (1 + 1j)
        low, high = _wide(self._reference) - below, _wide(self._reference) + above
        if value.dtype.kind in "iu":
            low, high = (np.asarray(np.clip(end, *code_range(value.kind))) for end in (low, high))
            return Allowed(low, high, self._unspecified)
        low, high = np.asarray(low, value.dtype), np.asarray(high, value.dtype)
        return Allowed(low, high, self._unspecified)


def _on_reals(probe: RealProbe, given: Sequence[Any]) -> Sequence[Array]:
    """An op's real results. The ops that convert to or from codes have no kernel for that."""
    node = probe.node
    if node.op in ("QUANTIZE", "DEQUANTIZE"):
        return [_wide(given[0])]
    if node.op == "CAST" and any(value.quantization for value in (*node.inputs, *node.outputs)):
        codes = _nearest_codes(node.inputs[0], given[0]).astype(node.inputs[0].dtype)
        return [real_numbers(node.outputs[0], *run_definition(node, [codes]))]
    return probe.real(given)


def _wide(array: Array) -> Array:
    return np.asarray(array, np.complex128 if array.dtype.kind == "c" else np.float64)


def _saturated(value: Value, real: Array) -> Array:
    """Real numbers, limited to those that the value's codes can hold."""
    if not value.quantization or is_float(value.dtype):
        return real
    scale, zero_point = value.quantization.broadcast(real.shape)
    return np.clip(real, *((code - zero_point) * scale for code in code_range(value.kind)))


def _nearest_codes(value: Value, real: Array) -> Array:
    if not value.quantization or real.dtype.kind != "f":  # not quantized, or codes already
        return real
    scale, zero_point = value.quantization.broadcast(real.shape)
    return np.round(real / scale) + zero_point
