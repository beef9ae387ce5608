"""Ops whose every result follows from one element of each operand. Neighbours fuse."""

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
