"""Typed values, whose operators append instructions to the current function.

Integers wrap, and no fast-math flag is set. A Python number takes the other operand's type. A
scalar that is combined with a vector is broadcast to every lane.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from onert_cpu_llvm.emit.types import BOOL, I32, I64, Type
from onert_cpu_llvm.emit.writer import ACTIVE

Operand: TypeAlias = "Expr | int | float"
Index: TypeAlias = "Expr | int"
"""A count or offset: a Python int if it is known at compile time, or else an I64 value."""

# By kind of type: float, signed, unsigned.
_OPCODES = {
    "+": ("fadd", "add", "add"),
    "-": ("fsub", "sub", "sub"),
    "*": ("fmul", "mul", "mul"),
    "/": ("fdiv", "sdiv", "udiv"),
    "%": ("frem", "srem", "urem"),
    "&": (None, "and", "and"),
    "|": (None, "or", "or"),
    "^": (None, "xor", "xor"),
    "<<": (None, "shl", "shl"),
    ">>": (None, "ashr", "lshr"),
    "<": ("fcmp olt", "icmp slt", "icmp ult"),
    "<=": ("fcmp ole", "icmp sle", "icmp ule"),
    ">": ("fcmp ogt", "icmp sgt", "icmp ugt"),
    ">=": ("fcmp oge", "icmp sge", "icmp uge"),
    "==": ("fcmp oeq", "icmp eq", "icmp eq"),
    "!=": ("fcmp une", "icmp ne", "icmp ne"),
}
_COLUMNS = {"f": 0, "i": 1, "u": 2, "b": 2}
_IDENTITIES = {"+": 0, "-": 0, "*": 1, "/": 1, "|": 0, "^": 0, "<<": 0, ">>": 0}


class Expr:
    """An SSA value or a constant. Integer `//` and `%` round toward zero, as in C."""

    __slots__ = ("name", "type")
    __array_ufunc__ = None  # makes `numpy_scalar * expr` call __rmul__

    def __init__(self, type: Type, name: str) -> None:
        self.type = type
        self.name = name

    def __str__(self) -> str:
        return f"{self.type.name} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a generated value is only known at run time: use `when` or `select`")

    @property
    def lanes(self) -> int:
        return self.type.lanes

    def __add__(self, other: Operand) -> "Expr":
        return _binary("+", self, other)

    def __sub__(self, other: Operand) -> "Expr":
        return _binary("-", self, other)

    def __rsub__(self, other: Operand) -> "Expr":
        return _binary("-", other, self)

    def __mul__(self, other: Operand) -> "Expr":
        return _binary("*", self, other)

    def __truediv__(self, other: Operand) -> "Expr":
        return _binary("/", self, other)

    def __rtruediv__(self, other: Operand) -> "Expr":
        return _binary("/", other, self)

    def __mod__(self, other: Operand) -> "Expr":
        return _binary("%", self, other)

    def __and__(self, other: Operand) -> "Expr":
        return _binary("&", self, other)

    def __or__(self, other: Operand) -> "Expr":
        return _binary("|", self, other)

    def __xor__(self, other: Operand) -> "Expr":
        return _binary("^", self, other)

    def __lshift__(self, other: Operand) -> "Expr":
        return _binary("<<", self, other)

    def __rlshift__(self, other: Operand) -> "Expr":
        return _binary("<<", other, self)

    def __rshift__(self, other: Operand) -> "Expr":
        return _binary(">>", self, other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__
    __floordiv__, __rfloordiv__ = __truediv__, __rtruediv__

    def __neg__(self) -> "Expr":
        return instruction(self.type, f"fneg {self}") if self.type.is_float else 0 - self

    def __invert__(self) -> "Expr":
        return self ^ -1

    def __lt__(self, other: Operand) -> "Expr":
        return _compare("<", self, other)

    def __le__(self, other: Operand) -> "Expr":
        return _compare("<=", self, other)

    def __gt__(self, other: Operand) -> "Expr":
        return _compare(">", self, other)

    def __ge__(self, other: Operand) -> "Expr":
        return _compare(">=", self, other)

    def eq(self, other: Operand) -> "Expr":
        return _compare("==", self, other)

    def ne(self, other: Operand) -> "Expr":
        return _compare("!=", self, other)

    def to(self, element: Type) -> "Expr":
        """Each lane converted as in C. A float must lie within the integer type's range."""
        source, result = self.type, element.vector(self.lanes)
        if source.is_float and result.is_float:
            opcode = "fpext" if result.bits > source.bits else "fptrunc"
        elif source.is_float:
            opcode = "fptosi" if result.kind == "i" else "fptoui"
        elif result.is_float:
            opcode = "sitofp" if source.kind == "i" else "uitofp"
        elif result.bits < source.bits:
            opcode = "trunc"
        else:
            opcode = "sext" if source.kind == "i" else "zext"
        if (source.is_float, source.bits) == (result.is_float, result.bits):
            return Expr(result, self.name)
        return instruction(result, f"{opcode} {self} to {result}")

    def bitcast(self, element: Type) -> "Expr":
        """Reinterpret the bits as a vector of `element`."""
        result = element.vector(self.type.bits * self.lanes // element.bits)
        if result.name == self.type.name:
            return Expr(result, self.name)
        return instruction(result, f"bitcast {self} to {result}")

    def splat(self, lanes: int) -> "Expr":
        """This scalar in every lane."""
        if lanes == self.lanes:
            return self
        result = self.type.vector(lanes)
        if not self.name.startswith("%"):
            return Expr(result, f"splat ({self})")
        first = instruction(result, f"insertelement {result} poison, {self}, i32 0")
        mask = f"<{lanes} x i32> zeroinitializer"
        return instruction(result, f"shufflevector {first}, {result} poison, {mask}")

    def shuffle(self, picks: Iterable[int], other: "Expr | None" = None) -> "Expr":
        """Pick lanes from this vector followed by `other`. A pick of -1 gives an undefined lane."""
        picks = list(picks)
        if picks == list(range(self.lanes)):
            return self
        if self.lanes == 1:
            return concat([self, self if other is None else other]).shuffle(picks)
        if len(picks) == 1:
            return (self if other is None else concat([self, other]))[picks[0]]
        mask = ", ".join("i32 poison" if pick < 0 else f"i32 {pick}" for pick in picks)
        second = f"{self.type} poison" if other is None else other
        text = f"shufflevector {self}, {second}, <{len(picks)} x i32> <{mask}>"
        return instruction(self.type.vector(len(picks)), text)

    def __getitem__(self, lane: "Index | slice") -> "Expr":
        if isinstance(lane, slice):
            return self.shuffle(range(self.lanes)[lane])
        if self.lanes == 1:
            return self
        return instruction(self.type.element, f"extractelement {self}, {as_expr(lane, I32)}")

    def with_lane(self, lane: Index, value: Operand) -> "Expr":
        scalar = as_expr(value, self.type.element)
        if self.lanes == 1:
            return scalar
        return instruction(self.type, f"insertelement {self}, {scalar}, {as_expr(lane, I32)}")


def instruction(type: Type, text: str) -> Expr:
    """Append an instruction in LLVM's own syntax. `f"{expr}"` is an operand with its type."""
    return Expr(type, ACTIVE.get().assign(text))


def const(value: Any, type: Type) -> Expr:
    """A number in every lane of `type`, or a sequence of numbers with one in each lane."""
    if isinstance(value, int | float) or np.ndim(value) == 0:
        return Expr(type.element, _literal(value, type)).splat(type.lanes)
    if len(value) == 1:
        return const(value[0], type.element)
    lanes = ", ".join(f"{type.element} {_literal(number, type)}" for number in value)
    return Expr(type.vector(len(value)), f"<{lanes}>")


def as_expr(value: Operand, type: Type = I64) -> Expr:
    """Return an `Expr` unchanged, and turn a Python number into a constant of `type`."""
    if isinstance(value, Expr):
        return value
    return _integer(value, type) if isinstance(value, int) else const(value, type)


@lru_cache(maxsize=1024)
def _integer(value: int, type: Type) -> Expr:
    return const(value, type)


def unify(*operands: Operand) -> list[Expr]:
    """Give all operands one type, by making constants and broadcasting scalars."""
    if len(operands) == 2 and isinstance(first := operands[0], Expr):  # the usual case, quickly
        second = as_expr(operands[1], first.type)
        if second.type is first.type:
            return [first, second]
    types = [operand.type for operand in operands if isinstance(operand, Expr)] or [I64]
    type = types[0]
    if types.count(type) < len(types):
        type = max(types, key=lambda each: each.lanes)
        if any(each not in (type, type.element) for each in types):
            raise TypeError(f"the operands' types differ: {types}")
    return [as_expr(operand, type).splat(type.lanes) for operand in operands]


def concat(parts: Sequence[Expr]) -> Expr:
    """One vector with the lanes of all the parts, which may be scalars."""
    if len(parts) == 1:
        return parts[0]
    half = 1 << (len(parts) - 1).bit_length() - 1
    low, high = concat(parts[:half]), concat(parts[half:])
    lanes = max(low.lanes, high.lanes, 2)
    picks = [*range(low.lanes), *range(lanes, lanes + high.lanes)]
    return widen(low, lanes).shuffle(picks, widen(high, lanes))


def widen(value: Expr, lanes: int) -> Expr:
    """Extend `value` to more lanes. The new lanes are undefined."""
    if value.lanes == 1:
        return value.splat(lanes)
    return value.shuffle([*range(value.lanes), *[-1] * (lanes - value.lanes)])


def _literal(number: Any, type: Type) -> str:
    if type.is_float:
        with np.errstate(over="ignore"):
            return "0x" + struct.pack(">d", np.asarray(number, type.dtype).item()).hex()
    if type.kind == "b":
        return "true" if number else "false"
    if number != int(number):
        raise TypeError(f"{number} is not a valid {type}")
    half = 1 << type.bits - 1
    return str((int(number) + half) % (2 * half) - half)


def _binary(operator: str, left: Operand, right: Operand) -> Expr:
    known = isinstance(right, int) and right == _IDENTITIES.get(operator)
    if known and isinstance(left, Expr) and not left.type.is_float:
        return left
    a, b = unify(left, right)
    return instruction(a.type, f"{_OPCODES[operator][_COLUMNS[a.type.kind]]} {a}, {b.name}")


def _compare(operator: str, left: Operand, right: Operand) -> Expr:
    a, b = unify(left, right)
    opcode = _OPCODES[operator][_COLUMNS[a.type.kind]]
    return instruction(BOOL.vector(a.lanes), f"{opcode} {a}, {b.name}")
