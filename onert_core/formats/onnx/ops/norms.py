"""Normalization."""

from collections.abc import Sequence

from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.symbol import Symbol
from onert_core.spec.op import require
from onert_core.util.errors import Unsupported


def _moments(x: Symbol, axes: Sequence[int]) -> tuple[Symbol, Symbol]:
    """The mean and the variance. ONNX's functions use E[x^2] - E[x]^2, which cancels."""
    mean = x.reduce("MEAN", axes)
    return mean, x.apply("SQUARED_DIFFERENCE", mean).reduce("MEAN", axes)


def _by_channel(x: Symbol, *parameters: Symbol) -> list[Symbol]:
    """Shape parameters to broadcast along axis 1."""
    channels = x.shape[1] if x.rank > 1 else 1
    for parameter in parameters:
        require(parameter.shape == (channels,), f"{parameter!r} does not fit the channels of {x!r}")
    return [each.cast(x.kind).along(1, max(x.rank, 2)) for each in parameters]


@converts("BatchNormalization", in_float32=True)
def batch_norm(node: OnnxNode, x: Symbol, *parameters: Symbol) -> list[Symbol]:
    if node.version < 14 and len(node.kinds) > 1:
        raise Unsupported("BatchNormalization for training is not supported before opset 14.")
    if node.get("spatial", 1):
        parameters = tuple(_by_channel(x, *parameters))
    scale, bias, mean, variance = parameters
    if not node.get("training_mode"):
        factor = scale / (variance + node["epsilon"]).apply("SQRT")
        return [x * factor + (bias - mean * factor)]
    now = _moments(x, [axis for axis in range(x.rank) if axis != 1])
    result = (x - now[0]) * (now[1] + node["epsilon"]).apply("RSQRT") * scale + bias
    kept = node["momentum"]
    running = [
        old * kept + new * (1 - kept) for old, new in zip((mean, variance), now, strict=True)
    ]
    return [result, *(each.reshape((each.size,)) for each in running)]


@converts("InstanceNormalization", in_float32=True)
def instance_norm(node: OnnxNode, x: Symbol, scale: Symbol, bias: Symbol) -> Symbol:
    if x.rank == 4 and x.kind == "float32":
        image = x.moveaxis(1, -1).apply("INSTANCE_NORM", scale, bias, epsilon=node["epsilon"])
        return image.moveaxis(-1, 1)
    scale, bias = _by_channel(x, scale, bias)
    mean, variance = _moments(x, range(2, x.rank))
    return (x - mean) * (variance + node["epsilon"]).apply("RSQRT") * scale + bias


@converts("GroupNormalization", in_float32=True)
def group_norm(node: OnnxNode, x: Symbol, scale: Symbol, bias: Symbol) -> Symbol:
    count = node["num_groups"]
    require(x.rank > 1 and count > 0 and x.shape[1] % count == 0, f"{x!r} has no {count} groups")
    groups = x.reshape((x.shape[0], count, -1))
    mean, variance = _moments(groups, [2])
    normal = (groups - mean) * (variance + node["epsilon"]).apply("RSQRT")
    if node.version >= 21:  # Before, the scale and the bias have one entry for each group.
        normal = normal.reshape(x.shape)
    scale, bias = _by_channel(normal, scale, bias)
    return (normal * scale + bias).reshape(x.shape)


@converts("LayerNormalization", in_float32=True)
def layer_norm(
    node: OnnxNode, x: Symbol, scale: Symbol, bias: Symbol | None = None
) -> list[Symbol]:
    mean, variance = _moments(x, range(x.axis(node["axis"]), x.rank))
    inverse = (variance + node["epsilon"]).apply("RSQRT")
    result = (x - mean) * inverse * scale
    return [result + bias if bias else result, mean, inverse]


@converts("RMSNormalization", in_float32=True)
def rms_norm(node: OnnxNode, x: Symbol, scale: Symbol) -> Symbol:
    axes = range(x.axis(node["axis"]), x.rank)
    normal = x * ((x * x).reduce("MEAN", axes) + node["epsilon"]).apply("RSQRT")
    return normal.cast(scale.kind) * scale


@converts("LpNormalization", in_float32=True)
def lp_norm(node: OnnxNode, x: Symbol) -> Symbol:
    axes = [x.axis(node["axis"])]
    if node.choice("p", (1, 2)) == 1:
        norm = abs(x).reduce("SUM", axes)
    else:
        norm = (x * x).reduce("SUM", axes).apply("SQRT")
    return norm.equals(0).where(0, x / norm)


@converts("LRN", in_float32=True)
def local_response_norm(node: OnnxNode, x: Symbol) -> Symbol:
    size, image = node["size"], x.moveaxis(1, -1)
    require(size > 0, f"its size is {size}, but must be positive")
    alpha, beta, bias = node["alpha"] / size, node["beta"], node["bias"]
    if size % 2 and x.rank == 4 and x.kind == "float32":
        options = {"radius": size // 2, "alpha": alpha, "beta": beta, "bias": bias}
        return image.apply("LOCAL_RESPONSE_NORMALIZATION", **options).moveaxis(-1, 1)
    squares = (image * image).pad([*[(0, 0)] * (x.rank - 1), ((size - 1) // 2, size // 2)])
    window, ones = (node.body.constant([*[1] * (x.rank - 1), n], "int64") for n in (size, 1))
    sums = squares.apply("REDUCE_WINDOW", 0, window, ones, ones, reduce_function="ADD")
    return (image / (sums * alpha + bias).apply("POW", beta)).moveaxis(-1, 1)
