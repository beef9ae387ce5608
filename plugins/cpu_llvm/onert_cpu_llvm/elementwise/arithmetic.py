"""Arithmetic, comparisons and logic on operands that are not quantized."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from onert_core import Decline, Node
from onert_cpu_llvm.emit import F64, U8, Expr, clamp, intrinsic, select
from onert_cpu_llvm.kinds import FLOATS, INTEGERS
from onert_cpu_llvm.loops.chain import Elementwise, apply_formula
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.lowering import Lowering, Site, lowers
from onert_cpu_llvm.numerics.activations import fused_activation, result_limits


def _squared_difference(a: Expr, b: Expr) -> Expr:
    difference = a - b
    return difference * difference


def _safe(divisor: Expr) -> Expr:
    """The lanes past a tensor's end hold any number, but an integer 0 or -1 can fault the CPU."""
    if divisor.type.is_float:
        return divisor
    return select(divisor.eq(0) | divisor.eq(-1), 1, divisor)


def _divide(a: Expr, b: Expr) -> Expr:
    return a / _safe(b)


def _floor_divide(a: Expr, b: Expr) -> Expr:
    if a.type.is_float:
        return intrinsic("floor", a.to(F64) / b.to(F64)).to(a.type)
    b = _safe(b)
    return a // b - _signs_differ(a % b, b).to(a.type)


def _floor_modulo(a: Expr, b: Expr) -> Expr:
    rest = a % _safe(b)
    return select(_signs_differ(rest, b), rest + b, rest)


def _signs_differ(rest: Expr, divisor: Expr) -> Expr:
    return rest.ne(0) & ((rest < 0) ^ (divisor < 0))


_OPERATORS: dict[str, Callable[..., Expr]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "STABLEHLO_ADD": operator.add,
    "STABLEHLO_MULTIPLY": operator.mul,
    "SQUARED_DIFFERENCE": _squared_difference,
    "ADD_N": lambda *terms: reduce(operator.add, terms),
    "DIV": _divide,
    "FLOOR_DIV": _floor_divide,
    "FLOOR_MOD": _floor_modulo,
    "POW": partial(intrinsic, "pow"),
    "ATAN2": partial(intrinsic, "atan2"),
}
_MOST_TERMS = 32  # LLVM takes more than linear time for a loop with very many operands
_COSTS = {"DIV": 8, "FLOOR_DIV": 10, "FLOOR_MOD": 200, "POW": 400, "ATAN2": 400}

_PREDICATES: dict[str, Callable[..., Expr]] = {
    "EQUAL": Expr.eq,
    "NOT_EQUAL": Expr.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "LOGICAL_AND": lambda a, b: a.ne(0) & b.ne(0),
    "LOGICAL_OR": lambda a, b: (a | b).ne(0),
    "LOGICAL_NOT": lambda a: a.eq(0),
}


@lowers(*(op for op in _OPERATORS if op not in ("POW", "ATAN2")), dtypes=(*FLOATS, *INTEGERS))
@lowers("ATAN2", dtypes=["float32"])
class Arithmetic(Elementwise):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if node.op in _COSTS and node.dtype in INTEGERS:
            divisor = node.inputs[1].data
            if divisor is None or np.isin(divisor, (0, -1)).any():
                raise Decline("an integer divisor must be constant, and neither 0 nor -1")

    @property
    def cost(self) -> int:
        return _COSTS.get(self.node.op, 1)

    def formula(self) -> Formula:
        operation, activation = _OPERATORS[self.node.op], fused_activation(self.node)
        if activation == "NONE":
            return Formula(operation)
        return Formula(_activated, operation=operation, limits=result_limits(self.node))


@lowers("ADD_N", dtypes=(*FLOATS, *INTEGERS))
class Sum(Arithmetic):
    def __new__(cls, node: Node) -> Any:
        return LongSum(node) if len(node.inputs) > _MOST_TERMS else super().__new__(cls)


class LongSum(Lowering):
    """An ADD_N of many terms, in several passes. It adds them in the same order."""

    def lower(self, site: Site) -> None:
        (out,), (total, *terms) = (
            self.node.outputs,
            [site.read(x, slack=False) for x in self.node.inputs],
        )
        for start in range(0, len(terms), _MOST_TERMS):
            sources = [total, *terms[start : start + _MOST_TERMS]]
            is_last = start + _MOST_TERMS >= len(terms)
            total = site.write(out) if is_last else site.temporary(out.dtype, out.shape)
            apply_formula(site, Formula(_OPERATORS["ADD_N"]), sources, total)


@lowers("POW", dtypes=["float32"])
class Power(Arithmetic):
    """POW. Converters use it for squares and cubes in norms and GELU; those become products."""

    @property
    def _factors(self) -> int | None:
        exponent = self.node.inputs[1].data
        is_small = exponent is not None and exponent.size == 1 and exponent.item() in (1, 2, 3)
        return int(exponent.item()) if is_small else None

    @property
    def cost(self) -> int:
        return self._factors or super().cost

    def formula(self) -> Formula:
        return (
            Formula(_repeated_product, count=self._factors) if self._factors else super().formula()
        )


@lowers(*_PREDICATES, dtypes=(*FLOATS, *INTEGERS, "bool"))
class Predicate(Elementwise):
    def formula(self) -> Formula:
        return Formula(_as_bytes, test=_PREDICATES[self.node.op])


def _activated(
    a: Expr, b: Expr, operation: Callable[..., Expr], limits: tuple[float, float]
) -> Expr:
    return clamp(operation(a, b), *limits)


def _repeated_product(x: Expr, _: Expr, count: int) -> Expr:
    return reduce(operator.mul, [x] * count)


def _as_bytes(*operands: Expr, test: Callable[..., Expr]) -> Expr:
    return test(*operands).to(U8)
