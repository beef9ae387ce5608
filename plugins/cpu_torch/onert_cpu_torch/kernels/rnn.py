"""Recurrent cells with one state: plain RNNs, SVDF and GRU."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.cells import (
    ACTIVATIONS,
    as_outputs,
    dequantized,
    exact_linear,
    linear,
    single_precision_ratio,
    unroll,
)
from onert_cpu_torch.fixed_point import INT32_MAX, INT32_MIN, rescale

_AUX = 9


def _direction(
    node: Node, tensors: Sequence[Tensor], feeds: dict[int, int], first: int, reverse: bool = False
) -> list[Tensor]:
    """Run the direction whose operands start at `first`. `feeds` maps weights to inputs."""
    activate = ACTIVATIONS[node.options.fused_activation_function]
    recurrent, total, state = tensors[first + 1 : first + 4]
    for weights, source in feeds.items():
        total = total + linear(node, tensors[source], tensors[weights], node.inputs[weights])

    def step(input_sum: Tensor, last: Tensor) -> list[Tensor]:
        return [activate(input_sum + linear(node, last, recurrent, node.inputs[first + 1]))]

    return unroll(node, step, [total], [state], reverse)


@kernel("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(node: Node) -> TorchKernel:
    return lambda *tensors: as_outputs(node, _direction(node, tensors, {1: 0}, 1))


@kernel("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(node: Node) -> TorchKernel:
    forward, backward = {1: 0}, {5: 0}
    if node.inputs[_AUX + 1]:
        forward[_AUX + 1] = backward[_AUX + 2] = _AUX
    elif node.inputs[_AUX]:
        backward[5] = _AUX
    return lambda *tensors: as_outputs(
        node,
        _direction(node, tensors, forward, 1),
        _direction(node, tensors, backward, 5, reverse=True),
    )


def _shifted_memories(state: Tensor, newest: Tensor, times: Tensor) -> Tensor:
    memories = state.view(len(state), *times.shape).roll(-1, dims=2)
    memories[:, :, -1] = newest
    return memories


def _units(node: Node, weighted: Tensor, bias: Tensor | None) -> Tensor:
    sums = weighted.view(*node.outputs[0].shape, node.options.rank * weighted.shape[2]).sum(2)
    return sums if bias is None else sums + bias


@kernel("SVDF", dtypes=["float32", "hybrid"])
def svdf(node: Node) -> TorchKernel:
    def run(x: Tensor, features: Tensor, times: Tensor, bias: Tensor | None, state: Tensor) -> Any:
        memories = _shifted_memories(state, linear(node, x, features, node.inputs[1]), times)
        units = _units(node, memories * dequantized(times, node.inputs[2]), bias)
        return ACTIVATIONS[node.options.fused_activation_function](units), memories.flatten(1)

    return run


@kernel("SVDF", dtypes=["qint8"])
def integer_svdf(node: Node) -> TorchKernel:
    x_scale, feature_scale, time_scale = (value.scale for value in node.inputs[:3])
    out, memory = node.outputs
    into_memory = single_precision_ratio(x_scale, feature_scale, memory.scale)
    out_of_memory = single_precision_ratio(memory.scale, time_scale, out.scale)
    centre = 0 if memory.kind == "qint16" else memory.zero_point

    def run(x: Tensor, features: Tensor, times: Tensor, bias: Tensor | None, state: Tensor) -> Any:
        newest = rescale(exact_linear(x.long() - node.inputs[0].zero_point, features), *into_memory)
        info = torch.iinfo(state.dtype)
        memories = _shifted_memories(state, (newest + centre).clamp(info.min, info.max), times)
        units = _units(node, (memories.long() - centre) * times, bias).clamp(INT32_MIN, INT32_MAX)
        codes = (rescale(units, *out_of_memory) + out.zero_point).clamp(-128, 127)
        return codes.to(torch.int8), memories.flatten(1)

    return run


@kernel("GRU")
def gru(node: Node) -> TorchKernel:
    time = node.options.time_axis(node.inputs[0], node.inputs[5])

    def reset_first(gates: Tensor | None, like: Tensor) -> Tensor:
        update, reset, candidate = (like.new_zeros(len(like)) if gates is None else gates).chunk(3)
        return torch.cat([reset, update, candidate])

    def run(
        x: Tensor, of_state: Tensor, state_bias: Any, of_x: Tensor, bias: Any, h: Tensor
    ) -> Any:
        a, b, c, d = (reset_first(gates, of_x) for gates in (of_x, of_state, bias, state_bias))
        states = [h := torch.gru_cell(rows, h, a, b, c, d) for rows in x.unbind(time)]
        return torch.stack(states if node.options.return_sequences else states[-1:], time)

    return run
