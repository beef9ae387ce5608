"""Test cases, drawn from the op specs."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from onert_core.accuracy import before_activation
from onert_core.draw import Draw
from onert_core.draw.aim import Bounds
from onert_core.dtypes import Array, code_range, plain_kind
from onert_core.ir.graph import Graph, Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.judge.real import RealProbe
from onert_core.spec.nodes import make_node, specialise
from onert_core.spec.op import NeedsData, Op, signatures_by_dtype
from onert_core.spec.signature import Signature

Fit: TypeAlias = Callable[[Array, str], Quantization]
"""Chooses the scale and zero point with which a quantized kind holds these real numbers."""


@dataclass(frozen=True)
class Case:
    """A specialised node, with an array for each of its inputs."""

    node: Node
    arrays: tuple[Any, ...]

    @property
    def graph(self) -> Graph:
        return Graph.cut([self.node])

    @property
    def feeds(self) -> list[Array]:
        """The arrays for the inputs of `graph`."""
        given = dict(zip(self.node.inputs, self.arrays, strict=True))
        return [given[value] for value in self.graph.inputs]


def draw_case(spec: type[Op], dtype: str, draw: Draw) -> Case:
    return finish_case(draw_node(spec, dtype, draw), draw)


def draw_node(spec: type[Op], dtype: str, draw: Draw) -> Node:
    """The cheap half of a case: a node whose inputs all hold data. Its results have no scales."""
    signatures = signatures_by_dtype(spec)[dtype]
    signature = draw.choice(signatures, usual=_mostly_first(signatures))
    input_kinds, result_kinds = _draw_kinds(spec, dtype, signature, draw)
    options, drawn = spec.example(draw, *input_kinds)
    if spec.result_type_option:
        options = options.replace(**{spec.result_type_option: plain_kind(result_kinds[-1])})
    if spec.may_repeat_operand:
        drawn = _with_repeat(draw, drawn)
    node = options.complete_example(draw, make_node(options, drawn, result_kinds, _PLACEHOLDER))
    require_room(draw, node)
    return node


def finish_case(node: Node, draw: Draw) -> Case:
    """Fit the results' scales to their values, and take the data out of the variable inputs."""
    arrays = tuple(value and value.data for value in node.inputs)
    node = _with_result_scales(node, arrays, partial(_fitting, draw))
    fed = {value: replace(value, data=None) for value in node.inputs if value in draw.variables}
    while True:
        try:
            return Case(specialise(node, [fed.get(value, value) for value in node.inputs]), arrays)
        except NeedsData as needed:
            fed = {value: bare for value, bare in fed.items() if bare is not needed.value}


def fits(node: Node, bounds: Bounds) -> bool:
    """Whether the node's operands and results together are within the bounds."""
    return bounds.allow(*_room(node))


def require_room(draw: Draw, node: Node) -> None:
    draw.require_room(*_room(node))


def seeded_cases(spec: type[Op], dtype: str, count: int, seed: int = 0) -> Iterator[Case]:
    for number in range(count):
        source = random.Random(f"{spec.name} {dtype} {seed} {number}")
        yield draw_case(spec, dtype, Draw(source.randint))


def scaled_node(
    options: Op, inputs: Sequence[Value | None], arrays: Sequence[Any], kind: str, fit: Fit
) -> Node:
    """A node whose results, of this kind, are quantized to fit their real values on `arrays`."""
    node = make_node(options, inputs, [kind], _PLACEHOLDER)
    return _with_result_scales(node, [*arrays, *[None] * (len(node.inputs) - len(arrays))], fit)


_PLACEHOLDER = Quantization.of(1.0)
_FAR_SCALES = (2**-4, 2**-8, 2**-15, 2**-24, 2**-32, 2**6, 2**12)
"""Factors on a fitting scale, with which nearly all results saturate or vanish."""


def _room(node: Node) -> tuple[int, int]:
    values = {value for value in (*node.inputs, *node.outputs) if value}
    return sum(abs(v.size) for v in values), sum(abs(v.size) * v.dtype.itemsize for v in values)


def _mostly_first(options: Sequence[Any]) -> Sequence[Any]:
    return [*list(options[:1]) * (3 * len(options) - 3), *options]


def _with_repeat(draw: Draw, inputs: Sequence[Value | None]) -> Sequence[Value | None]:
    """Now and then, use one tensor as two operands."""
    pairs = [
        (position, later)
        for (position, value), (_, later) in combinations(enumerate(inputs), 2)
        if value and later and (value.kind, value.shape) == (later.kind, later.shape)
    ]
    if not pairs or not draw.rarely(8):
        return inputs
    position, later = draw.choice(pairs)
    return [*inputs[:position], later, *inputs[position + 1 :]]


def _draw_kinds(
    spec: type[Op], dtype: str, signature: Signature, draw: Draw
) -> tuple[list[str | None], list[str]]:
    deciding = [p for p in (spec.dtype_operand, spec.weights_operand) if p is not None]
    firsts = signature.outputs[0].kinds
    fitting = [
        (inputs, first)
        for inputs in signature.alternatives(*deciding)
        for first in firsts
        if spec.dtype_for(inputs, [first]) == dtype
    ]
    fixed, first = draw.choice(fitting, usual=_mostly_first(fitting))
    inputs: list[str | None] = []
    for position, slot in enumerate(signature.inputs):
        if position in deciding:
            inputs.append(fixed[position])
        else:
            omitted = slot.optional and draw.integer(0, 4) == 4
            inputs.append(None if omitted else draw.choice(slot.kinds))
    return inputs, [first, *(draw.choice(slot.kinds) for slot in signature.outputs[1:])]


def _with_result_scales(node: Node, arrays: Sequence[Any], fit: Fit) -> Node:
    """Give each quantized result the prescribed scale, or one that fits its real values."""
    outputs, reals = list(node.outputs), None
    for position, value in enumerate(outputs):
        if value.quantization is not _PLACEHOLDER:
            continue
        quantization = node.options.result_quantization(node.inputs, value.kind)
        if quantization is None:
            reals = reals or _real_results(node, arrays)
            quantization = fit(reals[position], value.kind)
        outputs[position] = replace(value, quantization=quantization)
    return replace(node, outputs=tuple(outputs))


def _real_results(node: Node, arrays: Sequence[Any]) -> Sequence[Array]:
    probe = RealProbe(node, arrays)
    if "float32" in signatures_by_dtype(type(node.options)) and node.op != "QUANTIZE":
        return before_activation(probe)
    return [probe.real_inputs[0]] * len(node.outputs)


def _fitting(draw: Draw, real: Array, kind: str) -> Quantization:
    low, high = code_range(kind)
    finite = np.sort(np.abs(real[np.isfinite(real) & (real != 0)]))
    reach = float(finite[int(0.9 * finite.size)]) if finite.size else 1.0
    factor = draw.choice(_FAR_SCALES if draw.rarely(7) else (1, 2, 0.5, 4))
    scale = min(max(2 * reach / (high - low) * factor, 2.0**-60), 2.0**60)
    is_power = draw.choice((True, False), usual=(False,))
    scale = 2.0 ** np.ceil(np.log2(scale)) if is_power else scale * 1.03
    return Quantization.of(scale, draw.zero_point(kind))
