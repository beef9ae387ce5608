"""Compute the bounds of a large result one block at a time.

A contract makes many float64 temporaries. Those of a block stay in the processor's cache, while
those of a whole attention matrix take a gigabyte.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from onert_core.accuracy import Allowed, Contract
from onert_core.dtypes import Array, Shape
from onert_core.ir.graph import Node, Value
from onert_core.judge.real import RealProbe

BLOCK_VALUES = 2**16

Block: TypeAlias = tuple[slice, ...]
"""A slice for each axis of the result."""


def allowed_in_blocks(contract: Contract, probe: RealProbe) -> Sequence[Allowed]:
    """The same as `contract.allowed(probe)`, but in less time and memory if the op is large."""
    if not _can_split(probe.node):
        return contract.allowed(probe)
    shape = probe.node.outputs[0].shape
    fields: dict[str, Array] = {}
    for block in _blocks(shape, probe.node.options.core_axes):
        (allowed,) = contract.allowed(_probe_of(block, probe))
        for name, part in vars(allowed).items():
            if part is not None:
                if name not in fields:
                    fields[name] = np.zeros(shape, np.asarray(part).dtype)
                fields[name][block] = part
    return [Allowed(**fields)]


def _can_split(node: Node) -> bool:
    if node.options.core_axes is None or node.outputs[0].size <= BLOCK_VALUES:
        return False
    return not any(np.ndim(value.scale) for value in (*node.inputs, *node.outputs))


def _blocks(shape: Shape, core_axes: int) -> Iterator[Block]:
    """Cover the shape with blocks that are whole along the last `core_axes` axes."""
    if len(shape) == core_axes or math.prod(shape) <= BLOCK_VALUES:
        yield (slice(None),) * len(shape)
        return
    step = max(BLOCK_VALUES // math.prod(shape[1:]), 1)
    for start in range(0, shape[0], step):
        for rest in _blocks(shape[1:], core_axes):
            yield slice(start, start + step), *rest


def _probe_of(block: Block, whole: RealProbe) -> RealProbe:
    inputs = [_part(block, array) for array in whole.inputs]
    reference = [_part(block, array) for array in whole.reference]
    node = replace(
        whole.node,
        inputs=tuple(map(_value_for, whole.node.inputs, inputs)),
        outputs=tuple(map(_value_for, whole.node.outputs, reference)),
    )
    return RealProbe(node, inputs, reference, whole.arithmetic)


def _part(block: Block, array: Array) -> Array:
    """The part of an operand that broadcasts to this block of the result."""
    axes = zip(block[len(block) - array.ndim :], array.shape, strict=True)
    return np.asarray(array[tuple(slice(None) if extent == 1 else part for part, extent in axes)])


def _value_for(value: Value, array: Array) -> Value:
    return replace(value, shape=array.shape) if value.data is None else value.holding(array)
