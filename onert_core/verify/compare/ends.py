"""Pair the inputs and the outputs of two models, or say why they do not correspond."""

import math
from collections.abc import Sequence

from onert_core.accuracy import is_exact
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Value
from onert_core.runtime.feeds import label, shape_fits
from onert_core.util.errors import InputError
from onert_core.util.names import name_tail
from onert_core.util.wording import counted
from onert_core.verify.compare.layouts import Layout, best_layout, channel_moves
from onert_core.verify.compare.measures import is_numeric
from onert_core.verify.compare.stepped import SteppedModel, Tensors, from_real, to_real

_ADVICE = "Compare two versions of one model, or choose a signature with --signature."


def pair_inputs(source: SteppedModel, target: SteppedModel) -> list[int]:
    """For each input of `target`, the position of the same input of `source`."""
    _require_same_count("input", source, source.inputs, target, target.inputs)
    for theirs, ours in (
        (source.inputs, target.inputs),
        (source.graph.inputs, target.graph.inputs),
    ):
        names = [value.name for value in theirs]
        if len(set(names)) == len(names) and set(names) == {value.name for value in ours}:
            return [names.index(value.name) for value in ours]
    # Converters may reorder inputs, so each takes the first free one of its size.
    free, found = list(range(len(source.inputs))), []
    for value in target.inputs:
        found.append(next((p for p in free if source.inputs[p].size == value.size), free[0]))
        free.remove(found[-1])
    return found


def convert_inputs(
    source: SteppedModel, arrays: Sequence[Array], target: SteppedModel
) -> list[Array]:
    """The inputs of `target` that stand for the same numbers as these inputs of `source`."""
    converted = []
    for position, origin in enumerate(pair_inputs(source, target)):
        ours, theirs, array = target.inputs[position], source.inputs[origin], arrays[origin]
        fitted = fit_input(array.shape, ours)
        if fitted is None or is_exact(ours) != is_exact(theirs):
            raise InputError(
                f"the inputs do not correspond: {source.source} has {label(theirs, origin)} as "
                f"{theirs.kind}{list(array.shape)}, but {target.source} has "
                f"{label(ours, position)} as {ours!r}. {_ADVICE}"
            )
        layout, shape = fitted
        converted.append(from_real(ours, layout.to_b(to_real(theirs, array), shape)))
    return converted


def pair_outputs(
    a: SteppedModel, of_a: Tensors, b: SteppedModel, of_b: Tensors
) -> list[tuple[int, Layout]]:
    """For each output of B, the position and the layout of the same output of A."""
    _require_same_count("output", a, a.outputs, b, b.outputs)
    free, found = list(range(len(a.outputs))), []
    for position, value in enumerate(b.graph.outputs):
        ours = to_real(value, of_b[value])
        if not is_numeric(ours):
            raise InputError(f"{b.source}: output {position} is {value!r}, not real numbers.")
        choices = {}
        for origin in free:
            theirs = to_real(a.graph.outputs[origin], of_a[a.graph.outputs[origin]])
            if theirs.size == ours.size and is_numeric(theirs):
                error, layout = best_layout(ours, theirs)
                is_renamed = a.outputs[origin].name != b.outputs[position].name
                # Converters number outputs differently, so a clear match of values beats a name.
                choices[error > 0.1, is_renamed, error, origin != position, origin] = layout
        if not choices:
            shapes = ", ".join(str(list(of_a[a.graph.outputs[p]].shape)) for p in free)
            raise InputError(
                f"the outputs do not correspond: output {position} of {b.source} is "
                f"{list(ours.shape)}, but {a.source} gives {shapes}. {_ADVICE}"
            )
        best = min(choices)
        found.append((best[-1], choices[best]))
        free.remove(best[-1])
    return found


def fit_input(shape: Shape, value: Value) -> tuple[Layout, Shape] | None:
    """How an array of this shape becomes the input `value`."""
    for layout in (Layout(), *channel_moves(len(shape))):
        moved = tuple(shape[axis] for axis in layout.axes) if layout.axes else shape
        if shape_fits(value, moved):
            return layout, moved
    is_flat = min(sum(extent > 1 for extent in s) for s in (shape, value.shape)) <= 1
    same_axes = [e for e in shape if e != 1] == [e for e in value.shape if e != 1]
    if math.prod(shape) == value.size and (is_flat or same_axes):
        return Layout(), value.shape
    return None


def _require_same_count(
    noun: str, a: SteppedModel, of_a: Sequence[Value], b: SteppedModel, of_b: Sequence[Value]
) -> None:
    if len(of_a) != len(of_b):
        listed = [
            f"{model.source} has {counted(len(values), noun)} "
            f"({', '.join(f'{name_tail(v.name)} {v!r}' for v in values[:6])})"
            for model, values in ((a, of_a), (b, of_b))
        ]
        raise InputError(f"the {noun}s do not correspond: {', but '.join(listed)}. {_ADVICE}")
