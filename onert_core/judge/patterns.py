"""Find patterns in a wrong result. Each one points to a kind of bug."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from onert_core.dtypes import QUANTIZED_KINDS, Array, code_range, is_float
from onert_core.ir.graph import Node
from onert_core.judge.compare import Comparison, equal
from onert_core.judge.judgement import show
from onert_core.judge.real import RealProbe, accumulator_scale
from onert_core.judge.rules import has_rule
from onert_core.judge.saturation import saturated_sums

_FEWEST_FOR_A_PATTERN = 4
"""Fewer wrong elements fit most patterns by chance."""


def find_patterns(probe: RealProbe, found: Comparison) -> list[str]:
    """Sentences on where the wrong elements lie, and on what they hold."""
    with np.errstate(all="ignore"):
        causes = (saturated_sums(probe, found), _places(found), _multipliers(probe, found))
        findings = (*causes, _values(found), _sources(probe, found))
        return [text for group in findings for text in group]


def wrong_positions(wrong: Array, axis: int) -> Array:
    """The positions along one axis at which anything is wrong."""
    others = tuple(other for other in range(wrong.ndim) if other != axis % wrong.ndim)
    return np.flatnonzero(wrong.any(axis=others))


def ranges(numbers: Iterable[int], most: int = 12) -> str:
    """`1, 4-7, 9` for 1, 4, 5, 6, 7, 9; cut short after `most` of them."""
    groups = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in group] for _, group in groups]
    texts = [f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans[:most]]
    rest = sum(map(len, spans[most:]))
    return ", ".join(texts) + (f" and {rest} more" if rest else "")


def _places(found: Comparison) -> Iterator[str]:
    wrong = found.wrong
    count = np.count_nonzero(wrong)
    if count == wrong.size:
        yield "every element is wrong"
        return
    if count < _FEWEST_FOR_A_PATTERN:
        return
    first = int(np.argmax(wrong))
    if first and count == wrong.size - first:
        yield f"only the last {count:,} elements are wrong: look at the loop's tail"
    if wrong.ndim == 4 and min(wrong.shape[1:3]) > 2 and not wrong[:, 1:-1, 1:-1].any():
        yield "only pixels on the edges are wrong: look at the padding"
    for axis, extent in enumerate(wrong.shape):
        positions = wrong_positions(wrong, axis)
        # Random errors also miss some positions, so only many errors make a pattern.
        is_many = count >= 2 * len(positions) or wrong.size == extent
        # A list of nearly all positions, with a few scattered gaps, is not a pattern either.
        is_scattered = 2 * len(positions) > extent and np.count_nonzero(np.diff(positions) > 1) > 2
        if wrong.ndim > 1 and len(positions) < extent and is_many and not is_scattered:
            plural = "s" if len(positions) > 1 else ""
            noun = "channel" if axis == wrong.ndim - 1 else f"axis {axis}, position"
            yield f"only on {noun}{plural} {ranges(positions)} (of {extent})"


def channel_multipliers(probe: RealProbe, found: Comparison) -> Array | None:
    """Input scale * weight scale / result scale, for each channel of a quantized sum."""
    node = probe.node
    if node.options.weights_operand is None or not has_rule(node) or not node.dtype.startswith("q"):
        return None
    multipliers = np.asarray(accumulator_scale(node) / found.value.scale)
    channels = found.got.shape[-1:]
    return np.broadcast_to(multipliers, channels) if multipliers.shape in ((), channels) else None


def _multipliers(probe: RealProbe, found: Comparison) -> Iterator[str]:
    multipliers = channel_multipliers(probe, found)
    if multipliers is None:
        return
    channels = wrong_positions(found.wrong, -1)
    is_many = np.count_nonzero(found.wrong) >= _FEWEST_FOR_A_PATTERN
    exponents = np.frexp(multipliers)[1]
    bad, good = exponents[channels], np.delete(exponents, channels)
    if bad.max() < -31:
        yield "every wrong channel's multiplier has an exponent below -31, and should count as 0"
    elif is_many and good.size and bad.max() < good.min():
        yield f"just the channels whose multiplier is below 2^{bad.max()} are wrong"
    elif is_many and good.size and bad.min() > good.max():
        yield f"just the channels whose multiplier is 2^{bad.min() - 1} or more are wrong"


def _values(found: Comparison) -> Iterator[str]:
    got, wanted = found.got[found.wrong], found.reference[found.wrong]
    if got.size > 1 and equal(got, got[:1]).all():
        text = f"every wrong value is {show(got[0])}{_meaning(found, got[0])}"
        if equal(wanted, wanted[:1]).all():
            text += f", where the reference has {show(wanted[0])}"
        yield text
    elif got.size >= _FEWEST_FOR_A_PATTERN and (is_float(got.dtype) or got.dtype.kind in "iu"):
        yield from _relation(found, got.astype(np.float64), wanted.astype(np.float64))


def _meaning(found: Comparison, number: object) -> str:
    if found.got.dtype.kind not in "iu":
        return ""
    low, high = code_range(found.value.kind)
    names = {low: "the least", high: "the greatest"}
    if found.value.kind in QUANTIZED_KINDS and np.ndim(found.value.zero_point) == 0:
        names[found.value.zero_point] = "the zero point"
    return next((f" ({name})" for code, name in names.items() if code == number), "")


def _relation(found: Comparison, got: Array, wanted: Array) -> Iterator[str]:
    per_tensor = found.value.kind in QUANTIZED_KINDS and np.ndim(found.value.zero_point) == 0
    zero = found.value.zero_point if per_tensor else 0
    errors, ratios = got - wanted, (got - zero) / (wanted - zero)
    if not errors.any():  # These are 64-bit integers that float64 cannot tell apart.
        return
    if _constant(errors):
        yield f"every wrong value is {abs(errors[0]):.6g} too {'high' if errors[0] > 0 else 'low'}"
    elif _constant(ratios) and _constant(ratios - 1):  # Any tiny errors give ratios near 1.
        yield f"every wrong value is {ratios[0]:.6g} times the right one"
    elif (errors > 0).all() or (errors < 0).all():
        yield f"every wrong value is too {'high' if errors[0] > 0 else 'low'}"
    elif (np.abs(got - zero) > np.abs(wanted - zero)).all():
        yield "every wrong value is too far from zero, as if a scale were too large"
    elif (np.abs(got - zero) < np.abs(wanted - zero)).all():
        yield "every wrong value is too near zero"


def _constant(numbers: Array) -> bool:
    return bool(np.isfinite(numbers).all() and np.allclose(numbers, numbers[0], 1e-3, 0))


def _sources(probe: RealProbe, found: Comparison) -> Iterator[str]:
    """Say if the wrong values are copies of an input, misplaced, or missing a last step."""
    got, wrong = found.got, found.wrong
    if np.count_nonzero(wrong) < _FEWEST_FOR_A_PATTERN or equal(got[wrong], got[wrong][:1]).all():
        return
    for position, array in enumerate(probe.inputs):
        comparable = array is not None and (array.shape, array.dtype) == (got.shape, got.dtype)
        if comparable and equal(array[wrong], got[wrong]).all():
            yield f"the wrong values are copies of input {position}"
    if equal(np.sort(got, axis=None), np.sort(found.reference, axis=None)).all():
        yield "the values are right but in the wrong places: look at strides and layout"
    if found.real is not None:
        yield from _missing_steps(probe.node, found, found.real[wrong])


def _missing_steps(node: Node, found: Comparison, real: Array) -> Iterator[str]:
    """Whether the real value came out with no activation, or rounded by a biased rule."""
    got, tolerance = found.got[found.wrong], 0
    if has_rule(node):
        steps = real / found.value.scale
        real, tolerance = np.clip(steps + found.value.zero_point, *code_range(found.value.kind)), 1
        for name, rule in (("floor", np.floor), ("truncation", np.trunc), ("ceiling", np.ceil)):
            if np.mean(rule(steps) + found.value.zero_point == got) > 0.99:
                yield f"the wrong values are rounded by {name}, not to the nearest code"
                return
    activation = getattr(node.options, "fused_activation_function", "NONE")
    if activation != "NONE" and np.allclose(got, real, 1e-4, tolerance):
        yield f"the fused {activation} was not applied"
