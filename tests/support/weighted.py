"""Convolutions and matrix products of given shapes, with weights like those of a trained layer."""

import numpy as np

import onert_core as oc
from onert_core.ir.quantization import Quantization
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node

_ZERO_POINTS = {"qint8": -3, "quint8": 120, "qint16": 0}
_SCALE = 0.02


def weighted_sum(op, dtype, x_shape, weights_shape, *, constant=True, **options):
    """A node. Beside the dtypes of nodes, `dtype` may be `float16` for such weights."""
    rng, spec = np.random.default_rng(0), registry.find_spec(op)
    stride, dilation = options.pop("stride", 1), options.pop("dilation", 1)
    if "CONV" in op:
        options = {"padding": "SAME", "stride_h": stride, "stride_w": stride, **options}
    if dilation > 1:
        options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
    described = spec(**options)
    codes = Quantization.of(_SCALE, _ZERO_POINTS[dtype]) if dtype in _ZERO_POINTS else None
    x = oc.Value.of(dtype if codes else "float32", x_shape, codes, name="x")
    weights = oc.Value.of(x.kind, weights_shape, codes, name="weights")
    axis = described.channel_axis(weights)
    if constant:
        weights = _weights(rng, dtype, weights_shape, None if op == "BATCH_MATMUL" else axis)
    channels = weights_shape[axis]

    inputs = [x, weights]
    if op != "BATCH_MATMUL":
        kind = {"qint16": "int64"}.get(dtype, "int32" if codes else "float32")
        unit = codes and Quantization.of(_SCALE * np.asarray(weights.scale), 0, 0)
        inputs.append(oc.Value.of(kind, (channels,), unit, rng.normal(0, 99, channels)))
    if op == "TRANSPOSE_CONV":
        shape = np.array([x_shape[0], x_shape[1] * stride, x_shape[2] * stride, channels])
        inputs[:2] = [oc.Value.of("int32", (4,), data=shape), weights, x]
    terms = described.terms(weights)
    result = codes and Quantization.of(
        _SCALE * terms**0.5 * (1 if constant else 2), codes.zero_point
    )
    return make_node(described, inputs, None, result)


def random_array(value, rng):
    if value.dtype.kind == "f":
        return rng.normal(size=value.shape).astype(value.dtype)
    limits = np.iinfo(value.dtype)
    return rng.integers(limits.min, limits.max, value.shape, value.dtype, endpoint=True)


def _weights(rng, dtype, shape, axis):
    real = rng.normal(size=shape)
    if dtype in ("float32", "float16"):
        return oc.Value.of("float32", shape, data=real.astype(dtype))
    if dtype == "quint8":
        codes = (real * 40 + 110).clip(0, 255)
        return oc.Value.of("quint8", shape, Quantization.of(0.01, 110), codes)
    scales = 0.01 if axis is None else rng.uniform(0.01, 0.02, shape[axis])
    return oc.Value.of(
        "qint8", shape, Quantization.of(scales, 0, axis), (real * 40).clip(-127, 127)
    )
