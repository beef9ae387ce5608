"""Build the small int8 CNN that `onert-core demo` runs.

Its weights are seeded random: it is there to be run and compared, not to recognise anything.
"""

from typing import Any

import numpy as np

from onert_core import Graph, Node, Quantization, Value
from onert_core.demo import MODEL
from onert_core.formats import write_model
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node

ACTIVATIONS = Quantization.of(6 / 255, -128)


class Network:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._rng = np.random.default_rng(0)

    def add(
        self, op: str, *inputs: Value, out: Quantization | None = None, **options: Any
    ) -> Value:
        self.nodes.append(make_node(registry.find_spec(op)(**options), inputs, quantization=out))
        return self.nodes[-1].outputs[0]

    def layer(
        self, op: str, x: Value, shape: tuple[int, ...], out: Quantization, **options: Any
    ) -> Value:
        """Weights per channel, scaled so that activations neither shrink to zero nor saturate."""
        axis = 3 if op == "DEPTHWISE_CONV_2D" else 0
        channels = shape[axis]
        gain = np.sqrt(5 * channels / np.prod(shape)) / 127
        scales = gain * self._rng.uniform(0.7, 1.3, channels)
        codes = self._rng.integers(-127, 128, shape)
        weights = Value.of("qint8", shape, Quantization.of(scales, 0, axis), codes)
        offsets = self._rng.integers(-200, 200, channels)
        bias = Value.of("int32", [channels], Quantization.of(scales * x.scale, 0, 0), offsets)
        return self.add(op, x, weights, bias, out=out, **options)

    def convolve(self, op: str, x: Value, shape: tuple[int, ...], stride: int = 1) -> Value:
        options = {"padding": "SAME", "stride_h": stride, "stride_w": stride}
        return self.layer(op, x, shape, ACTIVATIONS, fused_activation_function="RELU6", **options)


def build() -> bytes:
    net = Network()
    picture = Value.of("qint8", (1, 32, 32, 3), Quantization.of(1 / 64), name="picture")
    stem = net.convolve("CONV_2D", picture, (32, 3, 3, 3))
    x = net.convolve("DEPTHWISE_CONV_2D", stem, (1, 3, 3, 32))
    x = net.convolve("CONV_2D", x, (32, 1, 1, 32))
    x = net.add("ADD", x, stem, out=Quantization.of(8 / 255, -128))
    x = net.convolve("CONV_2D", x, (64, 3, 3, 32), stride=2)
    window = {"filter_height": 16, "filter_width": 16, "stride_h": 16, "stride_w": 16}
    x = net.add("AVERAGE_POOL_2D", x, padding="VALID", **window)
    x = net.add("RESHAPE", x, Value.of("int32", [2], data=np.array([1, 64])))
    x = net.layer("FULLY_CONNECTED", x, (10, 64), Quantization.of(1 / 16))
    net.add("SOFTMAX", x, beta=1.0)
    return write_model(Graph.cut(net.nodes))


if __name__ == "__main__":
    MODEL.write_bytes(build())
