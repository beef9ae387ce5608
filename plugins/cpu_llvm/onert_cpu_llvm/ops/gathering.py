"""Ops that read or write at indices from their inputs. Every index is checked or clamped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from onert_core import Decline, Node
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.emit import (
    F32,
    I64,
    U64,
    Expr,
    Index,
    Pointer,
    as_expr,
    clamp,
    loop,
    select,
    when,
)
from onert_cpu_llvm.kinds import MOVABLE
from onert_cpu_llvm.loops.chain import apply_formula
from onert_cpu_llvm.loops.copying import as_bits, copy_block
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.nest import typed
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.views import reshape


def index_faults(site: Site, extents: Sequence[int]) -> list[Ref]:
    return [site.fault(f"index {{}} is outside 0 to {extent - 1}") for extent in extents]


def checked_position(
    outer: Index, coordinates: Pointer, extents: Sequence[int], faults: Sequence[Pointer]
) -> Expr:
    """The flat position of `[outer, *coordinates]`. One out of range sets its fault, and is 0."""
    position = as_expr(outer)
    for axis, extent in enumerate(extents):
        index, fault = coordinates[axis].to(I64), faults[axis].cast(I64)
        is_outside = index.to(U64) >= extent
        with when(is_outside), when(fault[0].eq(0)):
            fault[0], fault[1] = 1, index
        position = position * extent + select(is_outside, 0, index)
    return position


@dataclass(frozen=True)
class _GatherRoutine(Routine):
    """Gathers from [batch, outer, *extents, inner] into [batch, outer, picks, inner].

    The indices are [batch, picks, len(extents)]. All are packed. One fault per extent follows.
    """

    block: Buffer
    """The inner axis."""
    indices: Buffer
    extents: tuple[int, ...]
    batches: int
    outer: int
    picks: int = field(compare=False)

    @property
    def cycles(self) -> float:
        return self.batches * self.outer * self.picks * self.block.size / 8

    @property
    def sizes(self) -> Sequence[int]:
        return [self.picks]

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        block, outer, inner, picks = (
            self.block,
            self.outer,
            self.block.size,
            pointers[0].cast(I64)[0],
        )
        source, indices, result = typed(pointers[1:], block, self.indices, block)
        with loop(self.batches * outer) as line, loop(picks) as pick:
            coordinates = indices + (line // outer * picks + pick) * len(self.extents)
            position = checked_position(line, coordinates, self.extents, pointers[4:])
            copy_block(
                block, block, source + position * inner, result + (line * picks + pick) * inner
            )


@lowers("GATHER", "GATHER_ND", "EMBEDDING_LOOKUP", dtypes=MOVABLE)
class Gather(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._x, self._indices = node.inputs[:: -1 if node.op == "EMBEDDING_LOOKUP" else 1]
        if self._x.dtype != node.outputs[0].dtype and node.dtype != "hybrid":
            raise Decline("its table and its result differ in type")
        if self._indices.size and not node.outputs[0].size * self._x.size:
            raise Decline("it has indices, but its table or its result is empty")

    def lower(self, site: Site) -> None:
        source = site.read(self._x, packed=True, slack=False)
        self._gather(site, source, site.write(self.node.outputs[0], packed=True))

    def _gather(self, site: Site, source: Ref, result: Ref) -> None:
        node, indices, shape = self.node, self._indices, source.buffer.shape
        axis = getattr(node.options, "axis", 0) % self._x.rank
        batch = len(indices.shape[: getattr(node.options, "batch_dims", 0)])
        stop = axis + (indices.shape[-1] if node.op == "GATHER_ND" else 1)
        batches, outer, inner = map(math.prod, (shape[:batch], shape[batch:axis], shape[stop:]))
        picks = result.buffer.size // (batches * outer * inner)
        routine = _GatherRoutine(
            as_bits(Buffer.packed(source.buffer.dtype, (inner,))),
            Buffer.packed(indices.dtype, ()),
            shape[axis:stop],
            batches,
            outer,
            picks,
        )
        faults = index_faults(site, routine.extents)
        site.call(routine, source, site.read(indices, packed=True, slack=False), result, *faults)


@lowers("EMBEDDING_LOOKUP", dtypes=["hybrid"])
class ScaledLookup(Gather):
    """Gathers rows of codes and their scales, and multiplies them."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        size = self._x.quantization.block_size
        if size and math.prod(self._x.shape[1:]) % size:
            raise Decline("its row length is not a multiple of the quantization block")

    def lower(self, site: Site) -> None:
        table, (out,), rows = self._x, self.node.outputs, self._x.shape[0]
        scales = np.array(table.scale, np.float32).reshape(rows if np.ndim(table.scale) else 1, -1)
        scales = np.broadcast_to(scales, (rows, scales.shape[1]))
        shape = self._indices.size, scales.shape[1], table.size // scales.size
        codes, gains = site.temporary(np.int8, shape), site.temporary(np.float32, (*shape[:2], 1))
        self._gather(site, site.read(table, packed=True, slack=False), codes)
        self._gather(site, site.constant(scales), gains)
        result = reshape(site.write(out, packed=True), shape)
        apply_formula(site, Formula(_scaled, codes=True), [codes, gains], result)


def _scaled(codes: Expr, scale: Expr) -> Expr:
    return codes.to(F32) * scale


@dataclass(frozen=True)
class _Update(Routine):
    update: Buffer
    start: Buffer
    result: Buffer

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        update, start, corner = typed(pointers, self.update, self.start, self.result)
        for axis, stride in enumerate(self.result.strides):
            room = self.result.shape[axis] - self.update.shape[axis]
            corner += clamp(start[axis].to(I64), 0, room) * stride
        copy_block(self.update, replace(self.result, shape=self.update.shape), update, corner)


@lowers("DYNAMIC_UPDATE_SLICE", dtypes=MOVABLE)
class UpdateSlice(Lowering):
    def lower(self, site: Site) -> None:
        x, update, start = self.node.inputs
        result = site.write_over(x, self.node.outputs[0])
        if update.size:
            refs = site.read(update, slack=False), site.read(start, slack=False), result
            routine = _Update(as_bits(refs[0].buffer), refs[1].buffer, as_bits(result.buffer))
            site.call(routine, *refs)
