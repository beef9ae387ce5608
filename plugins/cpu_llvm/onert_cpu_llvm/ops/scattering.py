"""Ops that write rows of a tensor at indices from their inputs. Every index is checked."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Decline, Node
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import (
    I32,
    I64,
    U64,
    Index,
    Pointer,
    chunks,
    current_target,
    loop,
    maximum,
    minimum,
    when,
)
from onert_cpu_llvm.kinds import INTEGERS
from onert_cpu_llvm.loops.fold import Combine
from onert_cpu_llvm.loops.nest import typed
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.ops.gathering import checked_position, index_faults

_REDUCERS: dict[str, Combine] = {
    "REPLACE": lambda old, new: new,
    "ADD": operator.add,
    "MUL": operator.mul,
    "MAXIMUM": maximum,
    "MINIMUM": minimum,
}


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


@dataclass(frozen=True)
class _CombineRows(Routine):
    """Its pointers are the updates, the result and the row numbers. All are packed."""

    updates: Buffer
    places: Buffer
    rows: int
    reducer: str

    @property
    def cycles(self) -> float:
        return self.updates.size / 4

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        updates, result, places = typed(pointers, self.updates, self.updates, self.places)
        (count, length), lanes = self.updates.shape, current_target().lanes
        with loop(count) as row:
            place = places[row].to(I64)
            with when(place.to(U64) < self.rows):
                for start, size in chunks(length, lanes):
                    old, new = result + place * length + start, updates + row * length + start
                    combined = _REDUCERS[self.reducer](old.load(lanes, size), new.load(lanes, size))
                    old.store(combined, size)


@lowers("STABLEHLO_SCATTER", dtypes=("float32", "float64", *INTEGERS))
class ScatterRows(Lowering):
    """Only the form that the ONNX reader writes: whole rows of a matrix."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        options, (x, places, updates) = node.options, node.inputs
        axes = options.update_window_dims, options.inserted_window_dims
        is_by_row = axes == ((1,), (0,)) and options.scatter_dims_to_operand_dims == (0,)
        fits = x.rank == 2 and updates.shape == (places.size, x.shape[1])
        if not (is_by_row and fits and options.reducer in _REDUCERS):
            raise Decline("it does not update whole rows of a matrix")

    def lower(self, site: Site) -> None:
        (x, places, updates), (out,) = self.node.inputs, self.node.outputs
        result = site.write(out, packed=True)
        site.copy(site.find(x), result)
        if updates.size:
            source, rows = (site.read(v, packed=True, slack=False) for v in (updates, places))
            routine = _CombineRows(
                source.buffer, rows.buffer, x.shape[0], self.node.options.reducer
            )
            site.call(routine, source, result, rows)
