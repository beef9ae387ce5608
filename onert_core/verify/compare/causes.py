"""Name the causes of a layer's error, where they can be measured."""

from collections.abc import Iterator, Sequence

import numpy as np

from onert_core.accuracy import is_exact
from onert_core.dtypes import Array, code_range
from onert_core.ir.graph import Node, Value
from onert_core.judge.real import accumulator_scale, integer_bias
from onert_core.verify.compare.findings import Cause
from onert_core.verify.compare.layouts import best_layout
from onert_core.verify.compare.matching import weights_of
from onert_core.verify.compare.measures import finite, relative_error
from onert_core.verify.compare.pair import LayerValues
from onert_core.verify.compare.stepped import to_real

_NOTABLE_ERROR = 0.02
"""A well-quantized 8-bit layer errs by about 1%."""
_MASK_RATIO = 1000
_FEW_STEPS = 16
_FEWEST_CHANNELS = 4


def find_causes(layer: LayerValues, counterparts: Sequence[Node]) -> list[Cause]:
    """`counterparts` are the nodes of A that do this layer's work."""
    error = relative_error(layer.local, layer.expected)
    causes = list(_stretched_range(layer))
    if error >= _NOTABLE_ERROR:
        causes += _clipping(layer)
        causes += _saturated_bias(layer.node)
        causes += _coarse_weights(layer.node, counterparts, error)
        causes += _bad_channel(layer)
    return causes


def real_range(value: Value) -> tuple[float, float] | None:
    """The least and the greatest number that a tensor with one scale can hold."""
    if is_exact(value) or not value.quantization or value.quantization.axis is not None:
        return None
    low, high = code_range(value.kind)
    return (low - value.zero_point) * value.scale, (high - value.zero_point) * value.scale


def _clipping(layer: LayerValues) -> Iterator[Cause]:
    if not (ends := real_range(layer.value)):
        return
    expected = finite(layer.expected)
    cut, difference = np.clip(expected, *ends) - expected, finite(layer.local) - expected
    outside = np.abs(cut) > layer.value.scale
    if outside.any() and cut @ cut > difference @ difference / 4:
        is_mask = np.abs(cut).max() > _MASK_RATIO * (ends[1] - ends[0])
        yield Cause(
            "clipping",
            f"{100 * outside.mean():.3g}% of the values are clipped: they reach from "
            f"{expected.min():.3g} to {expected.max():.3g}, "
            f"but the range is {ends[0]:.3g} to {ends[1]:.3g}"
            + (", so a mask is lost" if is_mask else ""),
        )


def _stretched_range(layer: LayerValues) -> Iterator[Cause]:
    if not (ends := real_range(layer.value)):
        return
    sizes = np.abs(finite(layer.expected))
    sizes = np.sort(sizes[sizes > 0])
    if sizes.size < _FEW_STEPS or layer.node.options.on_codes:
        return
    step, largest = layer.value.scale, sizes[-1]
    # A mask sets many values to one huge number, far above all of the others.
    unmasked = sizes[sizes < largest / _MASK_RATIO]
    is_mask = unmasked.size > sizes.size / 50 and (sizes > largest / 2).sum() > 1
    is_mask = is_mask and unmasked.size + (sizes > largest / 2).sum() == sizes.size
    usual = unmasked[-1] if is_mask else sizes[int(0.99 * (sizes.size - 1))]
    if usual / step >= _FEW_STEPS:
        return
    if is_mask:
        reason = f"a mask of {largest:.3g} stretches the range: all other values"
    elif largest > 4 * usual:
        reason = f"outliers up to {largest:.3g} stretch the range: 99% of the values"
    else:
        reason = f"the range, {ends[0]:.3g} to {ends[1]:.3g}, is too wide: 99% of the values"
    yield Cause("stretched range", f"{reason} are within {usual / step:.2g} steps of 0")


def _saturated_bias(node: Node) -> Iterator[Cause]:
    if (position := integer_bias(node)) is None or node.inputs[position].data is None:
        return
    bias = node.inputs[position]
    at_limit = np.abs(bias.data.astype(np.float64)) >= 0.999 * code_range(bias.kind)[1]
    if at_limit.any():
        limit = code_range(bias.kind)[1] * np.min(accumulator_scale(node))
        yield Cause(
            "saturated bias",
            f"{at_limit.sum()} of {bias.size} biases are at the limit of {bias.kind}, "
            f"which is as low as {limit:.3g} in real units",
        )


def _coarse_weights(node: Node, counterparts: Sequence[Node], error: float) -> Iterator[Cause]:
    for ours in weights_of(node)[:1]:
        assert ours.data is not None
        real = to_real(ours, ours.data)
        errors = [
            best_layout(real, to_real(theirs, theirs.data))[0]
            for other in counterparts
            for theirs in weights_of(other)
            if theirs.size == ours.size and theirs.data is not None and not is_exact(theirs)
        ]
        if not errors or min(errors) < max(_NOTABLE_ERROR, error / 8):
            return
        text = f"the weights differ from the first model's by {min(errors):.1%}"
        if ours.quantization:
            yield Cause("coarse weights", f"{text}, and use {np.unique(ours.data).size} codes")
        else:
            yield Cause("different weights", text)


def _bad_channel(layer: LayerValues) -> Iterator[Cause]:
    shape = layer.local.shape
    expected = finite(layer.expected).reshape(shape)
    noise, signal = (finite(layer.local).reshape(shape) - expected) ** 2, expected**2
    # Channels come last in TFLite, and second in ONNX.
    for axis in dict.fromkeys((len(shape) - 1, 1)[: len(shape)]):
        if shape[axis] >= _FEWEST_CHANNELS:
            errors, energies = _shares(noise, axis), _shares(signal, axis)
            channel = int(errors.argmax())
            if errors[channel] > max(0.6, 2 * energies[channel]):
                yield Cause(
                    "one bad channel",
                    f"channel {channel} of {shape[axis]}, on axis {axis}, "
                    f"has {errors[channel]:.0%} of the squared error",
                )
                return


def _shares(squares: Array, axis: int) -> Array:
    sums = squares.sum(tuple(other for other in range(squares.ndim) if other != axis))
    return sums / (sums.sum() or 1)
