"""The fused transformer ops of the Circle format."""

import numpy as np

from onert_core import Array, InputError, Kernel, Node
from onert_cpu_numpy.backend import backend


def _rotate_halves(x: Array, sin: Array, cos: Array) -> Array:
    first, second = np.split(x, 2, axis=-1)
    return x * cos + np.concatenate([-second, first], axis=-1) * sin


def _rotate_neighbours(x: Array, sin: Array, cos: Array) -> Array:
    return x * cos + np.stack([-x[..., 1::2], x[..., ::2]], axis=-1).reshape(x.shape) * sin


@backend.kernel("ROPE")
def rope(node: Node) -> Kernel:
    return _rotate_halves if node.options.mode == "GPT_NEOX" else _rotate_neighbours


@backend.kernel("ATTENTION")
def attention(node: Node) -> Kernel:
    tokens = node.inputs[0].shape[1]
    batch, slots, heads, depth = node.inputs[8].shape

    def run(x: Array, *operands: Array) -> tuple[Array, Array, Array]:
        *projections, output_weights, cos, sin, mask, key_cache, value_cache, position = operands
        start = position.item()
        if not 0 <= start <= slots - tokens:
            raise InputError(f"the position is {start}, but must be from 0 to {slots - tokens}.")
        query, key, value = ((x @ w.T).reshape(batch, tokens, heads, depth) for w in projections)
        query, key = (_rotate_halves(y, sin[:, :, None], cos[:, :, None]) for y in (query, key))
        keys, values = key_cache.copy(), value_cache.copy()
        keys[:, start : start + tokens], values[:, start : start + tokens] = key, value
        scores = query.swapaxes(1, 2) @ keys.transpose(0, 2, 3, 1) * depth**-0.5 + mask
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (powers / powers.sum(-1, keepdims=True)) @ values.swapaxes(1, 2)
        return mixed.swapaxes(1, 2).reshape(x.shape) @ output_weights.T, keys, values

    return run
