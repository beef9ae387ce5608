"""Ops that read or write at positions that come from data. None of those is trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from onert_core import Decline, Node
from onert_cpu_llvm.elementwise.copying import as_bits, copy_block
from onert_cpu_llvm.elementwise.walk import typed
from onert_cpu_llvm.emit import I64, U64, Index, Pointer, as_expr, clamp, loop, select, when
from onert_cpu_llvm.kinds import MOVABLE
from onert_cpu_llvm.layer import Buffer, Layer, Lowering, Site, lowers


@dataclass(frozen=True)
class _Gather(Layer):
    """From [batch, outer, *extents, inner], by [batch, picks, len(extents)], to
    [batch, outer, picks, inner]. All are packed. A fault for each of the extents follows them.
    """

    result: Buffer
    indices: Buffer
    extents: tuple[int, ...]

    @property
    def cycles(self) -> float:
        return self.result.size / 8

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        source, indices, result = typed(pointers, self.result, self.indices, self.result)
        batches, outer, picks, inner = self.result.shape
        with loop(batches * outer) as line, loop(picks) as pick:
            coordinates = indices + (line // outer * picks + pick) * len(self.extents)
            position = as_expr(line)
            for axis, extent in enumerate(self.extents):
                index, fault = coordinates[axis].to(I64), pointers[3 + axis].cast(I64)
                is_outside = index.to(U64) >= extent
                with when(is_outside), when(fault[0].eq(0)):
                    fault[0], fault[1] = 1, index
                position = position * extent + select(is_outside, 0, index)
            block = Buffer.packed(self.result.dtype, (inner,))
            copy_block(
                block, block, source + position * inner, result + (line * picks + pick) * inner
            )


@lowers("GATHER", "GATHER_ND", "EMBEDDING_LOOKUP", dtypes=MOVABLE)
class Gather(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._x, self._indices = node.inputs[:: -1 if node.op == "EMBEDDING_LOOKUP" else 1]
        if self._x.dtype != node.outputs[0].dtype:
            raise Decline("it dequantizes its table")
        if self._indices.size and not node.outputs[0].size * self._x.size:
            raise Decline("it has indices to check but nothing to read")

    def lower(self, site: Site) -> None:
        x, indices, (out,) = self._x, self._indices, self.node.outputs
        axis, batch = self.node.options.axes(x, indices) if self.node.op == "GATHER" else (0, 0)
        stop = axis + (indices.shape[-1] if self.node.op == "GATHER_ND" else 1)
        batches, outer, inner = map(
            math.prod, (x.shape[:batch], x.shape[batch:axis], x.shape[stop:])
        )
        shape = batches, outer, out.size // (batches * outer * inner), inner
        layer = _Gather(
            as_bits(Buffer.packed(x.dtype, shape)),
            Buffer.packed(indices.dtype, ()),
            x.shape[axis:stop],
        )
        refs = [site.read(value, packed=True, slack=False) for value in (x, indices)]
        faults = [site.fault(f"index {{}} is outside 0 to {n - 1}") for n in layer.extents]
        site.call(layer, *refs, site.write(out, packed=True), *faults)


@dataclass(frozen=True)
class _Update(Layer):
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
        result = site.write(self.node.outputs[0])
        site.copy(site.find(x), result)
        if update.size:
            refs = site.read(update, slack=False), site.read(start, slack=False), result
            layer = _Update(as_bits(refs[0].buffer), refs[1].buffer, as_bits(result.buffer))
            site.call(layer, *refs)
