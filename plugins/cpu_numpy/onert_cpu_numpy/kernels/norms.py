"""Normalization ops."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.activation import finisher
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_math import inverse_sqrt
from onert_cpu_numpy.fixed_point import rescale

_LEAST_LENGTH = 1e-6


@backend.kernel("L2_NORMALIZATION", dtypes=["float32"])
def l2_normalization(node: Node) -> Kernel:
    return lambda x: x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), _LEAST_LENGTH)


@backend.kernel("L2_NORMALIZATION", dtypes=["qint8", "quint8"])
def quantized_l2_normalization(node: Node) -> Kernel:
    (x,), finish = node.inputs, finisher(node)

    def run(codes: Array) -> Array:
        steps = codes.astype(np.int64) - x.zero_point
        q, exponent = inverse_sqrt(np.square(steps).sum(-1, keepdims=True))
        # The result's scale is 2^-7. uint8 applies it before the rounding, and int8 within it.
        if x.kind == "quint8":
            return finish(rescale(steps << 7, q, exponent))
        return finish(rescale(steps, q, exponent + 7))

    return run


@backend.kernel("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(node: Node) -> Kernel:
    options, channels = node.options, node.inputs[0].shape[-1]
    radius = min(options.radius, channels)

    def run(x: Array) -> Array:
        squares = np.pad(x * x, [(0, 0)] * 3 + [(radius, radius)])
        total = sum(squares[..., start : start + channels] for start in range(2 * radius + 1))
        return x * (options.bias + options.alpha * total) ** -options.beta

    return run


@backend.kernel("RMS_NORM")
def rms_norm(node: Node) -> Kernel:
    def run(x: Array, gamma: Array) -> Array:
        mean_square = _mean(np.square(x, dtype=np.float64), (-1,))
        return (gamma * (x / np.sqrt(mean_square + node.options.epsilon))).astype(x.dtype)

    return run


@backend.kernel("INSTANCE_NORM", "FusedBatchNormV3")
def standardise(node: Node) -> Kernel:
    options, rank, finish = node.options, node.inputs[0].rank, finisher(node)
    axes = options.reduced_axes(rank)
    per_channel = [1 if axis in (0, *axes) else -1 for axis in range(rank)]

    def run(x: Array, gamma: Array, beta: Array, *moments: Array) -> Array:
        x = x.astype(np.float64)
        if moments and not options.is_training:
            mean, variance = (moment.reshape(per_channel) for moment in moments)
        else:
            mean = _mean(x, axes)
            variance = _mean(np.square(x - mean), axes)
        gain = gamma.reshape(per_channel) / np.sqrt(variance + np.float64(options.epsilon))
        return finish((x - mean) * gain + beta.reshape(per_channel))

    return run


def _mean(x: Array, axes: tuple[int, ...]) -> Array:
    """The mean over `axes`. Unlike `np.mean`, it gives no warning for an empty axis."""
    return x.sum(axes, keepdims=True) / np.prod([x.shape[axis] for axis in axes])
