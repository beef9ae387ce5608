"""Measure each layer's effect on the outputs, and find layers to leave in float."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.util.errors import BackendError, InputError
from onert_core.verify.compare.matching import CONVERSIONS
from onert_core.verify.compare.measures import LARGEST_ERROR, ErrorSums
from onert_core.verify.compare.pair import LayerValues, ModelPair, PairInputs
from onert_core.verify.compare.stepped import SteppedModel

_SATURATING = ("SOFTMAX", "LOGISTIC", "ai.onnx.Softmax", "ai.onnx.Sigmoid")
_MARGIN = 0.9
"""The search aims below the target, since a quantizer will not round exactly as simulated."""
_MOST_PRUNING_RUNS = 48


def effect_of(pair: ModelPair, layer: LayerValues, sample: PairInputs) -> float:
    """The relative error of A's outputs when only this layer's local error is added."""
    if np.array_equal(layer.local, layer.expected, equal_nan=True):
        return 0.0
    spoilt = layer.local
    if layer.expected is not layer.original and spoilt.dtype.kind == "f":
        with np.errstate(all="ignore"):
            # The sum is kept in the tensor's range, so that a variance does not turn negative.
            both = np.stack([layer.local, layer.original])
            low, high = np.fmin.reduce(both, axis=None), np.fmax.reduce(both, axis=None)
            spoilt = np.clip(layer.original + (layer.local - layer.expected), low, high)
    theirs = pair.matches[layer.value].value
    ends = [_before_saturation(pair.a, end, theirs) for end in pair.a.graph.outputs]
    return _propagated(pair, layer.value, spoilt, sample, ends)


def find_float_layers(
    pair: ModelPair, samples: Sequence[PairInputs], target: float
) -> tuple[list[Node], float]:
    """A small set of B's layers that brings the outputs within `target` when A's layers take their
    place, and the error then. If there is no such set, all the layers that could be replaced.
    """
    ranked = _by_sensitivity(pair, samples[0])

    @cache
    def error_with(chosen: frozenset[Node]) -> float:
        sums = [ErrorSums() for _ in pair.outputs]
        from_a = _with_unneeded_conversions(pair, chosen, ranked)
        for sample in samples:
            mixed = pair.mixed_outputs(from_a, sample)
            for total, got, (_, expected) in zip(
                sums, mixed, pair.output_values(sample), strict=True
            ):
                total.add(got, expected)
        return max(total.relative for total in sums)

    def suffices(nodes: Sequence[Node]) -> bool:
        return error_with(frozenset(nodes)) <= target * _MARGIN

    if error_with(frozenset()) <= target:
        return [], error_with(frozenset())
    count = bisect_left(range(len(ranked)), True, key=lambda count: suffices(ranked[:count]))
    chosen = ranked[:count]
    # Drop what is not needed: large groups first, and the least sensitive layers first.
    size, runs = len(chosen) // 4 or 1, 0
    while size and suffices(chosen):
        for end in range(len(chosen), 0, -size):
            fewer = chosen[: max(end - size, 0)] + chosen[end:]
            runs += 1
            if runs <= _MOST_PRUNING_RUNS and suffices(fewer):
                chosen = fewer
        size //= 2
    return sorted(chosen, key=pair.b.positions.__getitem__), error_with(frozenset(chosen))


def _by_sensitivity(pair: ModelPair, sample: PairInputs) -> list[Node]:
    """B's inexact layers, by the harm that each does when it alone is quantized.

    Unlike a layer's effect, this counts the rounding of its inputs, which a float layer avoids.
    """
    harm: dict[Node, float] = {}
    for layer in pair.layers(sample):
        node = layer.node
        is_exact = np.array_equal(layer.local, layer.original)
        if not is_exact and node.op not in CONVERSIONS and _is_replaceable(pair, node):
            error = _propagated(pair, layer.value, layer.local, sample, pair.a.graph.outputs)
            harm[node] = max(harm.get(node, 0.0), error)
    return sorted(harm, key=lambda node: -harm[node])


def _with_unneeded_conversions(
    pair: ModelPair, chosen: Collection[Node], inexact: Collection[Node]
) -> set[Node]:
    """Add the QUANTIZE and DEQUANTIZE ops that no quantized layer reads any more."""
    from_a, quantized = set(chosen), set(inexact).difference(chosen)
    for node in reversed(pair.b.nodes):
        if node.op in CONVERSIONS and _is_replaceable(pair, node):
            is_needed = not quantized.isdisjoint(pair.b.readers.get(node.outputs[0], ()))
            (quantized if is_needed else from_a).add(node)
    return from_a


def _is_replaceable(pair: ModelPair, node: Node) -> bool:
    return all(value in pair.matches for value in node.outputs)


def _propagated(
    pair: ModelPair, value: Value, real: Array, sample: PairInputs, ends: Sequence[Value]
) -> float:
    try:
        return pair.outputs_of_a_with(value, real, sample, ends)
    except (InputError, BackendError):  # The error has made an index or an operand invalid.
        return LARGEST_ERROR


def _before_saturation(model: SteppedModel, end: Value, changed: Value) -> Value:
    """The input of a final softmax or sigmoid, whose result hides errors when a model is sure."""
    value = end
    while value is not changed and (node := model.producers.get(value)):
        if node.op in _SATURATING:
            return node.inputs[0]
        if node.op not in (*CONVERSIONS, "RESHAPE"):
            break
        value = node.inputs[0]
    return end
