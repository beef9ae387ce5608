"""Calls, and the functions that LLVM offers on every target."""

from typing import Any

from onert_cpu_llvm.emit.expr import Expr, Operand, const, instruction, unify
from onert_cpu_llvm.emit.types import BOOL, Type
from onert_cpu_llvm.emit.writer import current_target, statement, writer


def call(symbol: str, returns: Type, *arguments: Any) -> Expr:
    """Call an intrinsic or an external function. The arguments are values and pointers."""
    return instruction(returns, _call_text(symbol, str(returns), arguments))


def call_void(symbol: str, *arguments: Any) -> None:
    statement(_call_text(symbol, "void", arguments))


def intrinsic(name: str, *operands: Operand) -> Expr:
    """Call `llvm.<name>`, such as `sqrt`, whose operands and result all have one type."""
    values = unify(*operands)
    type = values[0].type
    return call(f"llvm.{name}.{type.suffix}", type, *values)


def select(condition: Expr, if_true: Operand, if_false: Operand) -> Expr:
    a, b = unify(if_true, if_false)
    lanes = max(a.lanes, condition.lanes)
    a, b = a.splat(lanes), b.splat(lanes)
    return instruction(a.type, f"select {condition}, {a}, {b}")


def maximum(left: Operand, right: Operand) -> Expr:
    """`left > right ? left : right`. The result is NaN only if `right` is NaN."""
    a, b = unify(left, right)
    if a.type.is_float:
        return select(a > b, a, b)
    return intrinsic("smax" if a.type.kind == "i" else "umax", a, b)


def minimum(left: Operand, right: Operand) -> Expr:
    """`left < right ? left : right`. The result is NaN only if `right` is NaN."""
    a, b = unify(left, right)
    if a.type.is_float:
        return select(a < b, a, b)
    return intrinsic("smin" if a.type.kind == "i" else "umin", a, b)


def clamp(x: Expr, low: "Operand | None", high: "Operand | None") -> Expr:
    """Clamp `x`. A bound that is None or infinite is skipped. NaN stays NaN."""
    if low is not None and low != float("-inf"):
        x = maximum(low, x)
    if high is not None and high != float("inf"):
        x = minimum(high, x)
    return x


def absolute(x: Expr) -> Expr:
    if x.type.is_float:
        return intrinsic("fabs", x)
    return call(f"llvm.abs.{x.type.suffix}", x.type, x, const(False, BOOL))


def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """a * b + c, with one rounding where the target has the instruction and two elsewhere."""
    return intrinsic("fma" if current_target().fused_multiply_add else "fmuladd", a, b, c)


def reduce_lanes(x: Expr, combine: Any) -> Expr:
    """Reduce a vector to a scalar with `combine(a, b)`. Its length must be a power of two."""
    while x.lanes > 1:
        x = combine(x[: x.lanes // 2], x[x.lanes // 2 :])
    return x


def _call_text(symbol: str, returns: str, arguments: tuple[Any, ...]) -> str:
    declarations = writer().declarations
    if symbol not in declarations:
        types = ", ".join(str(each.type) if isinstance(each, Expr) else "ptr" for each in arguments)
        declarations[symbol] = f"declare {returns} @{symbol}({types})"
    return f"call {returns} @{symbol}({', '.join(map(str, arguments))})"
