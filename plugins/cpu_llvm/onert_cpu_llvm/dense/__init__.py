"""Convolutions and matrix products. `docs/cpu-llvm-kernels.md` explains the design."""

from onert_cpu_llvm.dense import convolution, matmul, transposed

__all__ = ["convolution", "matmul", "transposed"]
