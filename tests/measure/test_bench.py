import sys

import numpy as np
import pytest

from onert_core.measure.bench import Job, measure
from support import add_then_maximum, needs
from support.control_flow import branch
from support.installed import install

HOARDER = """
import onert_core as oc

HOARD = []
backend = oc.Backend("hoarder", isolated=True)


@backend.kernel("MAXIMUM")
def maximum(node):
    HOARD[:] = HOARD or [b"x" * (200 << 20)]
    return lambda a, b: a.clip(min=b)


@oc.hookimpl
def register_backends(register):
    register(backend)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_the_memory_of_a_worker_process_counts(tmp_path, monkeypatch):
    (tmp_path / "hoarder.py").write_text(HOARDER)
    (tmp_path / "model.tflite").write_bytes(add_then_maximum())
    monkeypatch.setenv("PYTHONPATH", str(install(tmp_path, tmp_path / "hoarder.py")))
    settings, arrays = {"backends": "hoarder,cpu_numpy"}, [np.ones((1, 4), np.float32)]
    measured = measure(Job(tmp_path / "model.tflite", None, settings, arrays, 0, False))
    assert measured.memory_bytes > 200 << 20


def test_litert_alone_runs_control_flow_itself(tmp_path):
    needs("ai_edge_litert")
    (tmp_path / "model.tflite").write_bytes(branch())
    arrays = [np.array(True), np.ones(2, np.float32)]
    measured = measure(
        Job(tmp_path / "model.tflite", None, {"backends": "litert"}, arrays, 0, True)
    )
    assert {entry.op: entry.backend for entry in measured.placement}["IF"] == "litert"
