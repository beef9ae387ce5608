"""Shrink one layer of a real model by slicing its operands, for as long as it still fails."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.judge.real import run_definition
from onert_core.passes import inline_and_fold
from onert_core.passes.inlining import CannotInline
from onert_core.passes.origins import with_body
from onert_core.spec.nodes import specialise
from onert_core.spec.op import NeedsData
from onert_core.util.errors import Error

_MOST_GROUPS = 128

Axes = Sequence[tuple[int, int]]
"""Axes of the inputs, each as the input's position and the axis."""


def shrink(
    node: Node, inputs: Sequence[Any], fails: Callable[[Node, Sequence[Any]], bool], tries: int
) -> tuple[Node, Sequence[Any]]:
    """A node on slices of these inputs for which `fails` holds, found in at most `tries` calls.

    This works for any op. Axes of equal length are sliced together in every combination, and the
    op's shape rule rejects the combinations that are invalid.
    """
    for windows in (_halves, _trims, _halves):
        progress = True
        while progress:
            progress = False
            for smaller in _candidates(node, inputs, windows):
                if (tries := tries - 1) < 0:
                    return node, inputs
                if progress := fails(*smaller):
                    node, inputs = smaller
                    break
    return node, inputs


def halved(node: Node, inputs: Sequence[Any]) -> Iterator[tuple[Node, list[Any]]]:
    """Each valid node in which some axes are half as long. The longest axes come first."""
    return _candidates(node, inputs, lambda extent: _halves(extent)[:1])


def _halves(extent: int) -> list[slice]:
    half = (extent + 1) // 2
    return [slice(0, half), slice(extent - half, extent)]


def _trims(extent: int) -> list[slice]:
    cuts = dict.fromkeys((extent // 4, 1)) if extent > 2 else {}
    return [part for cut in cuts if cut for part in (slice(0, extent - cut), slice(cut, extent))]


def _candidates(
    node: Node, inputs: Sequence[Any], windows: Callable[[int], list[slice]]
) -> Iterator[tuple[Node, list[Any]]]:
    by_extent = defaultdict(list)
    for position, array in enumerate(inputs):
        for axis, extent in enumerate(() if array is None else array.shape):
            if extent > 1:
                by_extent[extent].append((position, axis))
    for extent, axes in sorted(by_extent.items(), reverse=True):
        sizes = (len(axes), *range(1, len(axes)))
        groups = (group for size in sizes for group in combinations(axes, size))
        for group in islice(groups, _MOST_GROUPS):
            for window in windows(extent):
                if smaller := sliced(node, inputs, group, window):
                    yield smaller


def sliced(
    node: Node, inputs: Sequence[Any], axes: Axes, window: slice | Array
) -> tuple[Node, list[Any]] | None:
    """The node on the positions `window` of these axes, or None if that is not valid."""
    values, arrays = list(node.inputs), list(inputs)
    try:
        for position, axis in axes:
            array = np.ascontiguousarray(arrays[position][(*[slice(None)] * axis, window)])
            values[position] = _sliced_value(values[position], array, axis, window)
            arrays[position] = array
        smaller = (
            _with_new_body(node, values) if node.options.builds_body else specialise(node, values)
        )
        for value in (*smaller.outputs, *filter(None, values)):
            if value.quantization and value.quantization.block_size is not None:
                return None
            if value.quantization:
                value.quantization.validate(value.shape, value.kind)
    except (Error, NeedsData, CannotInline):
        return None
    return smaller, arrays


def _with_new_body(node: Node, values: Sequence[Value]) -> Node:
    """A composite whose body is built for each set of shapes, specialised for these inputs."""
    body = inline_and_fold(with_body(node, values).bodies[0], values, run_definition)
    pairs = zip(node.outputs, body.outputs, strict=True)
    outputs = tuple(replace(value, shape=result.shape) for value, result in pairs)
    return replace(node, inputs=tuple(values), outputs=outputs, bodies=(body,))


def _sliced_value(value: Value, array: Any, axis: int, window: slice | Array) -> Value:
    quantization = value.quantization
    if quantization and quantization.axis == axis and quantization.block_size is None:
        scale, zero_point = quantization.scale[window], quantization.zero_point[window]
        quantization = Quantization.of(scale, zero_point, axis)
    value = replace(value, shape=array.shape, quantization=quantization, shape_signature=None)
    return value if value.data is None else value.holding(array)
