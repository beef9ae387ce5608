"""Ops that change how numbers are stored."""

from collections.abc import Callable

import numpy as np

from onert_core import Decline, Node, Quantization, Value
from onert_cpu_llvm.emit import F16, F32, I32, U8, Expr, Type, call, clamp, round_to_int, select
from onert_cpu_llvm.kinds import CODES, NUMBERS
from onert_cpu_llvm.loops.chain import ChainOperand, Elementwise
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.convert import round_half_away


class _Affine(Elementwise):
    """A quantize or dequantize op. Scale and zero point are operands, as they may be per axis."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        x, out = node.inputs[0], self.result
        codes, real = (out, x) if node.op == "QUANTIZE" else (x, out)
        if codes.kind not in CODES or real.kind != "float32" or not codes.quantization:
            raise Decline(f"it cannot convert {x.kind} to {out.kind}")
        self._quantization: Quantization = codes.quantization
        if self._quantization.block_size:
            raise Decline("its scales are blockwise")

    def find_operands(self) -> list[ChainOperand]:
        scale, zero_point = map(np.asarray, self._quantization.broadcast(self.result.shape))
        values = [
            self.node.inputs[0],
            Value.of("float32", scale.shape, data=scale),
            Value.of("int32", zero_point.shape, data=zero_point),
        ]
        return [ChainOperand(value, value.shape) for value in values]


@lowers("QUANTIZE", dtypes=["float32"])
class Quantize(_Affine):
    @property
    def cost(self) -> int:
        return 18

    def formula(self) -> Formula:
        info = np.iinfo(self.result.dtype)
        rounded = round_to_int if self._quantization.ties_to_even else round_half_away
        return Formula(_quantize, limits=(int(info.min), int(info.max)), rounded=rounded)


@lowers("DEQUANTIZE", dtypes=CODES)
class Dequantize(_Affine):
    def formula(self) -> Formula:
        return Formula(_dequantize, codes=True)


@lowers("CAST", dtypes=(*NUMBERS, "bool"))
@lowers("DEQUANTIZE", dtypes=["float16"])
class Cast(Elementwise):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if self.result.kind not in (*NUMBERS, "bool"):
            raise Decline(f"it cannot cast to {self.result.kind}")

    def formula(self) -> Formula:
        if self.result.kind == "bool":
            return Formula(_is_set)
        element = Type.of(self.result.dtype)
        return Formula(_cast, element=F32 if element == F16 else element)


def _quantize(
    x: Expr, scale: Expr, zero_point: Expr, limits: tuple[int, int], rounded: Callable[[Expr], Expr]
) -> Expr:
    steps = x / scale
    steps = select(steps.eq(steps), clamp(steps, -(2.0**17), 2.0**17), 0.0)
    return clamp(rounded(steps) + zero_point, *limits)


def _dequantize(codes: Expr, scale: Expr, zero_point: Expr) -> Expr:
    return (codes - zero_point).to(F32) * scale


def _is_set(x: Expr) -> Expr:
    return x.ne(0).to(U8)


def _cast(x: Expr, element: Type) -> Expr:
    """Floats saturate on their way to integers, and NaN gives the greatest integer."""
    if element.is_float or not x.type.is_float:
        return x.to(element)
    if element.bits < 32 or element == I32:  # x86 takes the intrinsic below one lane at a time
        limits, real = np.iinfo(element.dtype.name), x.type.dtype.type
        highest = float(np.nextafter(real(limits.max + 1), real(0)))
        held = select(x.eq(x), clamp(x, float(limits.min), highest), 0.0).to(I32)
        return select(x <= highest, held, int(limits.max))
    result = element.vector(x.lanes)
    name = "fptosi" if element.kind == "i" else "fptoui"
    saturated = call(f"llvm.{name}.sat.{result.suffix}.{x.type.suffix}", result, x)
    return select(x.eq(x), saturated, int(np.iinfo(element.dtype.name).max))
