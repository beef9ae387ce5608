"""The layers of transformers, as converters write them, for random graphs."""

import numpy as np

from onert_core.ir.graph import Value
from onert_core.spec.op import require
from onert_core.verify.conformance.random_graph import RandomGraph, integers

_MASKED = -10_000.0
_MOST_SCORES = 10_000


def attention(net: RandomGraph, x: Value) -> Value:
    """Self-attention, with the pixels as tokens. Its float scores are scaled, and often masked."""
    draw, (batch, height, width, channels) = net.draw, x.shape
    heads, tokens = (1, height * width) if draw.boolean() else (height, width)
    require(batch * heads * tokens**2 <= _MOST_SCORES, "it has too many scores")
    rows = net.add("RESHAPE", x, integers([batch, heads, tokens, channels]))
    depth = draw.extent(48)
    queries, keys = _projected(net, rows, depth), _projected(net, rows, depth)
    if draw.boolean():
        scores = net.add("BATCH_MATMUL", queries, keys, adj_y=True)
    else:
        scores = net.add(
            "BATCH_MATMUL", queries, net.add("TRANSPOSE", keys, integers([0, 1, 3, 2]))
        )
    if net.kind == "float32":
        scores = net.add("MUL", scores, _floats(depth**-0.5))
        if draw.boolean():
            scores = net.add("ADD", scores, _floats(np.triu(np.full((tokens, tokens), _MASKED), 1)))
    return net.add("BATCH_MATMUL", net.add("SOFTMAX", scores), rows)


def norm(net: RandomGraph, x: Value) -> Value:
    """A layer norm or an RMS norm, written out in simple ops."""
    require(net.kind == "float32", "norms are seldom quantized")
    last = integers([3])
    if net.draw.boolean():
        x = net.add("SUB", x, net.add("MEAN", x, last, keep_dims=True))
    variance = net.add("MEAN", net.add("MUL", x, x), last, keep_dims=True)
    scaled = net.add("MUL", x, net.add("RSQRT", net.add("ADD", variance, _floats(1e-5))))
    return net.add("MUL", scaled, net.constant(x.shape[3:]))


def gated(net: RandomGraph, x: Value) -> Value:
    """A projection, multiplied by the GELU or the SiLU of another."""
    units = net.draw.extent(48)
    gate = _projected(net, x, units)
    if net.draw.boolean():
        gate = net.add("GELU", gate, approximate=net.draw.boolean())
    else:
        gate = net.add("MUL", gate, net.add("LOGISTIC", gate))
    return net.add("MUL", gate, _projected(net, x, units))


def _projected(net: RandomGraph, x: Value, units: int) -> Value:
    weights = net.weights(x, (units, x.shape[3]))
    return net.add("FULLY_CONNECTED", x, *weights, keep_num_dims=True)


def _floats(numbers: object) -> Value:
    array = np.asarray(numbers, np.float32)
    return Value.of("float32", array.shape, data=array)
