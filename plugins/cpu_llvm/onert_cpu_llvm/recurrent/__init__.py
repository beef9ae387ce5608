"""Recurrent cells. Each is one routine that loops over time."""

from onert_cpu_llvm.recurrent import lstm, rnn, svdf

__all__ = ["lstm", "rnn", "svdf"]
