"""Recurrent cells, each as one layer that loops over time."""

from onert_cpu_llvm.recurrent import lstm  # noqa: F401  (it registers lowerings)
