"""Pointers, loads and stores. Nothing here assumes any alignment."""

import ctypes

import numpy as np
from xxhash import xxh3_128_hexdigest

from onert_core import Array
from onert_cpu_llvm.emit.expr import Expr, Index, Operand, as_expr, const, instruction, widen
from onert_cpu_llvm.emit.functions import call, call_void
from onert_cpu_llvm.emit.types import BOOL, I32, I64, U8, U64, Type
from onert_cpu_llvm.emit.writer import current_target, statement, writer


class Pointer:
    """The address of some elements. Offsets count elements, as in C."""

    __slots__ = ("element", "name")

    def __init__(self, element: Type, name: str = "") -> None:
        self.element = element
        self.name = name

    def __str__(self) -> str:
        return f"ptr {self.name}"

    def __add__(self, offset: Index) -> "Pointer":
        moved = self._element_at(offset)
        if not isinstance(offset, Expr):
            return moved
        # A tile has many accesses at constant distances from this address. `freeze` makes them one
        # use for LLVM's loop strength reduction, which is slow to search through them all.
        return Pointer(self.element, writer().assign(f"freeze {moved}"))

    def __getitem__(self, offset: Index) -> Expr:
        return self._element_at(offset).load()

    def __setitem__(self, offset: Index, value: Operand) -> None:
        self._element_at(offset).store(as_expr(value, self.element))

    def cast(self, element: Type) -> "Pointer":
        return Pointer(element, self.name)

    @property
    def address(self) -> Expr:
        return instruction(U64, f"ptrtoint {self} to i64")

    @classmethod
    def at(cls, address: Expr, element: Type = U8) -> "Pointer":
        return cls(element, writer().assign(f"inttoptr {address} to ptr"))

    def load(self, lanes: int = 1, count: "Index | None" = None) -> Expr:
        """Load `lanes` elements. With `count`, read only that many and set the rest to 0."""
        type = self.element.vector(lanes)
        if count is None or count == lanes or lanes == 1:
            return instruction(type, f"load {type.name}, ptr {self.name}, align 1")
        zeros = const(0, type)
        if isinstance(count, Expr) or current_target().has_avx512:
            symbol = f"llvm.masked.load.{type.suffix}.p0"
            return call(symbol, type, self, _first_lanes(count, lanes), zeros)
        picks = [lane if lane < count else lanes for lane in range(lanes)]
        return widen(self.load(count), lanes).shuffle(picks, zeros)

    def reload(self, lanes: int) -> Expr:
        """A load that LLVM cannot merge with another, so it holds no register between uses.

        x86 folds it into the instruction that uses it. With 32 registers a plain load is faster.
        """
        if current_target().registers > 16:
            return self.load(lanes)
        type = self.element.vector(lanes)
        return instruction(type, f"load volatile {type}, {self}, align 1")

    def store(self, value: Expr, count: "Index | None" = None) -> None:
        """Write all of `value`'s lanes, or the first `count`."""
        if value.type.bits != self.element.bits:
            raise TypeError(f"cannot store {value.type} in an array of {self.element}")
        if count is None or count == value.lanes or value.lanes == 1:
            statement(f"store {value}, {self}, align 1")
        elif isinstance(count, Expr) or current_target().has_avx512:
            symbol = f"llvm.masked.store.{value.type.suffix}.p0"
            call_void(symbol, value, self, _first_lanes(count, value.lanes))
        else:
            self.store(value[:count])

    def copy_from(self, source: "Pointer", count: Index) -> None:
        """Copy `count` elements that do not overlap. A long copy calls the C library."""
        size = as_expr(count * self.element.size)
        call_void("llvm.memcpy.p0.p0.i64", self, source, size, const(False, BOOL))

    def prefetch(self, level: int = 2) -> None:
        """Prefetch this address into the cache of that level. The address may be invalid."""
        call_void("llvm.prefetch.p0", self, *(const(flag, I32) for flag in (0, 4 - level, 1)))

    def _element_at(self, offset: Index) -> "Pointer":
        if not isinstance(offset, Expr) and offset == 0:
            return self
        text = f"getelementptr {self.element.name}, ptr {self.name}, {as_expr(offset)}"
        return Pointer(self.element, writer().assign(text))


class Record:
    """Gives generated code access to a structure of 64-bit words, or to one in an array."""

    def __init__(self, layout: type[ctypes.Structure], address: Expr, index: Index = 0) -> None:
        self._layout = layout
        self.address = address + index * ctypes.sizeof(layout)

    def __getitem__(self, field: str) -> Expr:
        return self.pointer(field)[0]

    def pointer(self, field: str) -> Pointer:
        return Pointer.at(self.address, I64) + getattr(self._layout, field).offset // I64.size

    def array(self, field: str) -> Pointer:
        """The words that a field points at."""
        return Pointer.at(self[field], I64)


def stack(element: Type, count: int) -> Pointer:
    """A small uninitialised array that lasts until the function returns."""
    name = writer().fresh()
    writer().allocations.append(f"{name} = alloca {element}, i32 {count}, align 64")
    return Pointer(element, name)


def table(values: Array) -> Pointer:
    """A small constant array that is part of the code. Weights do not belong here."""
    data = np.ascontiguousarray(values).tobytes()
    symbol = "table." + xxh3_128_hexdigest(data)
    text = "".join(f"\\{byte:02x}" for byte in data)
    definition = f'@{symbol} = private constant [{len(data)} x i8] c"{text}", align 64'
    writer().declarations[symbol] = definition
    return Pointer(Type.of(values.dtype), f"@{symbol}")


def _first_lanes(count: Index, lanes: int) -> Expr:
    if isinstance(count, Expr):
        return const(range(lanes), I32) < count.to(I32)
    return const([lane < count for lane in range(lanes)], BOOL)
