"""The base class of convolutions and matrix products: their types, biases and rounding."""

from typing import ClassVar

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.buffer import Ref, round_up
from onert_cpu_llvm.dense.dots import Dot, LongPairs, Pairs, byte_dot, fits_bytes, narrowest_float
from onert_cpu_llvm.dense.float_rounding import fit_in_float
from onert_cpu_llvm.dense.operands import Results
from onert_cpu_llvm.dense.output import Output
from onert_cpu_llvm.dense.quantizing import QuantizeRows
from onert_cpu_llvm.dense.rules import (
    DequantizeSums,
    Finishing,
    OutputRule,
    RoundOnce,
    RoundToEven,
    RoundTwice,
    RoundTwiceFast,
    RoundWide,
    sum_range,
)
from onert_cpu_llvm.emit import F32, I8, I16, I32, U8, Type
from onert_cpu_llvm.loops.indexing import NO_AXES, Grid, StridedAxes
from onert_cpu_llvm.lowering import Lowering, Site
from onert_cpu_llvm.numerics.activations import result_limits
from onert_cpu_llvm.target import Target

DTYPES = ("float32", "qint8", "quint8", "qint16", "hybrid")

_TABLE_ROWS = 32  # a multiple of any number of channels that a kernel reads at once
_MANY_WEIGHTS = 1 << 16
_MOST_HYBRID_TERMS = 2**31 // (255 * 128)
_SHORT_SUM = 512  # beside more terms, the rounding takes too little time to tune


class WeightedSum(Lowering):
    """An op whose every result is a sum of inputs times weights, plus a bias."""

    fuses: ClassVar[bool] = True
    scale_twice = False

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.options = options = node.options
        assert options.dtype_operand is not None and options.weights_operand is not None
        self.x: Value = node.inputs[options.dtype_operand]
        self.weights: Value = node.inputs[options.weights_operand]
        self.bias: Value | None = options.bias_operand and node.inputs[options.bias_operand]
        self.out = node.outputs[0]
        self.is_hybrid = node.dtype == "hybrid"
        self.is_float = self.x.dtype.kind == "f" and not self.is_hybrid
        if not self.weights.size:
            raise Decline("its weights are empty")
        if self.is_hybrid and options.terms(self.weights) > _MOST_HYBRID_TERMS:
            raise Decline(f"a sum of over {_MOST_HYBRID_TERMS:,} products may overflow 32 bits")

    @property
    def is_constant(self) -> bool:
        """Whether the weights and the bias are constant, so that offsets can go into the bias."""
        return self.weights.data is not None and not self._bias_varies

    def require_constant(self) -> None:
        if not self.is_constant:
            raise Decline("its weights or its bias are not constant")

    @property
    def weight_zero_point(self) -> int:
        zero_point = self.weights.zero_point
        return 0 if self.is_hybrid or np.ndim(zero_point) else zero_point or 0

    def centered_weights(self) -> Array:
        """The constant weights minus their zero point."""
        data = self.weights.data
        assert data is not None
        if self.is_hybrid:
            return data.view(np.int8)
        if data.dtype == np.uint8 or self.weight_zero_point:
            return data.astype(np.int16) - self.weight_zero_point
        return data

    def constant_bias(self) -> Array:
        kind = self.bias.dtype if self.bias else np.int32
        dtype = np.float32 if self.out.dtype.kind == "f" else kind
        if self.bias is None or self.bias.data is None:
            return np.zeros(1, dtype)
        return self.bias.data.astype(dtype).ravel()

    def choose_dot(self, target: Target, rows: int) -> Dot:
        """The fastest exact step for a product that uses each weight for `rows` rows."""
        # Narrow weights halve the memory traffic, but each use costs a widening instruction.
        few_rows = 2 if self.weights.size < _MANY_WEIGHTS else 8 if self.is_float else 16
        narrow = self.is_constant and rows <= few_rows
        if self.is_float:
            return Dot(weight=narrowest_float(self.centered_weights(), target) if narrow else F32)
        if self.x.dtype == np.int16:
            kind = Pairs if self.sums_fit_32_bits() else LongPairs
            return kind(weight=I8 if narrow and fits_bytes(self.centered_weights()) else I16)
        if self.is_constant and target.byte_dot:
            return byte_dot(target)
        return Pairs(weight=I8 if narrow else I16)

    def sums_fit_32_bits(self) -> bool:
        """Whether every sum fits in 32 bits, for any int16 input."""
        if not self.is_constant:
            return False
        axis = self.options.channel_axis(self.weights)
        terms = np.moveaxis(np.abs(self.centered_weights(), dtype=np.int64), axis, 0)
        bias = np.abs(self.constant_bias().astype(np.float64)).max()
        return bool(terms.reshape(len(terms), -1).sum(axis=1).max() * 2.0**15 + bias < 2**31)

    def code_offset(self, dot: Dot) -> int:
        """The number to add to the input codes when they are converted to the type of `dot`."""
        if self.is_float or self.is_hybrid:
            return 0
        if not self.is_constant:
            return -self._zero_point
        if dot.element.bits > 8 or dot.element.dtype == self.x.dtype:
            return 0
        return 128 if dot.element == U8 else -128

    def results(self, site: Site) -> Results:
        return Results((site.write(self.out), *site.epilogue_refs))

    def quantize(self, site: Site, x: Ref, rows: int, dot: Dot) -> tuple[Ref, Ref]:
        """Quantize a hybrid op's packed input. Return the codes, and each row's parameters.

        Each row gets a zero point, whatever the op's options say. That is never less accurate.
        """
        codes = site.temporary(dot.element.dtype, x.buffer.shape)
        scales = site.temporary(np.float32, (rows, 2))
        routine = QuantizeRows(rows, x.buffer.size // rows, dot.element)
        site.call(routine, x, codes, scales)
        return codes, scales

    def finishing(self, target: Target, dot: Dot, weights: Array | None) -> Finishing:
        """Choose the output rule. `weights` is [channels, terms]; channels may be repeated."""
        count = self.out.shape[-1] if weights is None else len(weights)
        bias = np.resize(self.constant_bias(), count)
        if self.is_float:
            return Finishing(OutputRule(), bias)
        if not self.is_hybrid:
            return self._integer_finishing(target, dot, weights, bias)
        sums = np.zeros(count) if weights is None else weights.sum(axis=1, dtype=np.int32)
        rule = DequantizeSums(self.scale_twice, centered=dot.element == I16)
        return Finishing(rule, bias, (np.resize(self.weights.scale, count), sums))

    def output(
        self,
        site: Site,
        results: Results,
        finishing: Finishing,
        first_channels: StridedAxes = NO_AXES,
    ) -> tuple[Output, list[Ref]]:
        """Build the `Output` that stores a call's sums in `results`, and its pointers."""
        (rule, bias, columns), count = finishing, len(finishing.bias)
        rows = round_up(count, _TABLE_ROWS)
        table = [
            np.pad(column.astype(type.dtype), (0, rows - count)).view(np.uint8)
            for column, type in zip(columns, rule.columns, strict=True)
        ]
        if self.bias and self._bias_varies:
            bias_ref = site.read(self.bias, packed=True)
        else:
            bias_ref = site.constant(bias)
        output = Output(
            rule,
            Type.of(bias_ref.buffer.dtype),
            rows,
            results.shape[-1],
            first_channels,
            Type.of(self.out.dtype),
            result_limits(self.node),
            site.epilogue,
            tuple(Grid.of(ref.buffer, results.matrix_axes) for ref in results.refs),
        )
        table_ref = site.constant(np.concatenate(table)) if table else bias_ref
        return output, [bias_ref, table_ref, *results.refs]

    def rounding(self) -> OutputRule:
        """The rounding of LiteRT's reference kernel. The default is that of convolutions."""
        declared = getattr(self.options, "quantized_bias_type", "")
        is_narrow = self.bias.dtype == np.int32 if self.bias else declared == "INT32"
        if self.x.dtype == np.int16 and not is_narrow:
            return RoundWide()
        return RoundTwice(self.out.zero_point)

    @property
    def multipliers(self) -> Array:
        """For each channel, the scale of the sum divided by the scale of the output."""
        return np.atleast_1d(self.x.scale * self.weights.scale / self.out.scale)

    @property
    def _bias_varies(self) -> bool:
        return self.bias is not None and self.bias.data is None

    @property
    def _zero_point(self) -> int:
        return self.x.zero_point if self.out.quantization else 0

    def _integer_finishing(
        self, target: Target, dot: Dot, weights: Array | None, bias: Array
    ) -> Finishing:
        general, start = self._general_finishing(bias), bias
        if weights is not None and self.is_constant:
            offset = self._zero_point + self.code_offset(dot)
            start = bias - offset * weights.sum(axis=1, dtype=np.int64)
        is_bounded = dot.total == I32 and not self._bias_varies
        if is_bounded and (fit := self._proved_finishing(target, general, weights)):
            return fit._replace(bias=(start + fit.bias).astype(np.int32))
        return general._replace(bias=start.astype(bias.dtype))

    def _general_finishing(self, bias: Array) -> Finishing:
        """The rounding that the op defines, for any sums."""
        if not self.out.quantization:
            return Finishing(OutputRule(), bias)
        if self.out.quantization.ties_to_even:
            ratio = np.float32(self.x.scale * self.weights.scale) / np.float32(self.out.scale)
            columns = [np.resize(each, len(bias)) for each in (ratio, self.out.zero_point)]
            return Finishing(RoundToEven(bool(np.max(ratio) > 0.5)), bias, columns)
        rule = self.rounding()
        return Finishing(rule, bias, rule.table(np.resize(self.multipliers, len(bias))))

    def _proved_finishing(
        self, target: Target, general: Finishing, weights: Array | None
    ) -> Finishing | None:
        """A faster rule and an extra bias that give the same results for these weights, if any."""
        rule, bias, _ = general
        terms = self.options.terms(self.weights) if weights is None else weights.shape[1]
        is_short = terms <= _SHORT_SUM and self.out.dtype.itemsize == 1
        if not (isinstance(rule, RoundTwice) or (isinstance(rule, RoundOnce) and is_short)):
            return None
        sums = self._sum_range(weights, bias, terms)
        multipliers = np.resize(self.multipliers, len(bias))
        signed = result_limits(self.node)[0] < self.out.zero_point
        if is_short and (fit := fit_in_float(rule, multipliers, sums, self.out, signed, target)):
            return fit
        if isinstance(rule, RoundOnce):
            return None
        return RoundTwiceFast.fit(multipliers, *sums, rule.zero_point, signed)

    def _sum_range(self, weights: Array | None, bias: Array, terms: int) -> tuple[Array, Array]:
        """Each channel's least and greatest sum. Weights that are not known may be any codes."""
        inputs = _centered_range(self.x, self._zero_point)
        if weights is not None:
            return sum_range(weights, bias, *inputs)
        products = np.outer(inputs, _centered_range(self.weights, self.weight_zero_point))
        return bias + terms * products.min(), bias + terms * products.max()


def _centered_range(value: Value, zero_point: int) -> tuple[int, int]:
    codes = np.iinfo(value.dtype)
    return codes.min - zero_point, codes.max - zero_point
