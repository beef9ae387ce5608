"""Small models with composites, and fused kernels for them."""

from dataclasses import replace

import numpy as np
from flatbuffers import flexbuffers

import onert_core as oc
from support import constant, fed, model_bytes, node
from support.control_flow import core_node

EPSILON = 1e-3


def composite(name, body, *inputs, **attributes):
    outputs = [replace(value, name="") for value in body.outputs]
    raw = bytes(flexbuffers.Dumps(attributes))
    options = {"composite_name": name, "composite_attributes": raw, "composite_version": 2}
    return core_node("STABLEHLO_COMPOSITE", inputs, outputs, [body], **options)


def rms_norm_body(shape):
    x, gain = fed("float32", shape), fed("float32", shape[-1:])
    square = node("MUL", x, x)
    mean = node("MEAN", *square.outputs, constant([-1], "int32"), keep_dims=True)
    shifted = node("ADD", *mean.outputs, constant(EPSILON))
    root = node("RSQRT", *shifted.outputs)
    scaled = node("MUL", x, *root.outputs)
    result = node("MUL", *scaled.outputs, gain)
    return oc.Graph((square, mean, shifted, root, scaled, result), (x, gain), result.outputs)


def gain_for(width):
    return np.linspace(0.5, 2, width, dtype=np.float32)


def rms_norms(count=1, shape=(3, 64)):
    """A model of NEG and then `count` composites `odml.rms_norm`, which share one body."""
    nodes, body = [node("NEG", fed("float32", shape, "x"))], rms_norm_body(shape)
    for _ in range(count):
        operands = *nodes[-1].outputs, constant(gain_for(shape[-1]))
        nodes.append(composite("odml.rms_norm", body, *operands, epsilon=EPSILON))
    return model_bytes(nodes)


def rms_norm(x, gain, epsilon=EPSILON):
    return x * gain / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon)


def fused(function=rms_norm):
    """A backend whose only kernel is `function(x, gain, epsilon)`, for `odml.rms_norm`."""
    backend = oc.Backend("fused")

    @backend.kernel("odml.rms_norm")
    def configure(node):
        epsilon = node.options.attributes["epsilon"]
        return lambda x, gain: function(x, gain, epsilon).astype(np.float32)

    return backend
