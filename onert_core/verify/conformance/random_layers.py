"""Random graphs of the layers that compilers fuse, alias and place in arenas."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from onert_core.draw import Draw
from onert_core.ir.graph import Value
from onert_core.util.errors import Decline, ModelError
from onert_core.verify.conformance.checker import Checker, RecordedCase
from onert_core.verify.conformance.random_graph import RandomGraph, integers
from onert_core.verify.conformance.transformer_layers import attention, gated, norm

_MOST_LAYERS = 12
_MOST_TRIES = 60
_UNARY = ("RELU", "RELU6", "LOGISTIC", "TANH", "HARD_SWISH", "LEAKY_RELU", "SOFTMAX", "ABS")
_BINARY = ("ADD", "ADD", "MUL", "SUB", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE")


def draw_graph(dtype: str, draw: Draw, checker: Checker) -> RecordedCase:
    """A graph of layers that the backend takes. Raises `Decline` if it takes too few."""
    net = RandomGraph(dtype, draw, checker)
    net.feed((1 + draw.rarely(5), draw.extent(17), draw.extent(17), draw.extent(48)))
    also_wanted, layers = [], 0
    for _ in range(_MOST_TRIES):
        if len(net.calls) > 1 and (layers == _MOST_LAYERS or not draw.integer(0, 7)):
            break
        # Mostly a chain. Going back makes a branch, and keeps a tensor alive for longer.
        x = draw.choice(net.images[::-1]) if draw.rarely(4) else net.images[-1]
        with suppress(Decline, ModelError):
            result = draw.choice(_LAYERS)(net, x)
            layers += 1
            if draw.rarely():
                also_wanted.append(result)
    if len(net.calls) < 2:
        raise Decline(f"it takes too few {dtype} layers to make a graph of")
    return net.finish(also_wanted)


def _sliding(draw: Draw) -> dict[str, Any]:
    stride = draw.choice((1, 1, 2))
    return {
        "padding": draw.choice(("SAME", "VALID")),
        "stride_h": stride,
        "stride_w": draw.integer(1, 3) if draw.rarely() else stride,
        "fused_activation_function": draw.activation(),
    }


def _window(draw: Draw) -> tuple[int, int]:
    return draw.choice(((1, 1), (3, 3), (3, 3), (2, 2), (1, 3), (3, 1), (5, 5)))


def _unary(net: RandomGraph, x: Value) -> Value:
    return net.add(net.draw.choice(_UNARY), x)


def _combine(net: RandomGraph, a: Value, b: Value) -> Value:
    op = net.draw.choice(_BINARY)
    activation = {"fused_activation_function": net.draw.activation()}
    options: dict[str, Any] = activation if op in ("ADD", "SUB", "MUL") else {}
    if op in ("MAXIMUM", "MINIMUM") and (a.scale, a.zero_point) != (b.scale, b.zero_point):
        op = "ADD"
    return net.add(op, *net.draw.permutation((a, b)), **options)


def _binary(net: RandomGraph, x: Value) -> Value:
    """Combine `x` with itself, an earlier tensor, a constant or a new input."""
    draw = net.draw
    if draw.rarely(3):
        shape = draw.choice((x.shape[3:], (), x.shape, (1, *x.shape[1:3], 1)))
        return _combine(net, x, (net.feed if draw.rarely(3) else net.constant)(shape, x))
    fits = [
        y for y in net.images if all(m in (1, n) for m, n in zip(y.shape, x.shape, strict=True))
    ]
    return _combine(net, x, draw.choice(fits))


def _prelu(net: RandomGraph, x: Value) -> Value:
    return net.add("PRELU", x, net.constant((1, 1, x.shape[3])))


def _conv(net: RandomGraph, x: Value) -> Value:
    shape = (net.draw.extent(48), *_window(net.draw), x.shape[3])
    return net.add("CONV_2D", x, *net.weights(x, shape), **_sliding(net.draw))


def _pointwise(net: RandomGraph, x: Value, channels: int) -> Value:
    weights = net.weights(x, (channels, 1, 1, x.shape[3]))
    return net.add("CONV_2D", x, *weights, fused_activation_function=net.draw.activation())


def _depthwise(net: RandomGraph, x: Value, **sliding: Any) -> Value:
    multiplier, dilation = 1 + net.draw.rarely(8), 1 + net.draw.rarely(8)
    weights = net.weights(x, (1, *_window(net.draw), x.shape[3] * multiplier), axis=3)
    options = sliding or _sliding(net.draw)
    options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
    return net.add("DEPTHWISE_CONV_2D", x, *weights, depth_multiplier=multiplier, **options)


def _transposed_conv(net: RandomGraph, x: Value) -> Value:
    (batch, height, width, depth), channels = x.shape, net.draw.extent(17)
    weights, bias = net.weights(x, (channels, *net.draw.choice(((2, 2), (3, 3))), depth))
    shape = integers([batch, 2 * height, 2 * width, channels])
    return net.add("TRANSPOSE_CONV", shape, weights, x, bias, stride_h=2, stride_w=2)


def _dense(net: RandomGraph, x: Value) -> Value:
    batch, units, activation = x.shape[0], net.draw.extent(48), net.draw.activation()
    rows = _reshaped(net, x, (batch, x.size // batch)) if net.draw.boolean() else x
    weights = net.weights(rows, (units, rows.shape[-1]))
    options = {"keep_num_dims": rows is x, "fused_activation_function": activation}
    y = net.add("FULLY_CONNECTED", rows, *weights, **options)
    return y if rows is x else _reshaped(net, y, (batch, 1, 1, units))


def _residual(net: RandomGraph, x: Value) -> Value:
    """A block whose input is added to its result."""
    inner = _depthwise(net, _pointwise(net, x, net.draw.extent(48)), padding="SAME")
    return _combine(net, _pointwise(net, inner, x.shape[3]), x)


def _excite(net: RandomGraph, x: Value) -> Value:
    """Squeeze and excitation: a long-lived tensor, scaled by a function of its own mean."""
    mean = net.add("MEAN", x, integers([1, 2]), keep_dims=True)
    return net.add("MUL", x, net.add("LOGISTIC", _pointwise(net, mean, x.shape[3])))


def _pool(net: RandomGraph, x: Value) -> Value:
    op, (height, width) = net.draw.choice(("MAX_POOL_2D", "AVERAGE_POOL_2D")), _window(net.draw)
    return net.add(op, x, filter_height=height, filter_width=width, **_sliding(net.draw))


def _reduce(net: RandomGraph, x: Value) -> Value:
    op, axes = net.draw.choice(("MEAN", "REDUCE_MAX", "SUM")), ([1, 2], [3], [1], [-2])
    return net.add(op, x, integers(net.draw.choice(axes)), keep_dims=True)


def _pad(net: RandomGraph, x: Value) -> Value:
    """Pad `x`. A convolution or pool often follows, and a compiler may fuse the two."""
    draw = net.draw
    axes = draw.choice(((1, 2), (3,), (1, 2, 3), (0, 1)))
    amounts = [[draw.integer(0, 2) if n in axes else 0 for _ in range(2)] for n in range(4)]
    op = draw.choice(("PAD", "PAD", "PADV2", "MIRROR_PAD"))
    padded = net.add(op, x, integers(amounts), *([net.constant((), x)] if op == "PADV2" else []))
    return draw.choice((_conv, _depthwise, _pool))(net, padded) if draw.boolean() else padded


def _slice(net: RandomGraph, x: Value) -> Value:
    draw, begin, size = net.draw, [0] * 4, list(x.shape)
    for axis in draw.choice(((3,), (1,), (1, 2), (0, 1, 2, 3))):
        begin[axis] = draw.integer(0, x.shape[axis] // 2)
        size[axis] = x.shape[axis] - begin[axis] - draw.integer(0, (x.shape[axis] - 1) // 2)
    if draw.boolean():
        strides = [1, *(draw.choice((1, 1, 2)) for _ in range(3))]
        return net.add("STRIDED_SLICE", x, *map(integers, (begin, np.add(begin, size), strides)))
    return net.add("SLICE", x, integers(begin), integers(size))


def _split(net: RandomGraph, x: Value) -> Value:
    return net.add("SPLIT", integers(net.draw.choice((3, 1, 2))), x, num_splits=2)


def _concatenate(net: RandomGraph, x: Value) -> Value:
    """Concatenate `x` with itself, earlier tensors or the results of a side branch."""
    draw, axis = net.draw, net.draw.choice((3, 3, 1, 2, 0))
    if axis == 3 and draw.boolean():
        _pointwise(net, x, draw.extent(33))
    fits = [y for y in net.images[::-1] if _others(y.shape, axis) == _others(x.shape, axis)]
    parts = [x, *(draw.choice(fits) for _ in range(draw.integer(1, 2)))]
    alike = [_requantized(net, part, x) for part in draw.permutation(parts)]
    return net.add("CONCATENATION", *alike, axis=axis)


def _others(shape: Sequence[int], axis: int) -> list[int]:
    return [extent for position, extent in enumerate(shape) if position != axis]


def _requantized(net: RandomGraph, x: Value, like: Value) -> Value:
    if (x.scale, x.zero_point) == (like.scale, like.zero_point):
        return x
    return net.add("QUANTIZE", x, like=like)


def _reshaped(net: RandomGraph, x: Value, shape: Sequence[int]) -> Value:
    return net.add("RESHAPE", x, integers(shape))


def _rearrange(net: RandomGraph, x: Value) -> Value:
    op = net.draw.choice(("RESHAPE", "TRANSPOSE", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"))
    order = [0, *net.draw.permutation((2, 1, 3))]
    if op == "RESHAPE":
        return _reshaped(net, x, [x.shape[axis] for axis in order])
    return net.add(op, x, integers(order)) if op == "TRANSPOSE" else net.add(op, x, block_size=2)


def _resize(net: RandomGraph, x: Value) -> Value:
    op = net.draw.choice(("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"))
    size = [2 * extent - net.draw.rarely(3) for extent in x.shape[1:3]]
    return net.add(op, x, integers(size), half_pixel_centers=net.draw.boolean())


def _round_trip(net: RandomGraph, x: Value) -> Value:
    """Convert between floats and codes and back, as a partly quantized model does."""
    if net.kind == "float32":
        return net.add("DEQUANTIZE", net.add("QUANTIZE", x, gives="qint8"))
    real = net.add("DEQUANTIZE", x, gives="float32")
    return net.add("QUANTIZE", net.add("NEG", real, gives="float32"))


_LAYERS: Sequence[Callable[[RandomGraph, Value], Value]] = (
    *(_unary, _unary, _binary, _binary, _binary, _prelu, _rearrange, _slice, _slice, _split),
    *(_concatenate, _concatenate, _pool, _reduce, _resize, _round_trip, _pad, _pad),
    *(_conv, _conv, _conv, _depthwise, _depthwise, _dense, _transposed_conv, _residual, _excite),
    *(attention, norm, gated),
)
