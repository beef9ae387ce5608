"""Random ops. They use torch's generator, so their values differ from LiteRT's for equal seeds."""

from typing import Any

import torch
from torch import Tensor

from onert_core import InputError, Node
from onert_cpu_torch.bridge import TorchKernel, kernel, torch_dtype

_LOW = 0xFFFFFFFF


def _generator(node: Node) -> torch.Generator:
    generator, seeds = torch.Generator(), (node.options.seed, node.options.seed2)
    if any(seeds):
        return generator.manual_seed(hash(seeds) % 2**63)
    generator.seed()
    return generator


@kernel("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL")
def noise(node: Node) -> TorchKernel:
    sample, generator = torch.rand if node.op == "RANDOM_UNIFORM" else torch.randn, _generator(node)
    return lambda shape: sample(node.outputs[0].shape, generator=generator)


@kernel("MULTINOMIAL")
def multinomial(node: Node) -> TorchKernel:
    (out,), generator = node.outputs, _generator(node)

    def run(logits: Tensor, count: Tensor) -> Tensor:
        if not logits.isfinite().any(1).all():
            raise InputError("every row needs a finite logit.")
        if not out.size:
            return torch.empty(out.shape, dtype=torch_dtype(out))
        probabilities = logits.double().where(logits.isfinite(), -torch.inf).softmax(1)
        classes = probabilities.multinomial(out.shape[1], True, generator=generator)
        return classes.to(torch_dtype(out))

    return run


def _halves(x: Tensor) -> Tensor:
    """The low and the high word of each 64-bit integer, on a new last axis."""
    return torch.stack([x, x >> 32], -1) & _LOW


def _philox(key: Tensor, counters: Tensor, upper: Tensor) -> Tensor:
    words = torch.cat([counters, upper.expand_as(counters)], 1)
    multipliers, key_steps = torch.tensor([[0xD2511F53, 0xCD9E8D57], [0x9E3779B9, 0xBB67AE85]])
    for _ in range(10):
        low, high = _halves(words[:, ::2] * multipliers).flip(1).unbind(2)
        words = torch.stack([high ^ words[:, 1::2] ^ key, low], 2).flatten(1)
        key = (key + key_steps) & _LOW
    return words


def _threefry(key: Tensor, counters: Tensor) -> Tensor:
    schedule = torch.cat([key, key[:1] ^ key[1:] ^ 0x1BD11BDA])
    x, y = ((counters + key) & _LOW).unbind(1)
    for number in range(20):
        turn = (13, 15, 26, 6, 17, 29, 16, 24)[number % 8]
        x = (x + y) & _LOW
        y = ((y << turn | y >> 32 - turn) & _LOW) ^ x
        if number % 4 == 3:
            schedule = schedule.roll(-1)
            x, y = (x + schedule[0]) & _LOW, (y + schedule[1] + number // 4 + 1) & _LOW
    return torch.stack([x, y], 1)


@kernel("STABLEHLO_RNG_BIT_GENERATOR")
def rng_bit_generator(node: Node) -> TorchKernel:
    bits, width = node.outputs[1], 2 if node.options.algorithm == "THREEFRY" else 4
    wanted = bits.size * (bits.dtype.itemsize // 4)
    steps = (wanted + width - 1) // width

    def run(state: Tensor) -> Any:
        signed = state.view(torch.int64).clone()
        key, counters = _halves(signed[0]), _halves(signed[1] + torch.arange(steps))
        upper = _halves(signed[2 % len(signed)])
        words = _threefry(key, counters) if width == 2 else _philox(key, counters, upper)
        signed[1] += steps
        packed = words.flatten()[:wanted].int().view(torch_dtype(bits))
        return signed.view(torch.uint64), packed.view(bits.shape)

    return run
