"""Small models, and backends with chosen faults, for the tests of the judge and of diff."""

from dataclasses import replace

import numpy as np

import onert_core as oc
from onert_core.plugin.registry import find_spec, get_backend
from onert_core.runtime.steps import run_node
from onert_core.spec.nodes import make_node


def node_of(op, *inputs, quantization=None, **options):
    return make_node(find_spec(op)(**options), inputs, quantization=quantization)


def reference_results(node, arrays):
    return run_node(get_backend("cpu_numpy"), node, arrays)


def pointwise_conv(x=None, channels=12, seed=0, gain=1.0, name=""):
    """An int8 1x1 convolution whose results fill most of the range of codes."""
    random = np.random.default_rng(seed)
    x = x or oc.Value.of("qint8", (1, 16, 16, 8), oc.Quantization.of(0.05, -3), name="x")
    depth = x.shape[-1]
    scales = random.uniform(0.002, 0.004, channels)
    taps = random.integers(-127, 128, (channels, 1, 1, depth)) * gain
    weights = oc.Value.of("qint8", taps.shape, oc.Quantization.of(scales, 0, 0), taps)
    offsets = random.integers(-500, 500, channels)
    bias = oc.Value.of("int32", [channels], oc.Quantization.of(scales * x.scale, 0, 0), offsets)
    result = oc.Quantization.of(x.scale * gain * 0.2 * depth**0.5, 5)
    node = node_of("CONV_2D", x, weights, bias, quantization=result, padding="VALID")
    return replace(node, outputs=(replace(node.outputs[0], name=name),))


def conv_chain(length, name=""):
    """Small weights make each multiplier large, so that legal roundings often differ."""
    nodes = [pointwise_conv(gain=0.1, name=name)]
    for seed in range(1, length):
        nodes.append(pointwise_conv(nodes[-1].outputs[0], seed=seed, gain=0.1))
    return nodes


def random_operands(node, seed=0):
    random = np.random.default_rng(seed)
    return [
        value.data if value.data is not None else random.integers(-128, 128, value.shape, np.int8)
        for value in node.inputs
    ]


def conv_backend(rounding=np.rint, zero_point=0, scale=1.0, bias=0, spoil=None, name="npu"):
    """A backend for `pointwise_conv` that computes in float64, with the faults that are named."""
    backend = oc.Backend(name)

    @backend.kernel("CONV_2D", dtypes=["qint8"])
    def conv(node):
        (x, weights, _), (out,) = node.inputs, node.outputs
        multiplier = x.scale * weights.scale / out.scale * scale

        def run(codes, taps, offsets):
            total = (codes.astype(np.int64) - x.zero_point) @ taps[:, 0, 0].T + offsets + bias
            result = rounding(total * multiplier) + out.zero_point + zero_point
            result = result.clip(-128, 127).astype(np.int8)
            return spoil(node, result) if spoil else result

        return run

    return backend


def stuck_channel(node, result):
    """On op 1 only, a channel whose bias is the largest of its layer gives 127."""
    if node.index == 1:
        result[..., node.inputs[2].data.argmax()] = 127
    return result


def backend_of(op, run, name="npu"):
    backend = oc.Backend(name)
    backend.kernel(op)(lambda node: run)
    return backend
