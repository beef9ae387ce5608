"""Ops that fold some axes away."""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from onert_core import Decline, Node
from onert_cpu_llvm.elementwise.codes import code_limits, scaler
from onert_cpu_llvm.elementwise.formula import Formula, Step, as_data, resized
from onert_cpu_llvm.elementwise.walk import (
    fitting_lanes,
    leading,
    load_strided,
    nest,
    pick_axes,
    rows_to_join,
    typed,
    vectors,
)
from onert_cpu_llvm.emit import (
    F32,
    I32,
    I64,
    Expr,
    Index,
    Pointer,
    Type,
    as_expr,
    clamp,
    const,
    current_target,
    maximum,
    minimum,
)
from onert_cpu_llvm.emit.fixed_point import split_multiplier
from onert_cpu_llvm.kinds import CODES, INTEGERS
from onert_cpu_llvm.layer import Buffer, Layer, Lowering, Ref, Site, lowers
from onert_cpu_llvm.ops.fold import Combine, fold_range, fold_row, row_lanes
from onert_cpu_llvm.ops.views import permute, reshape

_SHORTEST_ROW = 6  # shorter rows are folded side by side, one to a lane
_LEAST_TERMS = 4  # of a partial sum, to repay a second pass


def _converted(x: Expr, positions: Callable[[], Expr], element: Type) -> Expr:
    return x.to(element)


class Fold(NamedTuple):
    combine: Combine
    element: Type
    term: Callable[[Expr, Callable[[], Expr], Type], Expr] = _converted
    """From elements, and their positions along the folded axis, to what is combined."""


@dataclass(frozen=True)
class _Reduce(Layer):
    """From [outer, count, inner] to [outer, inner]."""

    source: Buffer
    result: Buffer
    fold: Fold
    finish: Step

    @property
    def work(self) -> int:
        return self.source.shape[0]

    @property
    def cycles(self) -> float:
        return self.source.size / 4

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        (_, count, inner), (_, step, stride) = self.source.shape, self.source.strides
        fold, size = self.fold, self.fold.element.size
        along_rows = inner == 1 and step == 1
        most = 4 * current_target().vector_bytes // size if stride == 1 else 8
        lanes = row_lanes(count, size, 4) if along_rows else fitting_lanes(inner, most, 8)
        finish = self.finish.bind(pointers[2], 1 if along_rows else lanes)

        def term(first: Pointer, position: Index) -> Expr:
            def positions() -> Expr:
                offsets = const(range(lanes) if along_rows else [0] * lanes, fold.element)
                return offsets + as_expr(position).to(fold.element)

            values = load_strided(first + position * step, 1 if along_rows else stride, lanes)
            return fold.term(values, positions, fold.element)

        outer = [leading(self.source, 2), leading(self.result)]
        with nest(outer, typed(pointers, self.source, self.result), (begin, end)) as (row, out):
            if along_rows:
                total = fold_row(count, lanes, partial(term, row), fold.combine)
                out.store(resized(finish([total]), out.element))
                return
            for start in vectors(inner, lanes):
                total = fold_range(0, count, partial(term, row + start * stride), fold.combine)
                (out + start).store(resized(finish([total]), out.element))


def reduce_axes(
    site: Site, source: Ref, axes: Sequence[int], result: Ref, fold: Fold, finish: Formula
) -> None:
    """Fold `axes` of `source`, into a packed `result`."""
    shape = source.buffer.shape
    folded = sorted(axis for axis in axes if shape[axis] != 1)
    kept = [axis for axis in range(len(shape)) if axis not in folded]
    before = [axis for axis in kept if not folded or axis < folded[-1]]
    groups = before, folded, kept[len(before) :]
    source = permute(source, [axis for group in groups for axis in group])
    outer, count, inner = (math.prod(shape[axis] for axis in group) for group in groups)
    if not source.buffer.reshaped((outer, count, inner)):
        scattered, source = source, site.temporary(source.buffer.dtype, source.buffer.shape)
        site.copy(scattered, source)
    buffer = reshape(source, (outer, count, inner)).buffer
    joined = rows_to_join(count, inner, count // _LEAST_TERMS) if inner > 1 else 1
    if joined > 1 and fold.term is _converted and buffer.merges(1, 3) and buffer.strides[2] == 1:
        # Few channels fill no vector, so fold several pixels side by side, and then those.
        partial_sums = site.temporary(fold.element.dtype, (outer, joined * inner))
        wide = reshape(source.viewed(buffer), (outer, count // joined, joined * inner))
        _call_reduce(site, wide, partial_sums, fold, Formula(unchanged))
        source = reshape(partial_sums, (outer, joined, inner))
        buffer = source.buffer
    elif inner == 1 and outer > 1 and (count < _SHORTEST_ROW or buffer.strides[1] != 1):
        buffer = pick_axes(buffer, (2, 1, 0))
    _call_reduce(site, source.viewed(buffer), result, fold, finish)


def _call_reduce(site: Site, source: Ref, result: Ref, fold: Fold, finish: Formula) -> None:
    data, buffer = bytearray(), source.buffer
    step = Step.of(finish, [(0, fold.element.dtype)], result.buffer.dtype, data)
    layer = _Reduce(buffer, Buffer.packed(result.buffer.dtype, buffer.shape[::2]), fold, step)
    site.call(layer, source, result, site.constant(as_data(data)))


class _Reduction(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not node.inputs[0].size and node.outputs[0].size:
            raise Decline("it folds an empty axis")

    @property
    def axes(self) -> Sequence[int]:
        return self.node.options.axes(*self.node.inputs)

    @property
    def count(self) -> int:
        return math.prod(self.node.inputs[0].shape[axis] for axis in self.axes)

    def lower(self, site: Site) -> None:
        source = site.read(self.node.inputs[0], slack=False)
        result = site.write(self.node.outputs[0], packed=True)
        reduce_axes(site, source, self.axes, result, *self.recipe())

    @abstractmethod
    def recipe(self) -> tuple[Fold, Formula]: ...


_COMBINERS: dict[str, Combine] = {
    "SUM": operator.add,
    "REDUCE_PROD": operator.mul,
    "REDUCE_MAX": maximum,
    "REDUCE_MIN": minimum,
    "REDUCE_ANY": maximum,
    "REDUCE_ALL": minimum,
}


@lowers(*_COMBINERS, dtypes=("float32", "float64", "bool", *INTEGERS))
@lowers("REDUCE_MAX", "REDUCE_MIN", dtypes=CODES)
class Plain(_Reduction):
    def recipe(self) -> tuple[Fold, Formula]:
        element = Type.of(self.node.inputs[0].dtype)
        return Fold(_COMBINERS[self.node.op], element), Formula(unchanged)


@lowers("MEAN", dtypes=("float32", "int32", "int64"))
class Mean(_Reduction):
    def recipe(self) -> tuple[Fold, Formula]:
        element = F32 if self.node.dtype == "float32" else I64
        return Fold(operator.add, element), Formula(divided, count=self.count)


@lowers("SUM", "MEAN", dtypes=CODES)
class QuantizedSum(_Reduction):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._largest = self.count << 8 * node.inputs[0].dtype.itemsize
        if self._largest > 2**31:
            raise Decline("its sums may not fit in 32 bits")

    def recipe(self) -> tuple[Fold, Formula]:
        x, (out,), count = self.node.inputs[0], self.node.outputs, self.count
        q, exponent = split_multiplier(x.scale / out.scale)
        if self.node.op == "MEAN":  # 1 / count joins the multiplier, with as many bits as fit
            bits = min(count.bit_length() - 1, 31 + exponent)
            q, exponent = (q << bits) // count, exponent - bits
        scale, numbers = scaler(q, exponent, self._largest)
        low, high = (code - out.zero_point for code in code_limits("NONE", out))
        points = np.array([count * x.zero_point, low, high, out.zero_point], np.int32)
        finish = Formula(_requantized, scale=scale, numbers=numbers, points=points)
        return Fold(operator.add, I32), finish


@lowers("ARG_MAX", "ARG_MIN", dtypes=("float32", "int8", "uint8", "int16", "int32", "bool", *CODES))
class ArgExtremum(_Reduction):
    """Finds the least key, which has an element's rank above its position."""

    @property
    def axes(self) -> Sequence[int]:
        x, axis = self.node.inputs
        return [axis.data.item() % x.rank]

    def recipe(self) -> tuple[Fold, Formula]:
        needed = 8 * self.node.inputs[0].dtype.itemsize, (self.count - 1).bit_length()
        half = next(bits for bits in (8, 16, 32) if bits >= max(needed))
        key = falling_key if self.node.op == "ARG_MAX" else _rising_key
        return Fold(minimum, Type("u", 2 * half), key), Formula(key_position)


def divided(total: Expr, count: int) -> Expr:
    return total / count


def unchanged(total: Expr) -> Expr:
    return total


def _requantized(
    total: Expr, scale: Callable[[Expr, Pointer], Expr], numbers: Pointer, points: Pointer
) -> Expr:
    return clamp(scale(total - points[0], numbers), points[1], points[2]) + points[3]


def _rank(x: Expr) -> Expr:
    """Unsigned numbers in the order of `x`."""
    unsigned, top = Type("u", x.type.bits), 1 << x.type.bits - 1
    if x.type.is_float:
        bits = (x + 0.0).bitcast(I32)  # -0 ties with 0
        return (bits ^ (bits >> 31 | top)).to(unsigned)
    return x.to(unsigned) ^ (top if x.type.kind == "i" else 0)


def _rising_key(x: Expr, positions: Callable[[], Expr], element: Type) -> Expr:
    return _rank(x).to(element) << element.bits // 2 | positions()


def falling_key(x: Expr, positions: Callable[[], Expr], element: Type) -> Expr:
    return _rising_key(~_rank(x), positions, element)


def key_position(key: Expr) -> Expr:
    return key & (1 << key.type.bits // 2) - 1
