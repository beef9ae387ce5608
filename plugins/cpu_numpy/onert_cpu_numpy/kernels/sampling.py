"""Ops that draw random numbers. Given seeds, they follow LiteRT's streams from run to run."""

import secrets

import numpy as np

from onert_core import Array, InputError, Kernel, Node
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.generators import philox, threefry


class _Stream:
    def __init__(self, node: Node) -> None:
        # LiteRT keeps the low 32 bits of each seed, and extends their sign.
        given = node.options.seed, node.options.seed2
        seeds = [((n + 2**31) % 2**32 - 2**31) % 2**64 for n in given]
        self._key: int = seeds[0] if any(seeds) else secrets.randbits(64)
        self._upper: int = seeds[1]
        self._counter = 0

    def take(self, count: int, advance: int | None = None) -> Array:
        """Return `count` words. The counter advances by the blocks used, or by `advance`."""
        blocks = -(-count // 4)
        words = philox(self._key, self._counter, self._upper, blocks)
        self._counter += blocks if advance is None else advance
        return words[:count]


def _fractions(words: Array) -> Array:
    return (words % 2**23).astype(np.float32) / 2**23


@backend.kernel("RANDOM_UNIFORM")
def random_uniform(node: Node) -> Kernel:
    (out,), stream = node.outputs, _Stream(node)
    return lambda shape: _fractions(stream.take(out.size)).reshape(out.shape)


@backend.kernel("RANDOM_STANDARD_NORMAL")
def random_standard_normal(node: Node) -> Kernel:
    (out,), stream = node.outputs, _Stream(node)

    def box_muller(shape: Array) -> Array:
        first, second = _fractions(stream.take(out.size + out.size % 2)).reshape(-1, 2).T
        radius, angle = np.sqrt(-2 * np.log(np.maximum(first, 1e-7))), 2 * np.pi * second
        pairs = np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1)
        return pairs.ravel()[: out.size].reshape(out.shape)

    return box_muller


@backend.kernel("MULTINOMIAL")
def multinomial(node: Node) -> Kernel:
    (out,), stream = node.outputs, _Stream(node)
    batch, samples = out.shape
    reserved = batch * -(-samples // 4) * 2048  # the blocks that TensorFlow skips per run

    def run(logits: Array, count: Array) -> Array:
        finite = np.where(np.isfinite(logits), logits.astype(np.float64), -np.inf)
        if np.isinf(finite).all(axis=1).any():
            raise InputError("a row has no finite logit, so no class can be drawn from it.")
        cumulative = np.exp(finite - finite.max(axis=1, keepdims=True)).cumsum(axis=1)
        high, low = stream.take(2 * out.size, reserved).reshape(-1, 2).T
        targets = ((high % 2**20 + low / 2**32) / 2**20).reshape(out.shape) * cumulative[:, -1:]
        rows = [
            np.searchsorted(*row, side="right") for row in zip(cumulative, targets, strict=True)
        ]
        return np.array(rows, out.dtype).reshape(out.shape)

    return run


@backend.kernel("STABLEHLO_RNG_BIT_GENERATOR")
def rng_bit_generator(node: Node) -> Kernel:
    out, is_threefry = node.outputs[1], node.options.algorithm == "THREEFRY"
    count = out.size * out.dtype.itemsize // 4
    blocks = -(-count // (2 if is_threefry else 4))

    def run(state: Array) -> tuple[Array, Array]:
        key, counter, *upper = state.tolist()
        if is_threefry:
            words = threefry(key, counter, blocks)
        else:
            words = philox(key, counter, upper[0] if upper else key, blocks)
        following = np.array([key, (counter + blocks) % 2**64, *upper], np.uint64)
        return following, words[:count].view(out.dtype).reshape(out.shape)

    return run
