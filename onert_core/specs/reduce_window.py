"""Ops that reduce a sliding window of any rank."""

from collections.abc import Sequence

from onert_core.accuracy import Contract
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import Example, Op, require
from onert_core.spec.signature import each
from onert_core.specs import builtin
from onert_core.specs.checks import known_vector, require_32_bits, require_rank, require_single
from onert_core.specs.padding import spread_extent
from onert_core.specs.reducers import (
    SUMMED,
    Reducer,
    check_reducer,
    draw_reducer,
    draw_terms,
    reduction_contract,
    with_body_and_reducer,
)

_TYPES = "f32 f64 i32 i64 i16 i8 u8 bool"
_WINDOW_PARTS = ("sizes", "strides", "dilations")


def _window_counts(shape: Shape, *window: Sequence[int]) -> Shape:
    """How many times a window of these sizes, strides and dilations fits along each axis."""
    for name, entries in zip(_WINDOW_PARTS, window, strict=True):
        _require_positive(f"the window's {name}", entries, len(shape))
    axes = zip(shape, *window, strict=True)
    return tuple(max((n - (size - 1) * gap - 1) // stride + 1, 0) for n, size, stride, gap in axes)


def _require_positive(name: str, entries: Sequence[int], rank: int) -> None:
    require(
        len(entries) == rank and min(entries) > 0,
        f"{name} must be {rank} positive numbers, but are {list(entries)}",
    )
    require_32_bits(entries, name)


def _check_operands(x: Value, initial: Value, reducer: str) -> None:
    require_rank(x, "x", 1)
    require_single(initial, "the initial value")
    check_reducer(reducer, x)


def _draw_operands(draw: Draw, kind: str, reducer: str) -> list[Value]:
    shape = draw.shape(1, empty=False, most=256)
    return [draw_terms(draw, kind, extents, reducer) for extents in (shape, ())]


def _draw_window(draw: Draw, shape: Shape) -> list[tuple[int, ...]]:
    dilations = tuple(draw.choice((1, 1, 2)) for _ in shape)
    most = [min((n - 1) // gap + 1, 4) for n, gap in zip(shape, dilations, strict=True)]
    sizes = tuple(draw.integer(1, n) for n in most)
    return [sizes, tuple(draw.integer(1, 3) for _ in shape), dilations]


@builtin("REDUCE_WINDOW")
class ReduceWindow(Op):
    """Combine an initial value with the elements under a window, wherever the window fits."""

    reduce_function: Reducer = "ADD"

    signatures = each("T T i64 i64 i64 -> T", _TYPES)
    accuracy = SUMMED
    on_codes = True

    def infer(
        self, x: Value, initial: Value, sizes: Value, strides: Value, dilations: Value
    ) -> list[Shape]:
        _check_operands(x, initial, self.reduce_function)
        window = map(known_vector, (sizes, strides, dilations), _WINDOW_PARTS)
        return [_window_counts(x.shape, *window)]

    def contract(self, node: Node) -> Contract:
        return reduction_contract(self.reduce_function, node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, *_: str) -> Example:
        reducer = draw_reducer(draw, x)
        operands = _draw_operands(draw, x, reducer)
        window = _draw_window(draw, operands[0].shape)
        return cls(reduce_function=reducer), operands + [draw.parameter(v, "int64") for v in window]


@builtin("STABLEHLO_REDUCE_WINDOW")
class StablehloReduceWindow(Op):
    """Dilate and pad a tensor with an initial value, then reduce that value and each window.

    `padding` holds a low and a high edge for each axis. Strides and dilations default to 1. In a
    file, `reducer` is a subgraph of one op.
    """

    window_dimensions: tuple[int, ...]
    window_strides: tuple[int, ...] = ()
    base_dilations: tuple[int, ...] = ()
    window_dilations: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()
    body_subgraph_index: int = 0
    reducer: Reducer = "ADD"

    signatures = each("T T -> T", _TYPES)
    accuracy = SUMMED
    on_codes = True
    body_options = ("body_subgraph_index",)

    def infer(self, x: Value, initial: Value) -> list[Shape]:
        _check_operands(x, initial, self.reducer)
        ones = (1,) * len(self.window_dimensions)
        strides, dilations = self.window_strides or ones, self.window_dilations or ones
        return [_window_counts(self._padded_shape(x), self.window_dimensions, strides, dilations)]

    def _margins(self, rank: int) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
        """The low padding, the high padding and the base dilation of each axis."""
        edges, steps = self.padding or (0, 0) * rank, self.base_dilations or (1,) * rank
        require(len(edges) == 2 * rank, f"padding has {len(edges)} entries, but needs {2 * rank}")
        require_32_bits(edges, "padding")
        _require_positive("base_dilations", steps, rank)
        return edges[::2], edges[1::2], steps

    def _padded_shape(self, x: Value) -> Shape:
        shape = tuple(map(spread_extent, x.shape, *self._margins(x.rank)))
        require(min(shape) >= 0, f"the negative padding crops more than the size of {x!r}")
        return within_limits(Value(shape, x.dtype)).shape

    def completed(self, node: Node) -> Node:
        return with_body_and_reducer(node)

    def contract(self, node: Node) -> Contract:
        return reduction_contract(self.reducer, node.outputs[0])

    @classmethod
    def example(cls, draw: Draw, x: str, initial: str) -> Example:
        reducer = draw_reducer(draw, x)
        operands = _draw_operands(draw, x, reducer)
        shape = operands[0].shape
        edges = [draw.choice((0, 1, 0, 2, -(n > 2))) for n in shape for _ in range(2)]
        options = cls(
            window_dimensions=(),
            base_dilations=tuple(draw.choice((1, 1, 2)) for _ in shape),
            padding=tuple(edges),
            reducer=reducer,
        )
        sizes, strides, dilations = _draw_window(draw, options._padded_shape(operands[0]))
        window = {"window_strides": strides, "window_dilations": dilations}
        return options.replace(window_dimensions=sizes, **window), operands
