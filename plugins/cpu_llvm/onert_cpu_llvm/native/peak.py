"""Measure how fast one core can multiply and accumulate."""

import ctypes
import timeit
from collections.abc import Callable

from onert_cpu_llvm.emit import (
    F32,
    I32,
    I64,
    U8,
    Expr,
    Module,
    Pointer,
    Type,
    Var,
    dot_nibbles,
    dot_pairs,
    dot_quads,
    fma,
    loop,
)
from onert_cpu_llvm.native.codegen import compile_module
from onert_cpu_llvm.native.linker import link
from onert_cpu_llvm.program import aligned_bytes
from onert_cpu_llvm.target import Target

_CHAINS = 12  # independent sums, enough to hide the latency on every target
_COLUMNS = 2  # the sums form a tile, since a load for each would halve the rate on some cores
_ITERATIONS = 20_000
_TRIALS = 50


def peak_macs_per_second(target: Target, kind: str) -> float | None:
    if kind == "float32":
        return _measure(target, F32, lambda total, a, b: fma(a, b, total))
    if kind not in ("qint4", "qint8", "quint8", "qint16", "hybrid"):
        return None
    if kind == "qint4" and not target.byte_dot:
        return 16 * _measure(target, I32, _four_nibble_steps)
    if target.byte_dot and kind != "qint16":
        return 4 * _measure(target, I32, dot_quads)
    return 2 * _measure(target, I32, dot_pairs)


def _four_nibble_steps(total: Expr, a: Expr, b: Expr) -> Expr:
    # The operands differ, so that LLVM cannot merge the steps.
    return dot_nibbles(total, [a, b, total, b], [b, a, a, total])


def _measure(target: Target, element: Type, step: Callable[[Expr, Expr, Expr], Expr]) -> float:
    """The number of vector lanes that `step` processes per second."""
    module, lanes = Module(target), target.lanes
    with module.function("peak", Pointer(U8), I64) as (memory, turns):
        memory = memory.cast(element)
        totals = [Var((memory + n * lanes).load(lanes)) for n in range(_CHAINS)]
        with loop(turns) as turn:
            # The address varies, so LLVM cannot move the products out of the loop.
            first = memory + (turn & 1) * lanes
            columns = [(first + n * lanes).load(lanes) for n in range(_COLUMNS)]
            for row in range(0, _CHAINS, _COLUMNS):
                factor = (first + (_COLUMNS + row // _COLUMNS) * lanes).load(lanes)
                for total, column in zip(totals[row:], columns, strict=False):
                    total.value = step(total.value, factor, column)
        for n, total in enumerate(totals):
            (memory + n * lanes).store(total.value)
    loaded = link([compile_module(module)], ["peak"])["peak"]
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(loaded.address)
    zeros = aligned_bytes(_CHAINS * target.vector_bytes)
    seconds = min(
        timeit.repeat(lambda: function(zeros.ctypes.data, _ITERATIONS), number=1, repeat=_TRIALS)
    )
    return _ITERATIONS * _CHAINS * lanes / seconds
