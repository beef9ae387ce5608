"""LSTMs in 16-bit fixed point."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from onert_core import Node, Value
from onert_core.spec import LstmGate, LstmLayer
from onert_cpu_torch import fixed_math
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.cells import as_outputs, exact_linear, single_precision_ratio, unroll
from onert_cpu_torch.fixed_point import (
    INT32_MAX,
    doubling_high_multiply,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)

_VECTOR = 16


def _int16(x: Tensor) -> Tensor:
    return x.clamp(-(2**15), 2**15 - 1)


@cache
def _lookup(name: str, integer_bits: int = 3) -> Callable[[Tensor], Tensor]:
    table = getattr(fixed_math, name)(torch.arange(-(2**15), 2**15), integer_bits, 16)
    return lambda x: table[x + 2**15]


def _vector_rescale(x: Tensor, q: Tensor, exponent: Tensor) -> Tensor:
    """As `rescale`, but every tie goes upward."""
    if exponent >= 0:
        return rescale(x, q, exponent)
    return ((doubling_high_multiply(x, q) >> (-exponent - 1)) + 1) >> 1


def _code_limit(clip: float, value: Value, most: int) -> int:
    """Convert a clip value to codes. If that gives 0, return a limit that clips nothing."""
    codes = torch.tensor([clip]) / torch.tensor([value.scale])
    return int(codes.clamp(max=most)) or most + 1


class _GateSum:
    """A gate's value before its activation, with 12 fractional bits."""

    def __init__(self, node: Node, layer: LstmLayer, name: str, cell_scale: float) -> None:
        values = layer.gates[name]
        unit = node.options.gate_scale(node, name) if values.norm else 2**-12
        self._values = values
        self._of_x = single_precision_ratio(values.weights.scale, layer.x.scale, unit)
        self._of_h = single_precision_ratio(values.recurrent.scale, layer.output_state.scale, unit)
        if values.peephole:
            self._of_c = single_precision_ratio(cell_scale, values.peephole.scale, unit)

    def input_sum(self, gate: LstmGate, x: Tensor) -> Tensor:
        total = exact_linear(x, gate.weights) + (0 if self._values.norm else gate.bias)
        return _int16(rescale(total, *self._of_x))

    def finish(self, gate: LstmGate, from_x: Tensor, h: Tensor, c: Tensor) -> Tensor:
        total = _int16(from_x + rescale(exact_linear(h, gate.recurrent), *self._of_h))
        if self._values.peephole:
            # LiteRT rounds whole vectors of cells in one way, and the rest in another.
            peephole, cells = gate.peephole * c, c.shape[1]
            vectors = torch.arange(cells) < cells - cells % _VECTOR
            in_vectors = _vector_rescale(peephole, *self._of_c)
            total += in_vectors.where(vectors, rescale(peephole, *self._of_c))
        return self._normalise(gate, _int16(total)) if self._values.norm else _int16(total)

    def _normalise(self, gate: LstmGate, x: Tensor) -> Tensor:
        cells, scale = x.shape[1], self._values.norm.scale
        mean = (1024 * x.sum(1, keepdim=True)).div(cells, rounding_mode="trunc")
        variance = (2**20 // cells * x.square().sum(1, keepdim=True) - mean.square()) // 2**20
        least_variance = int((torch.tensor(scale) * 10000).double().clamp(1, INT32_MAX))
        scores = rescale(
            1024 * x - mean, *fixed_math.inverse_sqrt(variance.where(variance > 0, least_variance))
        )
        q, exponent = quantize_multiplier(scale)
        shifted = rounding_shift_right(scores * gate.norm + gate.bias, 10)
        return _int16(rescale(shifted, q, exponent + 12))


@kernel("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", dtypes=["qint8"])
def integer_lstm(node: Node) -> TorchKernel:
    layer_values, options = node.options.layers(node.inputs)[0], node.options
    kept, inner = layer_values.output_state, node.intermediates[-1]
    power = round(math.log2(layer_values.cell_state.scale))
    gates = {name: _GateSum(node, layer_values, name, 2.0**power) for name in layer_values.gates}
    logistic, tanh, cell_tanh = _lookup("logistic"), _lookup("tanh"), _lookup("tanh", 15 + power)
    cell_limit = _code_limit(options.cell_clip, layer_values.cell_state, 2**15 - 1)
    result_limit = _code_limit(options.proj_clip, node.outputs[0], 127)
    to_inner = single_precision_ratio(2**-30, 1, inner.scale)
    if layer_values.projection:
        to_result = single_precision_ratio(layer_values.projection.scale, inner.scale, kept.scale)

    def project(layer: LstmLayer, steps: Tensor) -> Tensor:
        codes = (steps - inner.zero_point).clamp(-128, 127)  # LiteRT negates this zero point
        total = exact_linear(codes + inner.zero_point, layer.projection)
        if layer_values.projection_bias:
            total += layer.projection_bias
        return (rescale(total, *to_result) + kept.zero_point).clamp(-result_limit, result_limit)

    def run(*tensors: Tensor) -> Any:
        (layer,) = node.options.layers(tensors)

        def step(*operands: Tensor) -> list[Tensor]:
            input_sums = dict(zip(gates, operands, strict=False))
            h, c = operands[-2] - kept.zero_point, operands[-1]

            def logits(name: str, cell: Tensor) -> Tensor:
                return gates[name].finish(layer.gates[name], input_sums[name], h, cell)

            forget = logistic(logits("forget", c))
            input_gate = logistic(logits("input", c)) if "input" in gates else 2**15 - 1 - forget
            added = rounding_shift_right(input_gate * tanh(logits("cell", c)), 30 + power)
            c = _int16(rounding_shift_right(forget * c, 15) + added).clamp(-cell_limit, cell_limit)
            steps = rescale(logistic(logits("output", c)) * cell_tanh(c), *to_inner)
            codes = project(layer, steps) if layer_values.projection else steps + inner.zero_point
            return [codes.clamp(-128, 127), c]

        x = layer.x.long() - layer_values.x.zero_point
        from_x = [gate.input_sum(layer.gates[name], x) for name, gate in gates.items()]
        states = [state.long() for state in layer.states()]
        return as_outputs(node, unroll(node, step, from_x, states))

    return run


@kernel("LSTM", dtypes=["quint8"])
def basic_integer_lstm(node: Node) -> TorchKernel:
    logistic, tanh = _lookup("logistic"), _lookup("tanh")
    multiplier = quantize_multiplier(4096 * node.inputs[3].scale)

    def q15(product: Tensor) -> Tensor:
        return (product + 2**14) >> 15

    def run(x: Tensor, h: Tensor, matrix: Tensor, bias: Tensor, c: Tensor, *unused: None) -> Any:
        both = torch.cat([x, h], dim=1)
        total = exact_linear(both.long() - 128, matrix.long() - node.inputs[2].zero_point) + bias
        logits = _int16(_vector_rescale(total, *multiplier))
        input_gate, candidate, forget, output = logits.tensor_split(4, dim=1)
        added = rounding_shift_right(q15(logistic(input_gate) * tanh(candidate)), 4)
        c = _int16(q15(logistic(forget) * c) + added)
        h = rounding_shift_right(q15(logistic(output) * tanh(_int16(2 * c))), 8) + 128
        h, c = h.clamp(0, 255).byte(), c.short()
        return h, c, both, logits.short(), h.clone(), c.clone()

    return run
