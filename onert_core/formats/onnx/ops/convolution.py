"""Convolutions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops.windows import (
    Axis,
    Window,
    auto_pad,
    channels_first,
    channels_last,
    per_axis,
    split_padding,
)
from onert_core.formats.onnx.symbol import Symbol, concatenate
from onert_core.spec.op import require
from onert_core.util.errors import Unsupported


@converts("Conv", in_float32=True)
def conv(node: OnnxNode, x: Symbol, weights: Symbol, bias: Symbol | None = None) -> Symbol:
    window, groups = Window.of(node, x, weights.shape[2:]), node["group"]
    check_groups(node, x, weights, groups * weights.shape[1])
    result = convolve(channels_last(x), channels_last(weights), bias, window, groups)
    return channels_first(result, x.rank)


def check_groups(node: OnnxNode, x: Symbol, weights: Symbol, channels: int) -> None:
    if x.rank > 5:
        raise Unsupported("convolutions over more than 3 axes are not supported.")
    groups, taps = node["group"], weights.shape[2:]
    require(
        groups > 0 and x.shape[1] == channels and weights.shape[0] % groups == 0,
        f"the weights {weights!r} do not fit the input {x!r} in {groups} groups",
    )
    require(
        (node.get("kernel_shape") or taps) == taps,
        f"its kernel_shape differs from that of the weights {weights!r}",
    )


def convolve(
    image: Symbol, weights: Symbol, bias: Symbol | None, window: Window, groups: int
) -> Symbol:
    """The image and the weights have their channels last."""
    body, units = image.body, weights.shape[0]
    image, options = window.padded(image)
    options |= window.options("dilation_{}_factor", "dilation")
    if bias is None and image.is_float:  # Some runtimes' kernels need one.
        bias = body.full([units], 0, image.kind)
    if image.rank == 5:

        def one_group(x: Symbol, taps: Symbol, offsets: Symbol | None) -> Symbol:
            return body.op("CONV_3D", x, taps.moveaxis(0, -1), offsets, **options)

        return _group_by_group(one_group, image, weights, bias, groups)
    if groups > 1 and weights.shape[-1] == 1:
        taps, options["depth_multiplier"] = weights.transpose((3, 1, 2, 0)), units // groups
        return body.op("DEPTHWISE_CONV_2D", image, taps, bias, **options)
    return body.op("CONV_2D", image, weights, bias, **options)


def _group_by_group(
    one_group: Callable[[Symbol, Symbol, Symbol | None], Symbol],
    image: Symbol,
    weights: Symbol,
    bias: Symbol | None,
    groups: int,
) -> Symbol:
    def share(x: Symbol, axis: int, group: int) -> Symbol:
        size = x.shape[axis] // groups
        return x.part(axis, group * size, (group + 1) * size)

    parts = [
        one_group(share(image, -1, g), share(weights, 0, g), bias and share(bias, 0, g))
        for g in range(groups)
    ]
    return concatenate(parts, -1)


@converts("ConvTranspose", in_float32=True)
def conv_transpose(
    node: OnnxNode, x: Symbol, weights: Symbol, bias: Symbol | None = None
) -> Symbol:
    require(x.rank == weights.rank > 2, f"the weights {weights!r} do not fit the input {x!r}")
    check_groups(node, x, weights, weights.shape[0])
    groups, axes = node["group"], transposed_axes(node, x, weights)
    # From [in, out of a group, ...] to [out, ..., in of a group].
    grouped = weights.reshape((groups, -1, *weights.shape[1:])).moveaxis(1, 2)
    taps = channels_last(grouped.reshape((-1, *grouped.shape[2:])))
    image = channels_last(x)
    is_plain = all(axis.dilation == 1 and min(axis.before, axis.after) >= 0 for axis in axes)
    if is_plain and image.rank == 4 and groups == 1 and any(axis.stride > 1 for axis in axes):
        result = transposed_2d(image, taps, bias, axes)
    else:
        result = _as_convolution(image, taps, bias, axes, groups)
    return channels_first(result, x.rank)


def transposed_axes(node: OnnxNode, x: Symbol, weights: Symbol) -> list[Axis]:
    """`before` and `after` are cut from the full result. They are negative where it is extended."""
    count, auto = x.rank - 2, auto_pad(node)
    strides, dilations = (per_axis(node, name, count, 1) for name in ("strides", "dilations"))
    pads, extra = per_axis(node, "pads", 2 * count, 0), per_axis(node, "output_padding", count, 0)
    wanted = node.get("output_shape", ())[-count:]
    axes = [Axis(1)] if count == 1 else []
    for i, sizes in enumerate(zip(x.shape[2:], weights.shape[2:], strides, dilations, strict=True)):
        extent, _, stride, _ = sizes
        before, after = pads[i::count]
        if wanted or auto.startswith("SAME"):
            full = (extent - 1) * stride + Axis(*sizes).span + extra[i]
            total = full - (wanted[i] if wanted else extent * stride)
            if total >= 0:
                before, after = split_padding(total, auto)
            else:  # Only an output_shape may extend the result.
                before, after = 0, total if wanted else 0
        axes.append(Axis(*sizes, before, after - extra[i]))
        full = (extent - 1) * stride + axes[-1].span + extra[i]
        require(before + after < full, f"its pads leave nothing of the result for {x!r}")
    return axes


def transposed_2d(
    image: Symbol, taps: Symbol, bias: Symbol | None, axes: list[Axis], **more: Any
) -> Symbol:
    full = [(axis.extent - 1) * axis.stride + axis.taps for axis in axes]
    shape = [image.shape[0], *full, taps.shape[0]]
    strides = Window(tuple(axes)).options("stride_{}", "stride") | more
    result = image.body.op("TRANSPOSE_CONV", shape, taps, image, bias, padding="VALID", **strides)
    kept = [range(axis.before, n - axis.after) for axis, n in zip(axes, full, strict=True)]
    return result.sliced([range(shape[0]), *kept, range(shape[-1])])


def _as_convolution(
    image: Symbol, taps: Symbol, bias: Symbol | None, axes: list[Axis], groups: int
) -> Symbol:
    """Put zeros between and around the pixels, and convolve with the mirrored weights."""
    plain = []
    for position, axis in enumerate(axes, start=1):
        spaces = np.zeros((image.rank + 1, 2), int)
        spaces[position + 1, 1] = axis.stride - 1
        if axis.stride > 1:
            shape = (*image.shape[:position], -1, *image.shape[position + 1 :])
            image = image.unsqueeze(position + 1).pad(spaces.tolist()).reshape(shape)
        before, after = axis.span - 1 - axis.before, axis.span - axis.stride - axis.after
        image = image.part(position, max(-before, 0), image.shape[position] + min(after, 0))
        taps = taps.part(position, None, None, -1)
        edges = max(before, 0), max(after, 0)
        plain.append(Axis(image.shape[position], axis.taps, 1, axis.dilation, *edges))
    return convolve(image, taps, bias, Window(tuple(plain)), groups)
