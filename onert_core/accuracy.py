"""Accuracy contracts: how far a result may lie from the op's real-number value.

`docs/accuracy.md` derives the bounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from onert_core.dtypes import Array, DType, code_range, is_float
from onert_core.ir.float_format import FloatFormat
from onert_core.ir.graph import Node, Value

_ACTIVATION_RANGES = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}


class Probe(Protocol):
    """One call of one node: everything that a contract may look at."""

    @property
    def node(self) -> Node: ...

    @property
    def inputs(self) -> Sequence[Any]:
        """The arrays that the node was given."""

    @property
    def reference(self) -> Sequence[Array]:
        """The reference backend's results."""

    @property
    def real_inputs(self) -> Sequence[Any]:
        """The inputs, with floats and quantized codes as the float64 numbers they stand for."""

    def real(self, inputs: Sequence[Any] | None = None, **options: Any) -> Sequence[Array]:
        """The op in float64, on `real_inputs` or on others, with some options changed."""

    def working(self, dtype: DType) -> FloatFormat:
        """The format in which the backend holds floats of this dtype: its own, unless declared."""

    def accumulator(self, dtype: DType) -> FloatFormat:
        """The format in which the backend keeps sums of them."""


@dataclass(frozen=True)
class Allowed:
    """The legal values of one result, in its own units: codes, if it is quantized.

    Without bounds, only the reference's value is legal. Where a bound is NaN, only NaN is. A
    complex result's real and imaginary parts are bounded separately.
    """

    low: Array | None = None
    high: Array | None = None
    unspecified: Array | None = None
    """Where the op does not define its result, so that any value is legal."""
    real: Array | None = None
    """The real value before any activation, if known. It is only used to explain a result."""


PerElement: TypeAlias = Callable[[Probe], Any]
"""A number, or an array that broadcasts against the results."""


class Contract:
    """Says which results of an op are legal."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        """The legal values of each result."""
        raise NotImplementedError

    def objection(self, probe: Probe, results: Sequence[Array]) -> str | None:
        """What is wrong with the results as a whole, for rules that no interval can state."""
        return None

    def describe(self) -> str:
        """A short name for the contract."""
        return type(self).__name__.lower()


@dataclass(frozen=True)
class Exact(Contract):
    """Integers, comparisons and data movement: the reference's value and no other."""

    unspecified: PerElement | None = None

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        return [Allowed(unspecified=_evaluate(self.unspecified, probe))] * len(probe.node.outputs)


@dataclass(frozen=True)
class Rounded(Contract):
    """An op in which each result depends on only a few input values.

    A float result may be `ulps` units in the last place (ULP) from the real value. A result
    smaller than `magnitude` gets the ULP of `magnitude`. A quantized result may be `steps` beyond
    the nearest code. A plain integer is exact.
    """

    ulps: float = 1
    steps: float | PerElement = 0
    magnitude: float | PerElement = 0
    unspecified: PerElement | None = None

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        unspecified = _evaluate(self.unspecified, probe)
        if all(is_exact(value) for value in probe.node.outputs):
            return [Allowed(unspecified=unspecified)] * len(probe.node.outputs)
        return [
            around(probe.node, value, real, self._error(probe, value, real), unspecified)
            for value, real in zip(probe.node.outputs, before_activation(probe), strict=True)
        ]

    def _error(self, probe: Probe, value: Value, real: Array) -> Any:
        if value.quantization:
            scale, _ = value.quantization.broadcast(real.shape)
            return _evaluate(self.steps, probe) * scale + np.abs(real) * 2.0**-22
        magnitude = np.maximum(np.abs(real), _evaluate(self.magnitude, probe))
        working = probe.working(value.dtype)
        return self.ulps * working.epsilon * np.maximum(magnitude, working.tiny)

    def describe(self) -> str:
        return f"{self.ulps:g} ULP"


@dataclass(frozen=True)
class Accumulated(Contract):
    """A sum of `terms` products, in any order.

    A float result may have the error that `sum_error` gives. A quantized one may be `steps`
    beyond the nearest code. A plain integer is exact.
    """

    terms: PerElement
    steps: float | PerElement = 0

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (value,) = probe.node.outputs
        if is_exact(value):
            return [Allowed()]
        (real,) = before_activation(probe)
        if value.quantization:
            error = _evaluate(self.steps, probe) * value.scale + np.abs(real) * 2.0**-22
            return [around(probe.node, value, real, error)]
        return [around(probe.node, value, real, *self._float_error(probe, value, real))]

    def objection(self, probe: Probe, results: Sequence[Array]) -> str | None:
        return lost_non_finite(probe, results[0])

    def _float_error(self, probe: Probe, value: Value, real: Array) -> tuple[Array, Array]:
        """The error bound, and where the sum may overflow. It holds few large arrays at once."""
        magnitudes = [np.abs(x) if _is_real(x) else x for x in probe.real_inputs]
        (total,) = before_activation(probe, magnitudes)
        working, accumulator = probe.working(value.dtype), probe.accumulator(value.dtype)
        terms, unit = self.terms(probe), accumulator.unit
        error = sum_error(terms, unit, total, real)
        error = error + terms * product_underflow(probe, value.dtype)
        # A mean rounds 1 / n, and then its product with each term or with the sum.
        error += 2 * unit * total
        error += 2 * max(unit, working.unit) * np.abs(real)
        if working.unit > unit:
            # The operands' own rounding is known, but a product may be rounded too. Those errors
            # are independent of the partial sums, so they grow as the root of a sum of squares.
            squares = [x * x if _is_real(x) else x for x in probe.real_inputs]
            spread = 4 * np.sqrt(np.abs(before_activation(probe, squares)[0]))
            error += working.unit * np.fmin(spread, 2 * total)
        # A partial sum may overflow in one order of summing and not in another.
        return error, ~(self._largest_sum(total, terms) < accumulator.max)

    def _largest_sum(self, total: Array, terms: Any) -> Array:
        """The most that a kernel may hold, if the terms' magnitudes add up to `total`."""
        return total


class Averaged(Accumulated):
    """A kernel may sum first and divide last, so its sum may overflow though the mean would not."""

    def _largest_sum(self, total: Array, terms: Any) -> Array:
        return total * terms


def lost_non_finite(probe: Probe, result: Array) -> str | None:
    """Report a finite result for a sum of products that holds a NaN or an infinity.

    The order decides which NaN or infinity comes out, and a kernel may clamp it to the greatest
    float. A fused activation may clamp it further, and a kernel may skip a product with zero.
    """
    activation = getattr(probe.node.options, "fused_activation_function", "NONE")
    if not is_float(result.dtype) or activation != "NONE":
        return None
    if all(np.isfinite(x).all() for x in probe.inputs if x is not None and is_float(x.dtype)):
        return None
    tiny = probe.working(result.dtype).tiny

    def summed(if_finite: Callable[[Array], Array], otherwise: float) -> Array:
        operands = [
            np.where(np.isfinite(x), if_finite(x), otherwise) if _is_real(x) else x
            for x in probe.real_inputs
        ]
        return probe.real(operands)[0]

    def is_nonzero(x: Array) -> Array:
        return np.abs(x) >= tiny

    has_non_finite_term = summed(is_nonzero, 1.0) > summed(is_nonzero, 0.0)
    # The other terms may still be added to a partial sum that was clamped.
    reach = np.abs(result.astype(np.float64)) + summed(np.abs, 0.0)
    lost = has_non_finite_term & (reach < finite_limit(probe, result.dtype) / 2)
    if not lost.any():
        return None
    at = np.unravel_index(np.argmax(lost), lost.shape)
    return (
        f"at {list(map(int, at))} it gave {result[at]}, but that sum holds a NaN or an infinity, "
        "and so is not finite"
    )


def staged_error(probe: Probe, dtype: DType, stages: float) -> float:
    """The relative error of some roundings to a declared format that is narrower than the sums'."""
    working, accumulator = probe.working(dtype), probe.accumulator(dtype)
    return stages * working.unit if working.unit > accumulator.unit else 0


def finite_limit(probe: Probe, dtype: DType) -> float:
    """The greatest number that both a term and a sum can hold."""
    return min(probe.working(dtype).max, probe.accumulator(dtype).max)


def sum_error(terms: Any, unit: float, total: Any = 1.0, real: Any = None) -> Any:
    """The most that the additions in a float sum can be off by, in any order and on any data.

    `unit` is the accumulator's unit roundoff, and `total` is the sum of the terms' magnitudes.
    With the default `total`, this is the relative error of a sum whose terms have one sign.
    Giving the sum's `real` value tightens the bound where terms cancel.
    """
    growth = terms * (unit + 2.0**-53)  # the real value is a float64 sum, and so is rounded too
    if real is None or np.iscomplexobj(real):
        return growth * total
    # No partial sum exceeds the sum of the positive terms, or that of the negative ones.
    largest_partial_sum = (total + np.abs(real)) / 2 * (1 + growth)
    return growth * np.minimum(largest_partial_sum, total)


def positive_sum_error(terms: Array, unit: float) -> Array:
    """The relative error of summing each row of `terms`, none of which is negative.

    This is tighter than `sum_error` where many terms are tiny, since adding a term cannot cause
    an error greater than the term itself.
    """
    total = terms.sum(-1, keepdims=True)
    shares = np.minimum(terms / np.where(total == 0, 1, total), unit)
    return np.asarray(shares.sum(-1, keepdims=True) * (1 + terms.shape[-1] * unit))


def around(node: Node, value: Value, real: Array, error: Any, unspecified: Any = None) -> Allowed:
    """Allow what `real` ± `error` can become through the node's activation and one rounding."""
    if is_exact(value):
        return Allowed(unspecified=unspecified)
    if not np.isfinite(real).all():
        error = np.where(np.isfinite(real), error, 0)
    if value.dtype.kind == "c":
        return Allowed(real - error * (1 + 1j), real + error * (1 + 1j), unspecified)
    low, high = real - error, real + error
    activation = getattr(node.options, "fused_activation_function", "NONE")
    if node.options.state_operands:  # A recurrent op applies it inside the cell, and not last.
        activation = "NONE"
    if activation in _ACTIVATION_RANGES:
        low, high = (np.clip(end, *_ACTIVATION_RANGES[activation]) for end in (low, high))
    if activation in _ACTIVATION_RANGES or value.quantization:
        # A clamp is a maximum and a minimum, and their result for a NaN is unspecified.
        unspecified = np.isnan(real) | (False if unspecified is None else unspecified)
    if not value.quantization:
        if hasattr(node.options, "fused_activation_function"):
            # LiteRT clamps even under NONE, to the finite floats.
            greatest = float(float_info(value.dtype).max)
            low = np.minimum(low, greatest)
            high = np.maximum(high, -greatest)
        low, high = np.asarray(low, value.dtype), np.asarray(high, value.dtype)
        return Allowed(low, high, unspecified, real)
    scale, zero_point = value.quantization.broadcast(real.shape)
    half = 0.5 + 2.0**-30  # float64 itself may put an exact tie on either side
    codes = np.ceil(low / scale - half), np.floor(high / scale + half)
    low, high = (np.asarray(np.clip(end + zero_point, *code_range(value.kind))) for end in codes)
    return Allowed(low, high, unspecified, real)


def before_activation(probe: Probe, inputs: Sequence[Any] | None = None) -> Sequence[Array]:
    """The op's real value without its fused activation."""
    if hasattr(probe.node.options, "fused_activation_function"):
        return probe.real(inputs, fused_activation_function="NONE")
    return probe.real(inputs)


def second_rounding(multiplier: Any) -> Any:
    """The steps that rounding twice can add when scaling by `multiplier`: 2^(e-1) for e < 0."""
    _, exponent = np.frexp(multiplier)
    return np.where(exponent < 0, np.ldexp(0.5, exponent), 0.0)


def is_exact(value: Value) -> bool:
    """Whether a value is neither a float nor quantized."""
    return value.kind.startswith(("int", "uint", "bool", "string", "resource"))


def float_info(dtype: DType) -> Any:
    if dtype.name == "bfloat16":
        import ml_dtypes

        return ml_dtypes.finfo(dtype)
    return np.finfo(dtype)


def product_underflow(probe: Probe, dtype: DType) -> float:
    """What one product can lose: all of a float32 denormal, or the spacing of narrower ones."""
    own, formats = FloatFormat.of(dtype), (probe.working(dtype), probe.accumulator(dtype))
    narrower = (held.tiny * held.epsilon for held in formats if held != own)
    return max([min(own.tiny, 2.0**-126), *narrower])


def _is_real(array: Array | None) -> bool:
    return array is not None and array.dtype.kind in "fc"


def _evaluate(amount: Any, probe: Probe) -> Any:
    return amount(probe) if callable(amount) else amount
