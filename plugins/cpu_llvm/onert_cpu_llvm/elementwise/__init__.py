"""Ops that compute each result from one element of each operand. Consecutive ones are fused."""

from onert_cpu_llvm.elementwise import (  # noqa: F401  (they register lowerings)
    arithmetic,
    conversion,
    functions,
    interpolated,
    quantized,
    roots,
    selection,
    tabulated,
)
