"""Ops that are neither elementwise nor dense."""

from onert_cpu_llvm.ops import (  # noqa: F401  (they register lowerings)
    assembly,
    detection,
    fixed_softmax,
    gathering,
    norms,
    pooling,
    reduction,
    resizing,
    rows,
    scanning,
    spectral,
    views,
)
