"""Ops that insert padding around a tensor, or between its elements."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal

import numpy as np

from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.op import Example, require
from onert_core.spec.signature import each
from onert_core.specs import builtin
from onert_core.specs.checks import (
    known_margins,
    known_vector,
    require_32_bits,
    require_per_tensor,
    require_same_scale,
    require_single,
)
from onert_core.specs.movement import FIXED_WIDTH, Movement

_WIDEST_MARGIN = 300


def _padded(x: Value, paddings: Value) -> Shape:
    margins = known_margins(paddings, "the paddings", x.rank)
    return tuple(extent + sum(margin) for extent, margin in zip(x.shape, margins, strict=True))


def _check_filler(x: Value, value: Value) -> None:
    require_single(value, "the padding value")
    require_same_scale(x, value)


def _draw_paddings(draw: Draw, kind: str, limits: Sequence[int]) -> Value:
    """Real networks pad the two spatial axes, or the end of the channels."""
    rank = len(limits)
    axes = draw.choice((range(rank), range(1, rank - 1), range(rank - 1, rank)))
    margins = np.zeros((rank, 2), int)
    for axis, side in product(axes if rank else (), range(2)):
        if limits[axis] > 0 and draw.choice((False, True), usual=(True, True, True, False)):
            usual = (1, 1, 2, 3) if axis < rank - 1 else (1, 4, 8, 16)
            margins[axis, side] = draw.length((1, 2, 3), usual, limits[axis])
    return draw.parameter(margins, kind)


def _draw_filled(draw: Draw, kind: str, shape: Shape) -> list[Value]:
    """Draw a tensor and a padding value with the same quantization."""
    shared = draw.quantization(kind)
    return [draw.tensor(kind, extents, quantization=shared) for extents in (shape, ())]


def spread_extent(extent: int, low: int, high: int, step: int) -> int:
    """The length of an axis after its elements are put `step` apart and its ends are padded."""
    return low + high + ((extent - 1) * step + 1 if extent else 0)


@builtin("PAD")
class Pad(Movement):
    """Add `paddings[i]` zeros before and after axis i. A quantized zero is the zero point."""

    signatures = each("T i32|i64|i16|i8 -> T", FIXED_WIDTH)

    def infer(self, x: Value, paddings: Value) -> list[Shape]:
        return [_padded(x, paddings)]

    def validate(self, node: Node) -> None:
        require_per_tensor(node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, paddings: str) -> Example:
        shape = draw.shape(typical=512)
        return cls(), [
            draw.tensor(x, shape),
            _draw_paddings(draw, paddings, [_WIDEST_MARGIN] * len(shape)),
        ]


@builtin("PADV2")
class PadV2(Movement):
    """Add `paddings[i]` copies of a value, by default zero, before and after axis i."""

    signatures = each("T i32|i64|i16|i8 T? -> T", FIXED_WIDTH)

    def infer(self, x: Value, paddings: Value, value: Value | None) -> list[Shape]:
        if value:
            require_single(value, "the padding value")
        return [_padded(x, paddings)]

    def validate(self, node: Node) -> None:
        require_per_tensor(node.outputs[0])
        require_same_scale(node.inputs[2], node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, paddings: str, value: str | None) -> Example:
        tensor, filler = _draw_filled(draw, x, draw.shape(typical=512))
        margins = _draw_paddings(draw, paddings, [_WIDEST_MARGIN] * tensor.rank)
        return cls(), [tensor, margins, filler if value else None]


@builtin("MIRROR_PAD")
class MirrorPad(Movement):
    """Pad with a tensor's mirror image, which repeats the edge only if `mode` is SYMMETRIC."""

    mode: Annotated[Literal["REFLECT", "SYMMETRIC"], "MirrorPadMode"] = "REFLECT"

    signatures = each("T i32|i64 -> T", FIXED_WIDTH)

    def infer(self, x: Value, paddings: Value) -> list[Shape]:
        margins = known_margins(paddings, "the paddings", x.rank)
        for axis, (margin, limit) in enumerate(zip(margins, self._limits(x.shape), strict=True)):
            require(
                max(margin) <= limit,
                f"axis {axis} of {x!r} has {limit} elements to mirror, but is padded by {margin}",
            )
        return [_padded(x, paddings)]

    def _limits(self, shape: Shape) -> list[int]:
        return [max(extent - (self.mode == "REFLECT"), 0) for extent in shape]

    @classmethod
    def example(cls, draw: Draw, x: str, paddings: str) -> Example:
        shape = draw.shape(typical=512)
        options = cls(mode="SYMMETRIC" if draw.boolean() else "REFLECT")
        margins = _draw_paddings(draw, paddings, options._limits(shape))
        return options, [draw.tensor(x, shape), margins]


@builtin("DILATE")
class Dilate(Movement):
    """Put the elements `dilations[i]` apart along axis i, with a value between them."""

    signatures = each("T i32 T -> T", FIXED_WIDTH)

    def infer(self, x: Value, dilations: Value, value: Value) -> list[Shape]:
        _check_filler(x, value)
        steps = known_vector(dilations, "the dilations", x.rank)
        require(min(steps, default=1) > 0, f"the dilations must be positive, but are {list(steps)}")
        return [tuple(spread_extent(n, 0, 0, s) for n, s in zip(x.shape, steps, strict=True))]

    @classmethod
    def example(cls, draw: Draw, x: str, dilations: str, value: str) -> Example:
        tensor, filler = _draw_filled(draw, x, draw.shape(1, empty=False, most=128))
        return cls(), [tensor, draw.parameter([draw.integer(1, 3) for _ in tensor.shape]), filler]


@builtin("STABLEHLO_PAD")
class StablehloPad(Movement):
    """Add a value before, after and between the elements of each axis. Negative edges crop."""

    edge_padding_low: tuple[int, ...]
    edge_padding_high: tuple[int, ...]
    interior_padding: tuple[int, ...]

    signatures = each("T T -> T", FIXED_WIDTH)

    def infer(self, x: Value, value: Value) -> list[Shape]:
        _check_filler(x, value)
        for name, entries in self.as_dict().items():
            require(len(entries) == x.rank, f"{name} has {len(entries)} entries, but x is {x!r}")
            require_32_bits(entries, name)
        steps = [gap + 1 for gap in self.interior_padding]
        require(min(steps, default=1) > 0, "interior_padding may not be negative")
        low, high = self.edge_padding_low, self.edge_padding_high
        shape = tuple(map(spread_extent, x.shape, low, high, steps))
        require(min(shape, default=0) >= 0, f"the negative edges crop more than the size of {x!r}")
        return [shape]

    @classmethod
    def example(cls, draw: Draw, x: str, value: str) -> Example:
        shape = draw.shape(1, empty=False, most=128)

        def edges() -> tuple[int, ...]:
            return tuple(draw.choice((0, 1, 2, -min((n - 1) // 2, 2))) for n in shape)

        gaps = tuple(draw.choice((0, 1, 0, 2)) for _ in shape)
        options = cls(edge_padding_low=edges(), edge_padding_high=edges(), interior_padding=gaps)
        return options, _draw_filled(draw, x, shape)
