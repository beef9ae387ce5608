"""A formula that looks its operand up in a table with an entry for every bit pattern."""

import numpy as np

from onert_core import Array
from onert_cpu_llvm.emit import (
    I8,
    I16,
    I32,
    I64,
    U8,
    Expr,
    Pointer,
    Type,
    call,
    clamp,
    concat,
    current_target,
    select,
    widen,
)
from onert_cpu_llvm.loops.formula import Formula
from onert_cpu_llvm.numerics.convert import by_register

LOOKUP_COST = 20

_SHUFFLES = {16: "ssse3.pshuf.b.128", 32: "avx2.pshuf.b", 64: "avx512.pshuf.b.512"}


def lookup(table: Array) -> Formula:
    if table.nbytes == 256:
        patterns = np.arange(256, dtype=np.uint8)
        for flip in (0, 128):  # a RELU, or a change between int8 and uint8, needs no table
            low, high = table.min(), table.max()
            if np.array_equal(table, (patterns ^ flip).view(table.dtype).clip(low, high)):
                return Formula(_flip_and_clamp, flip=flip, low=low, high=high)
    return Formula(look_up, table=table)


def _flip_and_clamp(x: Expr, flip: int, low: Expr, high: Expr) -> Expr:
    return clamp((x ^ flip).bitcast(low.type), low, high)


def look_up(x: Expr, table: Pointer) -> Expr:
    target = current_target()
    if x.type.bits == table.element.bits == 8 and x.lanes >= 8 and target.family != "portable":
        x86 = _permute_x86 if target.has("avx512vbmi") else _shuffle_x86
        function = x86 if target.family == "x86" else _shuffle_arm
        found = by_register(
            lambda bytes_: function(bytes_, table.cast(U8)), widen(x.to(U8), max(x.lanes, 16))
        )
        return found[: x.lanes].to(table.element)
    patterns = x.to(Type("u", x.type.bits))
    if target.has_avx512 and (x.type.bits, table.element.bits) == (8, 32) and x.lanes >= 8:
        return by_register(lambda picks: _permute_words(picks, table), patterns.to(I32))
    return concat([table[patterns[lane].to(I64)] for lane in range(x.lanes)])


def _permute_x86(x: Expr, table: Pointer) -> Expr:
    """Each permutation reads 128 entries by the low seven bits."""
    picks, rows = widen(x, 64), [(table + start).load(64) for start in range(0, 256, 64)]
    low, high = (
        call("llvm.x86.avx512.vpermi2var.qi.512", picks.type, first, picks, second)
        for first, second in (rows[:2], rows[2:])
    )
    return select(picks.bitcast(I8) < 0, high, low)[: x.lanes]


def _permute_words(x: Expr, table: Pointer) -> Expr:
    """Each permutation reads 32 entries by the low five bits."""
    picks = widen(x, 16)

    def among(first: int, count: int) -> Expr:
        if count > 32:
            half = count // 2
            return select((picks & half).ne(0), among(first + half, half), among(first, half))
        low, high = ((table.cast(I32) + start).load(16) for start in (first, first + 16))
        return call("llvm.x86.avx512.vpermi2var.d.512", picks.type, low, picks, high)

    return among(0, 256)[: x.lanes].bitcast(table.element)


def _shuffle_x86(x: Expr, table: Pointer) -> Expr:
    """A shuffle reads 16 entries by the low four bits, and gives 0 where the top bit is set."""

    def shuffle(row: int, picks: Expr) -> Expr:
        entries = (table + 16 * row).load(16).shuffle([lane % 16 for lane in range(x.lanes)])
        return call(f"llvm.x86.{_SHUFFLES[x.lanes]}", x.type, entries, picks)

    def among(first: int, rows: int) -> Expr:
        if rows == 1:
            return shuffle(first, x) | shuffle(first + 8, x ^ 0x80)
        is_upper = (x.bitcast(I16) << 5 - rows.bit_length()).bitcast(I8) < 0
        return select(is_upper, among(first + rows // 2, rows // 2), among(first, rows // 2))

    return among(0, 8)


def _shuffle_arm(x: Expr, table: Pointer) -> Expr:
    """Each `tbx` reads 64 entries, and leaves alone the lanes whose index is beyond them."""
    result = x
    for start in range(0, 256, 64):
        rows = [(table + start + 16 * row).load(16) for row in range(4)]
        result = call("llvm.aarch64.neon.tbx4.v16i8", x.type, result, *rows, x - start)
    return result
