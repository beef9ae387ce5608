"""LSTMs with float activations, and float or quantized weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node
from onert_core.spec import LstmLayer
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.cells import ACTIVATIONS, Linear, as_floats, gather_results, scan, sigmoid

_LEAST_VARIANCE = 1e-8


def _normalised(x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * (1 / np.sqrt(np.square(centred).mean(-1, keepdims=True) + _LEAST_VARIANCE))


def _clipped(x: Array, bound: float) -> Array:
    return np.clip(x, -bound, bound) if bound else x


def _direction(
    node: Node, values: LstmLayer, backward: bool
) -> Callable[[LstmLayer], tuple[Array, ...]]:
    options, forget = node.options, values.gates["forget"]
    activate = ACTIVATIONS[options.fused_activation_function]
    rows = {name: row for row, name in enumerate(values.gates)}
    of_x, of_state = (Linear(node, values.each.weights), Linear(node, values.each.recurrent))
    of_aux = forget.aux and Linear(node, values.each.aux)
    of_hidden = values.projection and Linear(node, [values.projection])

    def run(layer: LstmLayer) -> tuple[Array, ...]:
        input_sums = of_x.using(layer.each.weights)(layer.x)
        if not forget.norm:  # with layer norm, the bias comes after it
            input_sums += np.stack(layer.each.bias)
        if of_aux:
            input_sums += of_aux.using(layer.each.aux)(layer.aux)
        feedback = of_state.using(layer.each.recurrent)
        project = of_hidden and of_hidden.using([layer.projection])

        def gate(name: str, sums: Array, cell: Array) -> Array:
            total, arrays = sums[:, rows[name]], layer.gates[name]
            if peephole := values.gates[name].peephole:
                total = total + as_floats(peephole, arrays.peephole) * cell
            return _normalised(total) * arrays.norm + arrays.bias if forget.norm else total

        def step(input_sum: Array, output: Array, cell: Array) -> tuple[Array, Array]:
            sums = input_sum + feedback(output)
            forget_gate = sigmoid(gate("forget", sums, cell))
            input_gate = sigmoid(gate("input", sums, cell)) if "input" in rows else 1 - forget_gate
            cell = forget_gate * cell + input_gate * activate(gate("cell", sums, cell))
            cell = _clipped(cell, options.cell_clip)
            output = sigmoid(gate("output", sums, cell)) * activate(cell)
            if not project:
                return output, cell
            bias = 0 if layer.projection_bias is None else layer.projection_bias
            return _clipped(project(output)[:, 0] + bias, options.proj_clip), cell

        return scan(node, step, input_sums, layer.states(), backward)

    return run


@backend.kernel(
    "LSTM",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "BIDIRECTIONAL_SEQUENCE_LSTM",
    dtypes=["float32", "hybrid"],
)
def lstm(node: Node) -> Kernel:
    if getattr(node.options, "kernel_type", None) == "BASIC":
        return _basic_step
    directions = [
        _direction(node, layer, bool(n)) for n, layer in enumerate(node.options.layers(node.inputs))
    ]

    def run(*arrays: Array) -> tuple[Array, ...]:
        pairs = zip(directions, node.options.layers(arrays), strict=True)
        return gather_results(node, [direction(layer) for direction, layer in pairs])

    return run


def _basic_step(x: Array, output: Array, weights: Array, bias: Array, cell: Array, *_: None) -> Any:
    joined = np.hstack([x, output])
    sums = joined @ weights.T + bias
    input_gate, candidate, forget_gate, output_gate = np.split(sums, 4, axis=1)
    cell = sigmoid(input_gate) * np.tanh(candidate) + sigmoid(forget_gate) * cell
    output = sigmoid(output_gate) * np.tanh(cell)
    return output, cell, joined, sums, output.copy(), cell.copy()
