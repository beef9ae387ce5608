"""Ops that scan the elements of an axis in order: CUMSUM and TOPK_V2."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from onert_core import Decline, Node
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import (
    I64,
    U64,
    Expr,
    Index,
    Pointer,
    Var,
    as_expr,
    const,
    current_target,
    loop,
    maximum,
    repeat,
    select,
    when,
)
from onert_cpu_llvm.kinds import CODES
from onert_cpu_llvm.loops.nest import fitting_lanes, nest, typed, vectors
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.ops.reduction import descending_key, key_position
from onert_cpu_llvm.views import along, leading, reshape


@dataclass(frozen=True)
class _RunningSum(Routine):
    """Sums along the middle axis of [outer, count, inner]."""

    source: Buffer
    result: Buffer
    exclusive: bool

    @property
    def work(self) -> int:
        return self.source.shape[0]

    @property
    def cycles(self) -> float:
        return self.source.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        buffers, (_, count, inner) = (self.source, self.result), self.source.shape
        lanes = fitting_lanes(inner, 2 * current_target().lanes)
        with nest(
            [leading(b, 2) for b in buffers], typed(pointers, *buffers), (begin, end)
        ) as rows:
            for start in vectors(inner, lanes):
                total = Var(const(0, rows[0].element.vector(lanes)))
                with loop(count) as position:
                    x, out = (row + start + position * self.source.strides[1] for row in rows)
                    before = total.value
                    total.value += x.load(lanes)
                    out.store(before if self.exclusive else total.value)


@lowers("CUMSUM", dtypes=["float32", "int32", "int64"])
class Cumsum(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if node.inputs[1].data is None:
            raise Decline("its axis is not constant")

    def lower(self, site: Site) -> None:
        (x, given), (out,), options = self.node.inputs, self.node.outputs, self.node.options
        axis = given.data.item() % x.rank
        shape = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
        order = range(shape[1])[:: -1 if options.reverse else 1]
        refs = site.read(x, packed=True, slack=False), site.write(out, packed=True)
        source, result = (along(reshape(ref, shape), 1, order) for ref in refs)
        site.call(_RunningSum(source.buffer, result.buffer, options.exclusive), source, result)


@dataclass(frozen=True)
class _TopKRoutine(Routine):
    """Finds the top k of each packed row, with a heap of their keys in scratch."""

    source: Buffer
    positions: Buffer

    @property
    def work(self) -> int:
        return self.source.shape[0]

    @property
    def cycles(self) -> float:
        return 3 * self.source.size

    @property
    def scratch(self) -> int:
        return (2 * self.positions.shape[1] + 1) * U64.size

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        source, values, positions = typed(pointers, self.source, self.source, self.positions)
        length, count, heap = self.source.shape[1], self.positions.shape[1], scratch.cast(U64)
        with loop(begin, end) as row:
            x = source + row * length
            with loop(2 * count + 1) as place:
                heap[place] = select(as_expr(place) < count, as_expr(2**64 - 1, U64), 0)
            with loop(length) as position:
                key = descending_key(x[position], lambda: as_expr(position).to(U64), U64)
                with when(key < heap[0]):
                    _replace_greatest(heap, key)
            with loop(count) as taken:
                found, place = key_position(heap[0]), (row + 1) * count - 1 - taken
                values[place], positions[place] = x[found], found.to(positions.element)
                _replace_greatest(heap, as_expr(0, U64))


def _replace_greatest(heap: Pointer, key: Expr) -> None:
    """Sift a key down from the root. The heap's leaves have zeros as their children."""
    place = Var(as_expr(0))
    with repeat() as again:
        first = 2 * place.value + 1
        left, right = heap[first], heap[first + 1]
        child = maximum(left, right)
        heap[place.value] = maximum(child, key)
        place.value, again.value = first + (right > left).to(I64), child > key


@lowers("TOPK_V2", dtypes=("float32", "int8", "uint8", "int16", "int32", *CODES))
class TopK(Lowering):
    def lower(self, site: Site) -> None:
        x = self.node.inputs[0]
        refs = [site.read(x, packed=True, slack=False)]
        refs += [site.write(value, packed=True) for value in self.node.outputs]
        rows = x.size // x.shape[-1]
        source, _, positions = (reshape(r, (rows, r.buffer.shape[-1])).buffer for r in refs)
        site.call(_TopKRoutine(source, positions), *refs)
