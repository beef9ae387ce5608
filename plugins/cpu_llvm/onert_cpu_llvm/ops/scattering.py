"""SCATTER_ND, with which converters write one element of a tensor. Every index is checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Decline, Node
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import I32, Index, Pointer, chunks, current_target, loop
from onert_cpu_llvm.loops.nest import typed
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.ops.gathering import checked_position, index_faults


@dataclass(frozen=True)
class _AddRows(Routine):
    """Its pointers are the updates, the result, the coordinates, and a fault for each extent."""

    updates: Buffer
    """Packed, with one row for each coordinate."""
    extents: tuple[int, ...]

    @property
    def cycles(self) -> float:
        return self.updates.size / 4

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        updates, result = typed(pointers, self.updates, self.updates)
        (count, length), lanes = self.updates.shape, current_target().lanes
        with loop(count) as row:
            coordinates = pointers[2].cast(I32) + row * len(self.extents)
            position = checked_position(0, coordinates, self.extents, pointers[3:])
            for start, size in chunks(length, lanes):
                total, term = result + position * length + start, updates + row * length + start
                total.store(total.load(lanes, size) + term.load(lanes, size), size)


@lowers("SCATTER_ND", dtypes=["float32", "int32", "int64"])
class ScatterNd(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if node.inputs[0].size and not node.outputs[0].size:
            raise Decline("it has indices, but its result is empty")

    def lower(self, site: Site) -> None:
        (indices, updates, _), (out,) = self.node.inputs, self.node.outputs
        result, zero = site.write(out, packed=True), site.constant(np.zeros((), out.dtype))
        site.copy(zero.viewed(zero.buffer.broadcast(out.shape)), result)
        if updates.size:
            extents = out.shape[: indices.shape[-1]]
            length = out.size // int(np.prod(extents))
            routine = _AddRows(Buffer.packed(out.dtype, (updates.size // length, length)), extents)
            source, places = (site.read(v, packed=True, slack=False) for v in (updates, indices))
            site.call(routine, source, result, places, *index_faults(site, extents))
