"""A `Sweep` that reads its extents and strides from memory, so one compile serves all shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from onert_core import Hints
from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import (
    I64,
    Expr,
    Index,
    Pointer,
    Var,
    as_expr,
    loop,
    minimum,
    repeat,
    select,
    when,
)
from onert_cpu_llvm.loops.nest import LONGEST_VECTOR, typed
from onert_cpu_llvm.loops.sweep import Sweep
from onert_cpu_llvm.lowering import Routine

_PIECE = 4096  # elements in a unit of work, if there is just one axis
_SHORT_LANES = 4


def serves_any_shape(sweep: Sweep, hints: Hints) -> bool:
    """Whether to run a sweep as an `AnySweep`. That is slower on short rows."""
    *outer, length = sweep.outputs[0].shape
    return hints.eager or (hints.resized and (not outer or length >= LONGEST_VECTOR))


@dataclass(frozen=True)
class AnySweep(Routine):
    """Its `sizes` are the number of axes, then each axis's extent and strides, last axis first."""

    pattern: Sweep
    """A one-dimensional sweep with the strides of the last axis. It determines the code."""
    has_rows: bool
    sized: Sweep = field(compare=False)

    @classmethod
    def of(cls, sweep: Sweep) -> "AnySweep":
        inputs, outputs = (
            tuple(Buffer(buffer.dtype, (_PIECE,), buffer.strides[-1:]) for buffer in part)
            for part in (sweep.inputs, sweep.outputs)
        )
        pattern = replace(sweep, inputs=inputs, outputs=outputs)
        return cls(pattern, len(sweep.outputs[0].shape) > 1, sweep)

    @property
    def sizes(self) -> Sequence[int]:
        buffers = (*self.sized.inputs, *self.sized.outputs)
        axes = [*zip(buffers[0].shape, *(buffer.strides for buffer in buffers), strict=True)]
        return [len(axes), *chain(*reversed(axes))]

    @property
    def work(self) -> int:
        buffer = self.sized.outputs[0]
        return buffer.size // buffer.shape[-1] if self.has_rows else max(buffer.size // _PIECE, 1)

    @property
    def cycles(self) -> float:
        return self.sized.cycles

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        geometry, data = pointers[0].cast(I64), pointers[-1]
        tensors = typed(pointers[1:], *self.pattern.inputs, *self.pattern.outputs)
        extent, widest = geometry[1], self.pattern.lanes()
        tiers = sorted({1, min(_SHORT_LANES, widest), widest})
        for lanes, next_lanes in zip(tiers, [*tiers[1:], 2**62], strict=True):
            with when((extent >= lanes) & (extent < next_lanes)):
                emit_row = self.pattern.row_emitter(data, lanes)
                if self.has_rows:
                    for rows in _rows(geometry, tensors, begin, end):
                        emit_row(rows, _starts(0, extent, lanes))
                else:  # the last unit takes what is left over
                    stop = select(extent - end * _PIECE < _PIECE, extent, end * _PIECE)
                    emit_row(tensors, _starts(begin * _PIECE, stop, lanes))


def _starts(begin: Index, end: Expr, lanes: int) -> Iterator[Index]:
    last = end - lanes
    with loop(begin, end, lanes) as start:
        yield minimum(start, last)


def _rows(
    geometry: Pointer, tensors: Sequence[Pointer], begin: Index, end: Index
) -> Iterator[list[Pointer]]:
    """Loop over rows. Coordinates need a division only when the second-last axis wraps."""
    width = len(tensors) + 1
    down, row = geometry + 1 + width, Var(as_expr(begin))
    height, strides = down[0], [down[n] for n in range(1, width)]
    with repeat() as again:
        rest, cursors = Var(row.value), [Var(tensor) for tensor in tensors]
        with loop(1, geometry[0]) as number:
            axis = geometry + 1 + number * width
            index, rest.value = rest.value % axis[0], rest.value // axis[0]
            for n, cursor in enumerate(cursors, 1):
                cursor.value += index * axis[n]
        count = minimum(height - row.value % height, end - row.value)
        with loop(count):
            yield [cursor.value for cursor in cursors]
            for cursor, stride in zip(cursors, strides, strict=True):
                cursor.value += stride
        row.value += count
        again.value = row.value < end
