"""Recurrent cells, on the conformance kit's cases, which draw every optional part."""

import pytest

import onert_core as oc
from onert_core.judge import Verdict
from onert_cpu_llvm.target import runnable_names

CELLS = [
    "LSTM:qint8",
    "UNIDIRECTIONAL_SEQUENCE_LSTM:qint8",
    "UNIDIRECTIONAL_SEQUENCE_LSTM:float32",
    "BIDIRECTIONAL_SEQUENCE_LSTM:hybrid",
    "RNN:hybrid",
    "BIDIRECTIONAL_SEQUENCE_RNN:float32",
    "SVDF:qint8",
    "SVDF:hybrid",
    "SVDF:float32",
]
SETS = [name for name in ("avx512vnni", "avx2", "neon", "plain") if name in runnable_names()]


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("name", SETS)
def test_cells_conform(name, cell, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_ISA", name)
    monkeypatch.setenv("ONERT_CORE_GUARD", "1")
    (result,) = oc.conform("cpu_llvm", cell, cases=6, seed=SETS.index(name)).results
    legal = [Verdict.IDENTICAL] if "qint8" in cell else [Verdict.IDENTICAL, Verdict.ROUNDING]
    assert result.verdict in legal, result
