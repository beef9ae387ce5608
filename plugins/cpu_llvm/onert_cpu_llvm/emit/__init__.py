"""A thin layer over LLVM IR, in which a generator reads as the loop nest that it emits.

with module.function("total", Pointer(F32), Pointer(F32)) as (x, out):
    total = Var(const(0, F32.vector(8)))
    for start, count in chunks(100, 8):
        total.value += (x + start).load(8, count)
    out[0] = reduce_lanes(total.value, operator.add)
"""

# Every name that is imported here is exported.
# ruff: noqa: F401
# mypy: implicit-reexport
from onert_cpu_llvm.emit.control import Var, chunks, loop, repeat, when
from onert_cpu_llvm.emit.expr import (
    Expr,
    Index,
    Operand,
    as_expr,
    concat,
    const,
    instruction,
    unify,
    widen,
)
from onert_cpu_llvm.emit.functions import (
    absolute,
    call,
    call_void,
    clamp,
    fma,
    intrinsic,
    maximum,
    minimum,
    reduce_lanes,
    select,
)
from onert_cpu_llvm.emit.memory import Pointer, Record, stack, table
from onert_cpu_llvm.emit.module import Module, ret
from onert_cpu_llvm.emit.simd import (
    add_neighbours,
    decrement,
    dot_nibbles,
    dot_pairs,
    dot_quads,
    floor_of_fma,
    interleave,
    multiply_high,
    reduce_each,
    round_to_int,
    saturate,
)
from onert_cpu_llvm.emit.types import (
    BOOL,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Type,
)
from onert_cpu_llvm.emit.writer import current_target, statement
