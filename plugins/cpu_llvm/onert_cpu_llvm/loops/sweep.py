"""The routine that applies a chain of formulas to whole tensors in one pass."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from onert_cpu_llvm.buffer import Buffer
from onert_cpu_llvm.emit import Index, Pointer, current_target, minimum
from onert_cpu_llvm.loops.formula import ChainStep
from onert_cpu_llvm.loops.nest import (
    LONGEST_VECTOR,
    fitting_lanes,
    load_strided,
    nest,
    store_strided,
    typed,
    vectors,
)
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.views import leading

_CHEAP = 4
_COSTLY = 20
_MANY_VALUES = 1 << 14


@dataclass(frozen=True)
class Sweep(Routine):
    """Its pointers are the inputs, the outputs and, if there are steps, their constants.

    It accesses only the tensors' own elements. With one axis, a work unit is `LONGEST_VECTOR`
    elements.
    """

    inputs: tuple[Buffer, ...]
    outputs: tuple[Buffer, ...]
    steps: tuple[ChainStep, ...] = ()
    results: tuple[int, ...] = (0,)
    """For each output, its position among the inputs and the steps' results."""
    cost: int = 0
    """The approximate number of instructions for one register of 32-bit values."""

    @property
    def work(self) -> int:
        shape = self.outputs[0].shape
        return shape[0] if len(shape) > 1 else -(-shape[0] // LONGEST_VECTOR)

    @property
    def cycles(self) -> float:
        moved = sum(b.itemsize for b in (*self.inputs, *self.outputs) if any(b.strides))
        return self.outputs[0].size * (self.cost + moved) / 24

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        buffers = (*self.inputs, *self.outputs)
        extent, lanes, span = buffers[0].shape[-1], self.lanes(), None
        if len(buffers[0].shape) == 1 and not isinstance(begin, int):
            per_unit = LONGEST_VECTOR // lanes
            span = begin * per_unit, minimum(end * per_unit, -(-extent // lanes))
        emit_row = self.row_emitter(pointers[-1], lanes)
        with nest([*map(leading, buffers)], typed(pointers, *buffers), (begin, end)) as rows:
            emit_row(rows, vectors(extent, lanes, span, unroll=self.cost <= _CHEAP))

    def row_emitter(
        self, data: Pointer, lanes: int
    ) -> Callable[[Sequence[Pointer], Iterable[Index]], None]:
        """Load the constants. Return a function that emits a row, given its vectors' offsets."""
        steps = [step.bind(data, lanes) for step in self.steps]
        strides = [buffer.strides[-1] for buffer in (*self.inputs, *self.outputs)]

        def emit_row(rows: Sequence[Pointer], starts: Iterable[Index]) -> None:
            cursors = list(zip(rows, strides, strict=True))
            inputs, outputs = cursors[: len(self.inputs)], cursors[len(self.inputs) :]
            fixed = [None if stride else load_strided(row, 0, lanes) for row, stride in inputs]
            for start in starts:
                values = [
                    load_strided(row + start * stride, stride, lanes) if same is None else same
                    for (row, stride), same in zip(inputs, fixed, strict=True)
                ]
                for step in steps:
                    values.append(step(values))
                for (row, stride), position in zip(outputs, self.results, strict=True):
                    result = resized(values[position], row.element)
                    store_strided(row + start * stride, stride, result)

        return emit_row

    def lanes(self) -> int:
        buffers, target = (*self.inputs, *self.outputs), current_target()
        most = target.vector_bytes // min(buffer.itemsize for buffer in buffers)
        if any(abs(buffer.strides[-1]) > 1 for buffer in buffers):
            most = 4 if self.steps else 1
        elif self.cost <= _CHEAP or most == target.lanes:
            # Several registers at a time overlap their latencies, but take longer to compile.
            is_long = self.cost >= _COSTLY and buffers[0].size >= _MANY_VALUES
            most = min((4 if is_long else 2) * most, LONGEST_VECTOR)
        return fitting_lanes(buffers[0].shape[-1], most, target.lanes)
