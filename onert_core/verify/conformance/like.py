"""Cases like the layers of given models: each layer as it is, and then its near neighbours."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from onert_core import config
from onert_core.config.select import Selector
from onert_core.draw import Draw
from onert_core.draw.aim import Bounds
from onert_core.dtypes import QUANTIZED_KINDS, Array, is_float
from onert_core.formats import ModelSource, read_model
from onert_core.inputs.seeded import random_inputs
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.judge.real import run_definition
from onert_core.plugin.backend import Hints
from onert_core.plugin.definition import definition
from onert_core.runtime.executor import Executor
from onert_core.spec.nodes import specialise
from onert_core.spec.op import NeedsData
from onert_core.util.errors import Error, located
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.features import option_values
from onert_core.verify.op_cases import Case, fits, require_room
from onert_core.verify.shrink_node import halved, sliced

_MOST_VALUES_IN_A_NEIGHBOUR = 40_000
_MOST_GROUPS = 64


def layers_of(models: Iterable[ModelSource]) -> dict[Cell, list[Case]]:
    """The layers that differ in options, shapes or kinds, with inputs from a run of each model."""
    found: dict[Cell, dict[object, Case]] = defaultdict(dict)

    def observe(node: Node, _: str, inputs: Sequence[Any], outputs: Sequence[Array]) -> Any:
        if not node.options.run_by_core and not node.is_composite:
            key = node.options, repr(node.inputs), repr(node.outputs)
            if key not in (layers := found[Cell(node.op, node.dtype)]):
                arrays = tuple(map(_kept, node.inputs, inputs))
                layers[key] = Case(replace(node, index=0, subgraph=0, origin=None), arrays)
        return outputs

    turns = config.resolve().max_loop_turns
    for model in map(read_model, models):
        graphs = dict.fromkeys((model.main, *(entry.graph for entry in model.signatures.values())))
        with located(model.source):
            for graph in graphs:
                executor = Executor(graph, Selector([definition()]), Hints(), observe, None, turns)
                executor.run(random_inputs(graph.inputs, 0, graph))
    return {cell: list(layers.values()) for cell, layers in found.items()}


def _kept(value: Value | None, array: Any) -> Any:
    """A copy of an input that the run may overwrite. A constant needs none."""
    return array if value is None or value.is_constant else array.copy()


class Neighbours:
    """Draws one of the `layers` with one thing changed. A large layer is cut down first."""

    def __init__(self, layers: Sequence[Case], bounds: Bounds) -> None:
        small = bounds._replace(max_values=_MOST_VALUES_IN_A_NEIGHBOUR)
        self._layers = [_cut_down(layer, small) for layer in layers]

    def draw_node(self, draw: Draw) -> Node:
        """As `op_cases.draw_node`."""
        case = draw.choice(self._layers)
        with suppress(Error, NeedsData):  # The change makes no valid node, so only the data is new.
            case = draw.choice(_CHANGES)(case, draw)
        filled = {
            value: _filled(value, array, draw)
            for value, array in zip(case.node.inputs, case.arrays, strict=True)
            if value
        }
        node = replace(case.node, inputs=tuple(map(filled.get, case.node.inputs)))
        require_room(draw, node)
        return node


def _cut_down(case: Case, bounds: Bounds) -> Case:
    while not fits(case.node, bounds):
        halves = (Case(node, tuple(arrays)) for node, arrays in halved(case.node, case.arrays))
        if not (smaller := next(filter(_runs, islice(halves, _MOST_GROUPS)), None)):
            break
        case = smaller
    return case


def _runs(case: Case) -> bool:
    """A slice of a table may leave an index out of range."""
    with suppress(Error):
        return bool(run_definition(case.node, case.arrays))
    return False


def _filled(value: Value, array: Array, draw: Draw) -> Value:
    """The value with data in it. Indices and constants keep theirs."""
    if value.data is not None:
        return value
    if (value.kind in QUANTIZED_KINDS or is_float(value.dtype)) and draw.integer(0, 2):
        zero = int(np.max(value.zero_point or 0))
        array = draw.values(value.kind, value.shape, zero=zero, special=False)
    draw.variables.add(filled := value.holding(array))
    return filled


def _other_length(case: Case, draw: Draw) -> Case:
    """Change one axis of a variable input, and the fewest others that must change with it."""
    axes = [
        (position, axis, extent)
        for position, value in enumerate(case.node.inputs)
        for axis, extent in enumerate(value.shape if value else ())
        if extent
    ]
    if not axes:
        return case
    *chosen, extent = draw.choice(axes)
    length = max(extent + draw.choice((1, -1, 2, -2, 3, -3, 4, -4, 8, extent)), 1)
    alike = [(p, axis) for p, axis, other in axes if other == extent and p != chosen[0]]
    groups = (group for size in range(len(alike) + 1) for group in combinations(alike, size))
    for group in islice(groups, _MOST_GROUPS):
        together = [(chosen[0], chosen[1]), *group]
        if found := sliced(case.node, case.arrays, together, np.arange(length) % extent):
            return Case(found[0], tuple(found[1]))
    return case


def _other_option(case: Case, draw: Draw) -> Case:
    options = case.node.options
    listed = option_values(type(options))
    others = [
        (name, other)
        for name, value in options.as_dict().items()
        for other in ((value + 1, value - 1) if _is_step(name) else listed.get(name, ()))
        if other != value
    ]
    if not others:
        return case
    name, other = draw.choice(others)
    node = replace(case.node, options=options.replace(**{name: other}))
    return Case(specialise(node, node.inputs), case.arrays)


def _is_step(option: str) -> bool:
    return option.startswith(("stride_", "dilation_", "filter_"))


def _other_zero_point(case: Case, draw: Draw) -> Case:
    """Change the zero point of a variable input, and of each tensor that is quantized like it."""
    node = case.node
    fed = [v for v in node.inputs if v and v.data is None and v.kind in ("qint8", "quint8")]
    if not fed or np.ndim((chosen := draw.choice(fed)).scale):
        return case
    quantization = Quantization.of(chosen.scale, draw.zero_point(chosen.kind))
    alike = (v for v in (*node.inputs, *node.outputs) if v and v.encoding == chosen.encoding)
    changed = {value: replace(value, quantization=quantization) for value in alike}
    node = replace(node, outputs=tuple(changed.get(value, value) for value in node.outputs))
    return Case(specialise(node, [changed.get(v, v) for v in node.inputs]), case.arrays)


_CHANGES: Sequence[Callable[[Case, Draw], Case]] = (
    lambda case, draw: case,
    *[_other_length] * 5,
    *[_other_option] * 2,
    _other_zero_point,
)
