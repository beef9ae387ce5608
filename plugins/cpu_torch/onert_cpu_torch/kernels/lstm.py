"""LSTMs with float activations, and float or quantized weights."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Node
from onert_core.spec import LstmLayer
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.cells import ACTIVATIONS, as_outputs, dequantized, linear, unroll


def _direction(
    node: Node, layer_values: LstmLayer, layer: LstmLayer, reverse: bool
) -> list[Tensor]:
    options = node.options
    activate = ACTIVATIONS[options.fused_activation_function]

    def input_sum(name: str) -> Tensor:
        gate, values = layer.gates[name], layer_values.gates[name]
        total = linear(node, layer.x, gate.weights, values.weights)
        if not values.norm:
            total += gate.bias
        return total + linear(node, layer.aux, gate.aux, values.aux) if values.aux else total

    def step(*tensors: Tensor) -> list[Tensor]:
        input_sums, (h, c) = dict(zip(layer.gates, tensors, strict=False)), tensors[-2:]

        def logits(name: str, cell: Tensor) -> Tensor:
            gate, values = layer.gates[name], layer_values.gates[name]
            total = input_sums[name] + linear(node, h, gate.recurrent, values.recurrent)
            if values.peephole:
                total += dequantized(gate.peephole, values.peephole) * cell
            if values.norm:
                return functional.layer_norm(total, values.norm.shape, gate.norm, gate.bias, 1e-8)
            return total

        forget = logits("forget", c).sigmoid()
        input_gate = logits("input", c).sigmoid() if "input" in input_sums else 1 - forget
        c = torch.addcmul(forget * c, input_gate, activate(logits("cell", c)))
        if options.cell_clip:
            c = c.clamp(-options.cell_clip, options.cell_clip)
        result = logits("output", c).sigmoid() * activate(c)
        if layer_values.projection:
            result = linear(node, result, layer.projection, layer_values.projection)
            if layer_values.projection_bias:
                result += layer.projection_bias
            if options.proj_clip:
                result = result.clamp(-options.proj_clip, options.proj_clip)
        return [result, c]

    return unroll(node, step, [input_sum(name) for name in layer.gates], layer.states(), reverse)


def _basic(x: Tensor, h: Tensor, matrix: Tensor, bias: Tensor, c: Tensor, *unused: None) -> Any:
    both = torch.cat([x, h], dim=1)
    logits = functional.linear(both, matrix, bias)
    input_gate, candidate, forget, output = logits.tensor_split(4, dim=1)
    c = torch.addcmul(forget.sigmoid() * c, input_gate.sigmoid(), candidate.tanh())
    h = output.sigmoid() * c.tanh()
    return h, c, both, logits, h.clone(), c.clone()


@kernel(
    "LSTM",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "BIDIRECTIONAL_SEQUENCE_LSTM",
    dtypes=["float32", "hybrid"],
)
def lstm(node: Node) -> TorchKernel:
    if node.op == "LSTM" and node.options.kernel_type == "BASIC":
        return _basic
    layer_values = node.options.layers(node.inputs)

    def run(*tensors: Tensor) -> Any:
        given = enumerate(node.options.layers(tensors))
        results = (_direction(node, layer_values[n], layer, n == 1) for n, layer in given)
        return as_outputs(node, *results)

    return run
