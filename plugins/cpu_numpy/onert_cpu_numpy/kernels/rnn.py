"""Recurrent cells with one state: plain RNNs, SVDF and GRU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.cells import (
    ACTIVATIONS,
    Linear,
    as_floats,
    float32_multiplier,
    gather_results,
    scan,
    sigmoid,
)
from onert_cpu_numpy.fixed_point import INT32_MAX, INT32_MIN, rescale


def _direction(node: Node, operands: Sequence[Any], backward: bool = False) -> Kernel:
    """The kernel for x, weights, recurrent weights, bias, state, and aux with its weights."""
    activate = ACTIVATIONS[node.options.fused_activation_function]
    of_x, of_state, of_aux = (w and Linear(node, [w]) for w in (*operands[1:3], operands[6]))

    def run(
        x: Array, weights: Array, recurrent: Array, bias: Array, state: Array, *aux: Any
    ) -> Any:
        input_sums = bias + of_x.using([weights])(x)
        if of_aux:
            input_sums += of_aux.using(aux[1:])(aux[0])
        feedback = of_state.using([recurrent])

        def step(input_sum: Array, state: Array) -> tuple[Array]:
            return (activate(input_sum + feedback(state))[:, 0],)

        return scan(node, step, input_sums, [state], backward)

    return run


@backend.kernel("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(node: Node) -> Kernel:
    forward = _direction(node, (*node.inputs, None, None))
    return lambda *arrays: gather_results(node, [forward(*arrays)])


@backend.kernel("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(node: Node) -> Kernel:
    def split(operands: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        x, aux, fw_aux_weights, bw_aux_weights = operands[0], *operands[9:]
        bw_x = aux if aux is not None and bw_aux_weights is None else x
        return (x, *operands[1:5], aux, fw_aux_weights), (bw_x, *operands[5:9], aux, bw_aux_weights)

    fw_values, bw_values = split(node.inputs)
    forward, backward = _direction(node, fw_values), _direction(node, bw_values, backward=True)

    def run(*arrays: Array) -> tuple[Array, ...]:
        fw_arrays, bw_arrays = split(arrays)
        return gather_results(node, [forward(*fw_arrays), backward(*bw_arrays)])

    return run


def _shifted_memories(state: Array, newest: Array, memory: int) -> Array:
    """[batch, filter, memory], with each filter's oldest value dropped and its newest added."""
    older = state.reshape(*newest.shape, memory)[..., 1:]
    return np.concatenate([older, newest[..., None].astype(state.dtype)], axis=-1)


def _sum_over_time(node: Node, memories: Array, time_weights: Array, bias: Array | None) -> Array:
    filters = (memories * time_weights).sum(-1)
    units = filters.reshape(*node.outputs[0].shape, node.options.rank).sum(-1)
    return units if bias is None else units + bias


@backend.kernel("SVDF", dtypes=["float32", "hybrid"])
def svdf(node: Node) -> Kernel:
    activate = ACTIVATIONS[node.options.fused_activation_function]
    product = Linear(node, node.inputs[1:2])

    def run(x: Array, features: Array, times: Array, bias: Array | None, state: Array) -> Any:
        memories = _shifted_memories(state, product.using([features])(x)[:, 0], times.shape[1])
        units = _sum_over_time(node, memories, as_floats(node.inputs[2], times), bias)
        return activate(units), memories.reshape(state.shape)

    return run


@backend.kernel("SVDF", dtypes=["qint8"])
def integer_svdf(node: Node) -> Kernel:
    (x, feature_weights, time_weights, _, kept), out = node.inputs, node.outputs[0]
    product = Linear(node, [feature_weights])
    to_state = float32_multiplier(x.scale, feature_weights.scale, kept.scale)
    to_result = float32_multiplier(kept.scale, time_weights.scale, out.scale)
    offset, limits = kept.zero_point if kept.kind == "qint8" else 0, np.iinfo(kept.dtype)

    def run(codes: Array, features: Array, times: Array, bias: Array | None, state: Array) -> Any:
        sums = product.using([features])(codes.astype(np.int64) - x.zero_point)[:, 0]
        newest = np.clip(rescale(sums, *to_state) + offset, limits.min, limits.max)
        memories = _shifted_memories(state, newest, times.shape[1])
        units = _sum_over_time(node, memories.astype(np.int64) - offset, times, bias)
        result = rescale(units.clip(INT32_MIN, INT32_MAX), *to_result) + out.zero_point
        return result.clip(-128, 127).astype(np.int8), memories.reshape(state.shape)

    return run


@backend.kernel("GRU")
def gru(node: Node) -> Kernel:
    axis = node.options.time_axis(node.inputs[0], node.inputs[-1])

    def affine(rows: Array, weights: Array, bias: Array | None) -> Array:
        return rows @ weights.T if bias is None else rows @ weights.T + bias

    def run(x: Array, *operands: Any) -> Array:
        hidden, inputs, state = operands[:2], operands[2:4], operands[4]
        history = []
        for input_sum in affine(x, *inputs).swapaxes(0, axis):
            x_update, x_reset, x_new = np.split(input_sum, 3, axis=-1)
            h_update, h_reset, h_new = np.split(affine(state, *hidden), 3, axis=-1)
            update, reset = sigmoid(x_update + h_update), sigmoid(x_reset + h_reset)
            state = update * state + (1 - update) * np.tanh(x_new + reset * h_new)
            history.append(state)
        return np.stack(history if node.options.return_sequences else [state], axis)

    return run
