"""Ops other than elementwise ops, convolutions, matrix products and recurrent cells."""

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
    scattering,
    spectral,
    views,
)
