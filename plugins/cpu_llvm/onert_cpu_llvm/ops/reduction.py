"""Ops that reduce some axes: sums, means, extremes and their positions."""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from onert_core import Decline, Node, Value
from onert_cpu_llvm.emit import (
    F32,
    I32,
    I64,
    Expr,
    Pointer,
    Type,
    clamp,
    maximum,
    minimum,
    round_to_int,
)
from onert_cpu_llvm.kinds import CODES, INTEGERS
from onert_cpu_llvm.loops.chain import apply_formula
from onert_cpu_llvm.loops.fold import Combine
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.loops.reduce import Fold, reduce_axes, unchanged
from onert_cpu_llvm.lowering import Lowering, Site, lowers
from onert_cpu_llvm.numerics.activations import code_limits
from onert_cpu_llvm.numerics.codes import scaler
from onert_cpu_llvm.numerics.fixed_point import split_multiplier
from onert_cpu_llvm.views import axes_of, reshape, strided


class _Reduction(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not node.inputs[0].size and node.outputs[0].size:
            raise Decline("it reduces an empty axis")

    @property
    def axes(self) -> Sequence[int]:
        return self.node.options.axes(*self.node.inputs)

    @property
    def count(self) -> int:
        return math.prod(self.node.inputs[0].shape[axis] for axis in self.axes)

    def lower(self, site: Site) -> None:
        source = site.find(self.node.inputs[0])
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
_WINDOW_COMBINERS: dict[str, Combine] = {
    "ADD": operator.add,
    "MUL": operator.mul,
    **dict.fromkeys(("MAXIMUM", "ANY"), maximum),
    **dict.fromkeys(("MINIMUM", "ALL"), minimum),
}


def _fold(combine: Combine, x: Value) -> Fold:
    """Booleans are bytes, whose sum would wrap. So their sum is an OR, and their product an AND."""
    if x.kind == "bool":
        combine = maximum if combine in (operator.add, maximum) else minimum
    return Fold(combine, Type.of(x.dtype))


@lowers(*_COMBINERS, dtypes=("float32", "float64", "bool", *INTEGERS))
@lowers("REDUCE_MAX", "REDUCE_MIN", dtypes=CODES)
class SimpleReduction(_Reduction):
    def recipe(self) -> tuple[Fold, Formula]:
        return _fold(_COMBINERS[self.node.op], self.node.inputs[0]), Formula(unchanged)


@lowers("REDUCE_WINDOW", dtypes=("float32", "float64", "bool", "uint8", *INTEGERS[:4]))
class ReduceWindow(Lowering):
    """Reduces one axis after another, through a view that has the window as one more axis."""

    def lower(self, site: Site) -> None:
        (x, initial, *window), (out,) = self.node.inputs, self.node.outputs
        fold = _fold(_WINDOW_COMBINERS[self.node.options.reduce_function], x)
        source = site.read(x, slack=False)
        sizes = zip(*(part.data.ravel().tolist() for part in window), strict=True)
        for axis, (taps, stride, dilation) in enumerate(sizes):
            axes = axes_of(source)
            step = axes[axis][1]
            axes[axis] = out.shape[axis], step * stride
            source = strided(source, *axes)
            if taps > 1:
                windows = strided(
                    source, *axes[: axis + 1], (taps, step * dilation), *axes[axis + 1 :]
                )
                source = site.temporary(x.dtype, source.buffer.shape)
                reduce_axes(site, windows, [axis + 1], source, fold, Formula(unchanged))
        first = reshape(site.read(initial, slack=False), ())
        apply_formula(site, Formula(fold.combine), [source, first], site.write(out))


@lowers("MEAN", dtypes=("float32", "int32", "int64"))
class Mean(_Reduction):
    def recipe(self) -> tuple[Fold, Formula]:
        if self.node.dtype == "float32":
            return Fold(operator.add, F32), Formula(divided, count=np.float32(self.count))
        return Fold(operator.add, I64), Formula(divided, count=self.count)


@lowers("SUM", "MEAN", dtypes=CODES)
class QuantizedSum(_Reduction):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._largest = self.count << 8 * node.inputs[0].dtype.itemsize
        if self._largest > 2**31:
            raise Decline("its sums may not fit in 32 bits")

    def recipe(self) -> tuple[Fold, Formula]:
        x, (out,), count = self.node.inputs[0], self.node.outputs, self.count
        low, high = (code - out.zero_point for code in code_limits("NONE", out))
        points = np.array([count * x.zero_point, low, high, out.zero_point], np.int32)
        if out.quantization and out.quantization.ties_to_even:
            scales = np.array([x.scale, count, out.scale, low, high], np.float32)
            return Fold(operator.add, I32), Formula(_mean_to_even, scales=scales, points=points)
        q, exponent = split_multiplier(x.scale / out.scale)
        if self.node.op == "MEAN":  # fold 1 / count into the multiplier, with as many bits as fit
            bits = min(count.bit_length() - 1, 31 + exponent)
            q, exponent = (q << bits) // count, exponent - bits
        scale, numbers = scaler(q, exponent, self._largest)
        finish = Formula(_requantized, scale=scale, numbers=numbers, points=points)
        return Fold(operator.add, I32), finish


@lowers("ARG_MAX", "ARG_MIN", dtypes=("float32", "int8", "uint8", "int16", "int32", "bool", *CODES))
class ArgExtremum(_Reduction):
    """Finds the minimum of keys that hold the value in the high bits and the index in the low."""

    @property
    def axes(self) -> Sequence[int]:
        x, axis = self.node.inputs
        return [axis.data.item() % x.rank]

    def recipe(self) -> tuple[Fold, Formula]:
        needed = 8 * self.node.inputs[0].dtype.itemsize, (self.count - 1).bit_length()
        half = next(bits for bits in (8, 16, 32) if bits >= max(needed))
        key = descending_key if self.node.op == "ARG_MAX" else ascending_key
        return Fold(minimum, Type("u", 2 * half), key), Formula(key_position)


def divided(total: Expr, count: Expr | int) -> Expr:
    return total / count


def _requantized(
    total: Expr, scale: Callable[[Expr, Pointer], Expr], numbers: Pointer, points: Pointer
) -> Expr:
    return clamp(scale(total - points[0], numbers), points[1], points[2]) + points[3]


def _mean_to_even(total: Expr, scales: Pointer, points: Pointer) -> Expr:
    """ONNX's mean. The scales are the input's, the count, the result's, and the limits in steps."""
    steps = (total - points[0]).to(F32) * scales[0] / scales[1] / scales[2]
    return round_to_int(clamp(steps, scales[3], scales[4])) + points[3]


def _rank(x: Expr) -> Expr:
    """Map `x` to unsigned integers that sort in the same order."""
    unsigned, top = Type("u", x.type.bits), 1 << x.type.bits - 1
    if x.type.is_float:
        bits = (x + 0.0).bitcast(I32)  # -0 ties with 0
        return (bits ^ (bits >> 31 | top)).to(unsigned)
    return x.to(unsigned) ^ (top if x.type.kind == "i" else 0)


def ascending_key(x: Expr, positions: Callable[[], Expr], element: Type) -> Expr:
    return _rank(x).to(element) << element.bits // 2 | positions()


def descending_key(x: Expr, positions: Callable[[], Expr], element: Type) -> Expr:
    return ascending_key(~_rank(x), positions, element)


def key_position(key: Expr) -> Expr:
    return key & (1 << key.type.bits // 2) - 1
