"""The numbers that a kernel needs besides its tensors: multipliers, pads and bounds.

They follow LiteRT's conventions, which CMSIS-NN and most vendors' libraries share. A C kernel gets
them as `oc_params`. The bundled backends do not use this module, so that they can check it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from onert_core.dtypes import QUANTIZED_KINDS, Array, code_range
from onert_core.ir.graph import Node, Value

_Found: TypeAlias = dict[str, Any]

_INT32_MIN, _INT32_MAX = code_range("int32")
_BOUNDS = {
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
}


@dataclass(frozen=True, kw_only=True)
class Params:
    """What `params_of` works out. A field that does not apply to the op is 0 or empty."""

    input_offset: int = 0
    """Add it to a code of the input, or of the first input: minus its zero point."""
    input2_offset: int = 0
    """The same for the second input of an op such as ADD."""
    weights_offset: int = 0
    """The same for the weights."""
    output_offset: int = 0
    """Add it to the rescaled result: the output's zero point."""
    activation_min: int = 0
    """The lowest integer result, after the fused activation."""
    activation_max: int = 0
    """The highest."""
    float_activation_min: float = 0.0
    """The lowest float result. Without an activation it is minus infinity."""
    float_activation_max: float = 0.0
    """The highest."""
    multiplier: int = 0
    """With `shift`, rescales to the output. SOFTMAX, LOGISTIC and TANH: rescales the input."""
    shift: int = 0
    """A positive shift goes to the left."""
    left_shift: int = 0
    """ADD, SUB, SQUARED_DIFFERENCE: shift each input left by this, and then rescale it."""
    input_multiplier: int = 0
    """With `input_shift`, rescales their first input to the scale that both inputs share."""
    input_shift: int = 0
    input2_multiplier: int = 0
    """The same for their second input."""
    input2_shift: int = 0
    negative_multiplier: int = 0
    """LEAKY_RELU, PRELU: with `negative_shift`, rescales an input that is below zero."""
    negative_shift: int = 0
    diff_min: int = 0
    """8-bit SOFTMAX, LOG_SOFTMAX: where code minus row maximum is below this, exp gives 0."""
    input_radius: int = 0
    """8-bit LOGISTIC, TANH: this far from the input's zero point, the result saturates."""
    filter_h: int = 0
    """2-D convolutions and pools: the window's size, step and dilation."""
    filter_w: int = 0
    stride_h: int = 0
    stride_w: int = 0
    dilation_h: int = 0
    dilation_w: int = 0
    pad_top: int = 0
    """Their padding. For TRANSPOSE_CONV it is that of the output."""
    pad_bottom: int = 0
    pad_left: int = 0
    pad_right: int = 0
    groups: int = 0
    """CONV_2D: the input's channels divided by those of the weights."""
    depth_multiplier: int = 0
    """DEPTHWISE_CONV_2D: the output's channels divided by those of the input."""
    per_channel: int = 0
    """1 if the weights have a scale per channel. `multiplier` and `shift` are then 0."""
    ties_to_even: int = 0
    """1 in an ONNX model, which rounds ties to even. A kernel may round as LiteRT does anyway."""
    channels: int = 0
    """The length of `multipliers` and `shifts`."""
    multipliers: tuple[int, ...] = ()
    """Quantized ops with weights: one for each output channel, even if all are equal."""
    shifts: tuple[int, ...] = ()


def params_of(node: Node) -> Params:
    """Work out the parameters of a node whose shapes are known.

    >>> import numpy as np, onert_core as oc
    >>> mine = oc.Backend("mine")
    >>> @mine.kernel("RELU6", dtypes=["float32"])
    ... def relu6(node):
    ...     params = params_of(node)
    ...     return lambda x: x.clip(params.float_activation_min, params.float_activation_max)
    >>> with oc.use([mine]):
    ...     np.asarray(oc.ops.relu6(np.float32([-1, 9]))).tolist()
    [0.0, 6.0]
    """
    return Params(**applicable_params(node))


def applicable_params(node: Node) -> _Found:
    """Only those fields of `Params` that apply to this node, by name."""
    if not node.outputs or node.is_composite:
        return {}
    found = _bounds(node) | _offsets(node) | _window(node)
    if (quantization := node.outputs[0].quantization) and quantization.ties_to_even:
        found["ties_to_even"] = 1
    if node.op in _RESCALINGS and {"input_offset", "output_offset"} <= found.keys():
        found |= _RESCALINGS[node.op](node)
    return found


def quantize_multiplier(real: float) -> tuple[int, int]:
    """Return a multiplier from 2^30 to 2^31 - 1 and a shift: real = multiplier * 2^(shift - 31).

    Both are 0 for a number below 2^-32.

    >>> quantize_multiplier(0.375)
    (1610612736, -1)
    """
    fraction, shift = math.frexp(real)
    multiplier = _round_half_away(fraction * 2**31)
    if multiplier == 2**31:
        multiplier, shift = 2**30, shift + 1
    return (multiplier, shift) if shift >= -31 else (0, 0)


def requantize(total: npt.ArrayLike, multiplier: npt.ArrayLike, shift: npt.ArrayLike) -> Array:
    """Return total * multiplier * 2^(shift - 31) for 32-bit totals, by the rule called "double".

    A left shift comes first, and saturates. The product is rounded with ties upward, and then a
    right shift with ties away from zero.

    >>> requantize([100, -100], *quantize_multiplier(0.375)).tolist()
    [38, -38]
    """
    shifts = np.asarray(shift, np.int64)
    raised = (np.asarray(total, np.int64) << shifts.clip(0, 31)).clip(_INT32_MIN, _INT32_MAX)
    high = (raised * np.asarray(multiplier, np.int64) + 2**30) >> 31
    bits = (-shifts).clip(0)
    half = (1 << bits) >> 1
    return np.asarray((high + half - ((high < 0) & (half > 0))) >> bits)


def activation_range(activation: str, out: Value) -> tuple[Any, Any]:
    """Return the lowest and the highest result after an activation: codes, integers or floats.

    >>> import onert_core as oc
    >>> activation_range("RELU6", oc.Value.of("qint8", [1], oc.Quantization.of(0.05, -100)))
    (-100, 20)
    """
    low, high = _BOUNDS.get(activation, (-math.inf, math.inf))
    if out.dtype.kind not in "iu":
        return low, high
    least, most = code_range(out.kind)
    with np.errstate(all="ignore"):  # LiteRT divides in float32.
        steps = np.array([low, high], np.float32) / np.float32(out.scale or 1)
    steps = steps.clip(-(2.0**65), 2.0**65)
    low, high = (_round_half_away(step) + (out.zero_point or 0) for step in steps.tolist())
    return max(low, least), min(high, most)


def pads(extent: int, count: int, taps: int, stride: int, dilation: int = 1) -> tuple[int, int]:
    """Return the padding before and after an axis of `extent` values that gives `count` results.

    >>> pads(extent=8, count=4, taps=3, stride=2)
    (0, 1)
    """
    total = max((count - 1) * stride + (taps - 1) * dilation + 1 - extent, 0)
    return total // 2, total - total // 2


def _round_half_away(real: float) -> int:
    return int(math.copysign(math.floor(abs(real) + 0.5), real))


def _has_one_scale(value: Value | None) -> bool:
    return value is not None and value.kind in QUANTIZED_KINDS and np.ndim(value.scale) == 0


def _data_input(node: Node) -> Any:
    position = node.options.dtype_operand or 0
    return node.inputs[position] if position < len(node.inputs) else None


def _bounds(node: Node) -> _Found:
    out = node.outputs[0]
    if out.dtype.kind not in "iuf" or np.ndim(out.scale):
        return {}
    low, high = activation_range(getattr(node.options, "fused_activation_function", node.op), out)
    if out.dtype.kind == "f":
        return {"float_activation_min": low, "float_activation_max": high}
    return {"activation_min": max(low, _INT32_MIN), "activation_max": min(high, _INT32_MAX)}


def _offsets(node: Node) -> _Found:
    x, out, position = _data_input(node), node.outputs[0], node.options.weights_operand
    found = {"output_offset": out.zero_point} if _has_one_scale(out) else {}
    if _has_one_scale(x):
        found["input_offset"] = -x.zero_point
    if position is not None:
        if _has_one_scale(weights := node.inputs[position]):
            found["weights_offset"] = -weights.zero_point
    elif len(node.inputs) == 2 and x is node.inputs[0] and _has_one_scale(node.inputs[1]):
        found["input2_offset"] = -node.inputs[1].zero_point
    return found


def _window(node: Node) -> _Found:
    options, x, out = node.options, _data_input(node), node.outputs[0]
    if not hasattr(options, "stride_h") or x.rank != 4:
        return {}
    if hasattr(options, "filter_height"):
        window, dilations = (options.filter_height, options.filter_width), (1, 1)
    else:
        window, dilations = options.window(node.inputs[1]), options.dilations
    found = {}
    if node.op == "CONV_2D":
        found["groups"] = x.shape[3] // node.inputs[1].shape[3]
    elif node.op == "DEPTHWISE_CONV_2D":
        found["depth_multiplier"] = out.shape[3] // x.shape[3]
    elif node.op in ("TRANSPOSE_CONV", "Convolution2DTransposeBias"):
        x, out = out, x
    strides = options.stride_h, options.stride_w
    found["filter_h"], found["filter_w"] = window
    found["stride_h"], found["stride_w"] = strides
    found["dilation_h"], found["dilation_w"] = dilations
    rows, columns = map(pads, x.shape[1:3], out.shape[1:3], window, strides, dilations)
    found["pad_top"], found["pad_bottom"] = rows
    found["pad_left"], found["pad_right"] = columns
    return found


def _pair(real: float, prefix: str = "") -> _Found:
    multiplier, shift = quantize_multiplier(real)
    return {f"{prefix}multiplier": multiplier, f"{prefix}shift": shift}


def _ratio(node: Node) -> float:
    return _data_input(node).scale / node.outputs[0].scale


def _weighted(node: Node) -> _Found:
    x, weights, out = _data_input(node), node.inputs[1], node.outputs[0]
    ratios = x.scale * weights.scale / out.scale
    pairs = [quantize_multiplier(r) for r in np.broadcast_to(ratios, out.shape[-1:]).tolist()]
    return ({"per_channel": 1} if np.ndim(ratios) else _pair(ratios)) | {
        "channels": len(pairs),
        "multipliers": tuple(multiplier for multiplier, _ in pairs),
        "shifts": tuple(shift for _, shift in pairs),
    }


def _sum_of_two(node: Node) -> _Found:
    (a, b), out = node.inputs, node.outputs[0]
    is_squared = node.op == "SQUARED_DIFFERENCE"
    left_shift = 7 if is_squared else 15 if out.kind == "qint16" else 20
    shared = 2 * max(a.scale, b.scale)
    unit = shared / 2**left_shift
    inputs = _pair(a.scale / shared, "input_") | _pair(b.scale / shared, "input2_")
    return {"left_shift": left_shift} | inputs | _pair(unit ** (1 + is_squared) / out.scale)


def _mean(node: Node) -> _Found:
    return _pair(_ratio(node) * max(node.outputs[0].size, 1) / max(node.inputs[0].size, 1))


def _leaky(node: Node) -> _Found:
    slope = node.inputs[1].scale if node.op == "PRELU" else node.options.alpha
    return _pair(_ratio(node)) | _pair(_ratio(node) * slope, "negative_")


def _softmax(node: Node) -> _Found:
    sharpness = node.inputs[0].scale * getattr(node.options, "beta", 1.0)
    if node.inputs[0].kind == "qint16":  # The table of exp has 65,535 steps from -10 to 0.
        return _pair(sharpness / (10 / 65535))
    found = _pair(min(sharpness * 2**26, _INT32_MAX))  # A logit has 5 integer bits.
    return found | {"diff_min": -((31 << 26) >> max(found["shift"], 0))}


def _sigmoid(node: Node) -> _Found:
    if node.inputs[0].kind == "qint16":
        return {}
    found = _pair(node.inputs[0].scale * 2**27)  # The argument has 4 integer bits.
    return found | {"input_radius": (15 << 27) >> max(found["shift"], 0)}


_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL")
_RESCALINGS: Mapping[str, Callable[[Node], _Found]] = {
    **dict.fromkeys(_WEIGHTED, _weighted),
    **dict.fromkeys(("ADD", "SUB", "SQUARED_DIFFERENCE"), _sum_of_two),
    **dict.fromkeys((*_BOUNDS, "ABS", "QUANTIZE", "SUM"), lambda node: _pair(_ratio(node))),
    **dict.fromkeys(("LEAKY_RELU", "PRELU"), _leaky),
    **dict.fromkeys(("SOFTMAX", "LOG_SOFTMAX"), _softmax),
    **dict.fromkeys(("LOGISTIC", "TANH"), _sigmoid),
    "MUL": lambda node: _pair(node.inputs[0].scale * node.inputs[1].scale / node.outputs[0].scale),
    "DIV": lambda node: _pair(_ratio(node) / node.inputs[1].scale),
    "MEAN": _mean,
}
