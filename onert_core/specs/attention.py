"""The fused transformer ops of the Circle format."""

from typing import Annotated, Any, Literal

import numpy as np

from onert_core.accuracy import Probe, Rounded
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.spec.op import Example, Op, broadcast, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape, require_single
from onert_core.specs.recurrence import Propagated, draw_signal, draw_weights


def _both_terms(probe: Probe) -> Any:
    x, sin, cos = probe.real_inputs
    return np.abs(x * cos) + np.abs(probe.real([x, sin, np.zeros_like(cos)])[0])


def _require_broadcast(name: str, value: Value, shape: Shape) -> None:
    fits = broadcast(value, Value(shape, value.dtype)) == shape
    require(fits, f"{name} is {value!r}, but must broadcast to {list(shape)}")


@builtin("ROPE")
class Rope(Op):
    """Rotate pairs of values along the last axis: (a, b) becomes (a cos - b sin, b cos + a sin).

    GPT_NEOX pairs the first half with the second, and GPT_J pairs neighbours. The tables hold an
    entry for each member of a pair, and broadcast against x.
    """

    mode: Annotated[Literal["GPT_NEOX", "GPT_J"], "RoPEMode"] = "GPT_NEOX"

    signatures = ("f32 f32 f32 -> f32",)
    accuracy = Rounded(ulps=2, magnitude=_both_terms)
    oracle = "PyTorch"

    def infer(self, x: Value, sin: Value, cos: Value) -> list[Shape]:
        require(x.rank and x.shape[-1] % 2 == 0, f"x is {x!r}, but its last axis must be even")
        _require_broadcast("sin", sin, x.shape)
        _require_broadcast("cos", cos, x.shape)
        return [x.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, sin: str, cos: str) -> Example:
        shape = (*draw.shape(3, 3, empty=False, most=32), 2 * draw.extent(33))
        table = (1, 1, shape[2] if draw.boolean() else 1, shape[3])
        return cls(mode=draw.choice(("GPT_NEOX", "GPT_J"))), [
            draw.tensor(x, shape, special=False),
            *(draw.tensor(kind, table, within=(-1, 1)) for kind in (sin, cos)),
        ]


@builtin("ATTENTION")
class Attention(Op):
    """Multi-head self-attention with rotary positions and a cache, as in Llama's decoder.

    The new tokens' keys and values go into the caches, from `position` on. Each token then attends
    to the whole cache, with `mask` added to its scores.
    """

    signatures = (f"{'f32 ' * 10}i64|i32 -> f32",)
    accuracy = Propagated(noiseless=(7,))
    state_operands = (8, 9)
    oracle = "PyTorch"

    def infer(
        self,
        x: Value,
        query_weights: Value,
        key_weights: Value,
        value_weights: Value,
        output_weights: Value,
        cos: Value,
        sin: Value,
        mask: Value,
        key_cache: Value,
        value_cache: Value,
        position: Value,
    ) -> list[Shape]:
        batch, tokens, width = ranked(x, "x", "batch", "tokens", "width")
        _, slots, heads, depth = ranked(key_cache, "key_cache", "batch", "slots", "heads", "depth")
        require(
            heads * depth == width > 0 and depth % 2 == 0,
            f"the cache has {heads} heads of depth {depth}, "
            f"but the depth must be even and the heads must make up x's width of {width}",
        )
        require(0 < tokens <= slots, f"x has {tokens} tokens, but must have from 1 to {slots}")
        for weights in (query_weights, key_weights, value_weights, output_weights):
            require_shape(weights, "a weight matrix", (width, width))
        for cache in (key_cache, value_cache):
            require_shape(cache, "a cache", (batch, slots, heads, depth))
        for table in (cos, sin):
            require_shape(
                table, "a table of cos or sin", (batch, tokens, depth), (1, tokens, depth)
            )
        _require_broadcast("mask", mask, (batch, heads, tokens, slots))
        require_single(position, "position")
        return [x.shape, key_cache.shape, value_cache.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, *others: str) -> Example:
        batch, tokens, heads = draw.extent(2), draw.extent(3), draw.extent(4)
        depth, slots = 2 * draw.extent(8), draw.choice((32, 5, 64))
        width, start = heads * depth, draw.integer(0, slots - tokens)
        future = np.arange(slots) > start + np.arange(tokens)[:, None]
        return cls(), [
            draw_signal(draw, (batch, tokens, width)),
            *(draw_weights(draw, x, (width, width)) for _ in range(4)),
            *(draw.tensor(x, (batch, tokens, depth), within=(-1, 1)) for _ in range(2)),
            draw.given(x, np.where(future, draw.choice((-1e9, -np.inf)), 0)[None, None]),
            *(draw_signal(draw, (batch, slots, heads, depth)) for _ in range(2)),
            draw.given(others[-1], [start]),
        ]
