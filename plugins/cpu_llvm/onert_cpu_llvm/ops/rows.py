"""Ops that normalise each row of floats: softmax and the norms."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from onert_core import Array, Decline, Node
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.emit import F32, Expr, Index, Pointer, intrinsic, maximum
from onert_cpu_llvm.loops.fold import fold_row, row_lanes
from onert_cpu_llvm.loops.nest import nest, typed, vectors
from onert_cpu_llvm.lowering import Lowering, Routine, Site, lowers
from onert_cpu_llvm.numerics import real_math
from onert_cpu_llvm.views import coalesce, leading

_LEAST_LENGTH = 1e-6
_LONG_ROW = 128


@dataclass(frozen=True)
class _RowRoutine(Routine):
    """Applies `function(length, *rows, numbers)` to the rows of its tensors."""

    function: Callable[..., None]
    starts: tuple[Buffer, ...]
    """For each tensor, the layout of the first elements of its rows."""
    length: int
    scratch_per_element: int
    """If it is not 0, the function gets the scratch area as its last argument."""

    @property
    def scratch(self) -> int:
        return self.length * self.scratch_per_element

    @property
    def work(self) -> int:
        return self.starts[0].shape[0]

    @property
    def cycles(self) -> float:
        return self.starts[0].size * (self.length + 20)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        others = (pointers[-1], scratch) if self.scratch_per_element else (pointers[-1],)
        with nest(self.starts, typed(pointers, *self.starts), (begin, end)) as rows:
            self.function(self.length, *rows, *others)


def call_rows(
    site: Site,
    function: Callable[..., None],
    refs: Sequence[Ref],
    numbers: Array,
    scratch_per_element: int = 0,
) -> None:
    shape = refs[0].buffer.shape or (1,)
    starts = coalesce([leading(ref.buffer.broadcast(shape)) for ref in refs])
    routine = _RowRoutine(function, starts, shape[-1], scratch_per_element)
    site.call(routine, *refs, site.constant(numbers))


@lowers("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION", "RMS_NORM", dtypes=["float32"])
class Normalise(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if node.op == "SOFTMAX" and not node.options.beta >= 0:
            raise Decline("its beta is negative")
        if node.op == "RMS_NORM" and node.inputs[1].shape[-1:] != node.inputs[0].shape[-1:]:
            raise Decline("its gamma is not as long as a row")

    def lower(self, site: Site) -> None:
        function, option = _FUNCTIONS[self.node.op]
        refs = [site.read(value, slack=False) for value in self.node.inputs]
        number = np.array(getattr(self.node.options, option) if option else 0, np.float32)
        function = _softmax if function is _scaled_softmax and number == 1 else function
        call_rows(site, function, [*refs, site.write(self.node.outputs[0])], number)


def _scaled_softmax(length: int, x: Pointer, out: Pointer, numbers: Pointer) -> None:
    _softmax(length, x, out, numbers, numbers.cast(F32).load())


def _softmax(
    length: int, x: Pointer, out: Pointer, numbers: Pointer, beta: Expr | None = None
) -> None:
    lanes = row_lanes(length, registers=4 if length >= _LONG_ROW else 2)
    peak = fold_row(length, lanes, lambda start: (x + start).load(lanes), maximum)

    def powers(start: Index) -> Expr:
        gap = (x + start).load(lanes) - peak
        power = real_math.exp_of_negative(gap if beta is None else gap * beta)
        (out + start).store(power)
        return power

    share = 1.0 / fold_row(length, lanes, powers, operator.add)
    last = (out + (length - lanes)).load(lanes)  # read now, as it may overlap its neighbour
    for start in vectors((length - 1) // lanes * lanes, lanes):
        (out + start).store((out + start).load(lanes) * share)
    (out + (length - lanes)).store(last * share)


def _log_softmax(length: int, x: Pointer, out: Pointer, numbers: Pointer) -> None:
    lanes = row_lanes(length)
    peak = fold_row(length, lanes, lambda start: (x + start).load(lanes), maximum)

    def powers(start: Index) -> Expr:
        return real_math.exp_of_negative((x + start).load(lanes) - peak)

    excess = real_math.log(fold_row(length, lanes, powers, operator.add))
    for start in vectors(length, lanes):
        (out + start).store((x + start).load(lanes) - peak - excess)


def _l2_normalise(length: int, x: Pointer, out: Pointer, numbers: Pointer) -> None:
    lanes = row_lanes(length)
    norm = maximum(_LEAST_LENGTH, intrinsic("sqrt", _sum_of_squares(length, lanes, x)))
    for start in vectors(length, lanes):
        (out + start).store((x + start).load(lanes) / norm)


def _rms_normalise(length: int, x: Pointer, gamma: Pointer, out: Pointer, numbers: Pointer) -> None:
    lanes = row_lanes(length)
    mean_square = _sum_of_squares(length, lanes, x) / length
    gain = 1.0 / intrinsic("sqrt", mean_square + numbers.cast(F32).load())
    for start in vectors(length, lanes):
        (out + start).store((x + start).load(lanes) * gain * (gamma + start).load(lanes))


def _sum_of_squares(length: int, lanes: int, x: Pointer) -> Expr:
    def squares(start: Index) -> Expr:
        values = (x + start).load(lanes)
        return values * values

    return fold_row(length, lanes, squares, operator.add)


_FUNCTIONS: dict[str, tuple[Callable[..., None], str | None]] = {
    "SOFTMAX": (_scaled_softmax, "beta"),
    "LOG_SOFTMAX": (_log_softmax, None),
    "L2_NORMALIZATION": (_l2_normalise, None),
    "RMS_NORM": (_rms_normalise, "epsilon"),
}
