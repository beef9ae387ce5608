"""Choose how to apply a chain to whole tensors: directly, or through a lookup table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.loops.formula import ChainStep, Formula
from onert_cpu_llvm.loops.lookup import LOOKUP_COST, look_up
from onert_cpu_llvm.loops.nest import rows_to_join
from onert_cpu_llvm.loops.sweep import Sweep
from onert_cpu_llvm.lowering import Site
from onert_cpu_llvm.views import coalesce

_TABLE_SIZE = 256
_LEAST_USES = 8  # a table entry or a repeated row must be used this often to be worth building


class SweepChain(NamedTuple):
    """The fields of a `Sweep` that do not depend on the layout of its tensors."""

    steps: tuple[ChainStep, ...]
    results: tuple[int, ...]
    cost: int


def sweep(
    site: Site, recipe: SweepChain, sources: Sequence[Ref], outputs: Sequence[Ref], data: Ref
) -> None:
    """Call a `Sweep` that applies the chain. All tensors have one shape."""
    refs = _with_long_rows(site, _coalesced([*sources, *outputs]))
    buffers = tuple(ref.buffer for ref in refs)
    site.call(Sweep(buffers[: len(sources)], buffers[len(sources) :], *recipe), *refs, data)


def is_worth_a_table(recipe: SweepChain, sources: Sequence[Ref], outputs: Sequence[Ref]) -> bool:
    """Whether the chain is a costly function from one byte to another, like a quantized swish."""
    varying = [ref.buffer.itemsize for ref in (*sources, *outputs) if any(ref.buffer.strides)]
    return (
        len(outputs) == 1
        and varying == [1, 1]
        and recipe.cost > LOOKUP_COST
        and outputs[0].buffer.size >= _LEAST_USES * _TABLE_SIZE
    )


def sweep_by_table(
    site: Site, recipe: SweepChain, sources: Sequence[Ref], output: Ref, data: Ref
) -> None:
    """Evaluate the chain for all 256 inputs, and then look each element up in that table.

    Each run builds the table with the chain's own code, so the results are identical.
    """
    (source,) = (ref for ref in sources if any(ref.buffer.strides))
    patterns = site.constant(np.arange(_TABLE_SIZE, dtype=np.uint8).view(source.buffer.dtype))
    table = site.temporary(output.buffer.dtype, (_TABLE_SIZE,))
    samples = [
        patterns if ref is source else ref.viewed(Buffer(ref.buffer.dtype, (_TABLE_SIZE,), (0,)))
        for ref in sources
    ]
    sweep(site, recipe, samples, [table], data)
    formula = Formula(look_up, table=np.zeros(_TABLE_SIZE, output.buffer.dtype))
    step = ChainStep.of(formula, [(0, source.buffer.dtype)], output.buffer.dtype, bytearray())
    sweep(site, SweepChain((step,), (1,), LOOKUP_COST), [source], [output], table)


def _coalesced(refs: Sequence[Ref]) -> list[Ref]:
    return list(map(Ref.viewed, refs, coalesce([ref.buffer for ref in refs])))


def _with_long_rows(site: Site, refs: list[Ref]) -> list[Ref]:
    """Join rows that are too short for whole vectors, such as pixels of three channels.

    The rows cannot merge because an operand broadcasts one row, so that row is repeated in memory.
    """
    *_, rows, length = 1, *refs[0].buffer.shape
    repeated = [ref for ref in refs if rows > 1 and not _rows_are_adjacent(ref.buffer)]
    if not repeated or any(any(ref.buffer.strides[:-1]) for ref in repeated):
        return refs
    count = rows_to_join(rows, length, refs[0].buffer.size // length // _LEAST_USES)
    if count == 1:
        return refs

    def joined(ref: Ref) -> Ref:
        *outer, down, across = ref.buffer.strides
        if ref in repeated:
            row = ref.viewed(Buffer(ref.buffer.dtype, (count, length), (0, across)))
            ref, across = site.temporary(ref.buffer.dtype, (count, length)), 1
            site.copy(row, ref)
        shape = (*refs[0].buffer.shape[:-2], rows // count, count * length)
        return ref.viewed(replace(ref.buffer, shape=shape, strides=(*outer, down * count, across)))

    return _coalesced([joined(ref) for ref in refs])


def _rows_are_adjacent(buffer: Buffer) -> bool:
    """Whether each row begins where the one before it ends."""
    return buffer.strides[-2] == buffer.strides[-1] * buffer.shape[-1]
