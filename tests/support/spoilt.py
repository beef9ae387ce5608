"""Copies of a quantized model with one layer spoilt, as a careless quantizer would do it."""

from dataclasses import replace

import numpy as np

import onert_core as oc
from onert_core.formats import read_model, write_model

WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


def weighted_indices(model):
    return [node.index for node in read_model(model).main.nodes if node.op in WEIGHTED]


def with_values(graph, changes):
    def swapped(values):
        return tuple(changes.get(value, value) for value in values)

    nodes = [replace(n, inputs=swapped(n.inputs), outputs=swapped(n.outputs)) for n in graph.nodes]
    return write_model(oc.Graph(tuple(nodes), swapped(graph.inputs), swapped(graph.outputs)))


def with_operand(model, index, position, change):
    graph = read_model(model).main
    value = graph.nodes[index].inputs[position]
    return with_values(graph, {value: value.holding(change(value.data.copy()).astype(value.dtype))})


def coarsened(model, index, step=32):
    return with_operand(model, index, 1, lambda w: np.clip(np.rint(w / step) * step, -127, 127))


def rescaled(model, index, factor):
    """The layer's result gets `factor` times its range. Its readers' biases keep their meaning."""
    graph = read_model(model).main
    (value,) = graph.nodes[index].outputs
    scaled = oc.Quantization.of(value.scale * factor, value.zero_point)
    changes = {value: replace(value, quantization=scaled)}
    for node in graph.nodes:
        if node.op in WEIGHTED and node.inputs[0] is value and (bias := node.inputs[2]):
            changes[bias] = bias.holding(np.rint(bias.data / factor).astype(bias.dtype))
            if bias.quantization:
                scale = replace(bias.quantization, scale=bias.scale * factor)
                changes[bias] = replace(changes[bias], quantization=scale)
    return with_values(graph, changes)
