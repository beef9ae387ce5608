"""No route lets a backend pass by being compared with itself."""

import numpy as np
import pytest

import onert_core as oc
from support import fed, model_bytes, node
from support.installed import install, run_python

MODEL = model_bytes([node("MAXIMUM", fed("float32", (9,)), fed("float32", (9,)))])


def faulty(name="npu"):
    backend = oc.Backend(name)
    backend.kernel("MAXIMUM", dtypes=["float32"])(lambda node: np.minimum)
    return backend


@pytest.mark.parametrize("name", ["npu", "twin", "cpu_numpy"])
def test_a_reference_with_the_same_fault_excuses_nothing(name):
    backend, reference = faulty(), faulty(name)
    assert oc.conform(backend, reference=reference, cases=10).verdict == "wrong"
    assert oc.diff(MODEL, [backend], reference=reference).exit_status == 1


def test_a_report_names_the_reference_that_was_used():
    backend = faulty()
    assert oc.conform(backend, reference=backend, cases=1).reference == "cpu_numpy"


def test_taking_the_name_of_the_reference_excuses_nothing():
    assert oc.conform(faulty("cpu_numpy"), cases=10).verdict == "wrong"
    assert oc.diff(MODEL, [faulty("cpu_numpy")]).exit_status == 1


PLUGIN = '''
import numpy as np, onert_core as oc

class Halve(oc.Op):
    """x / 2."""
    name, signatures = "HALVE", ("f32 -> f32",)
    def infer(self, x):
        return [x.shape]
    @classmethod
    def example(cls, draw, x):
        return cls(), [draw.tensor(x, draw.shape())]

def third(node):
    return lambda x: x / 3

@oc.hookimpl
def register_ops(register):
    register(Halve)

@oc.hookimpl
def register_backends(register):
    register(oc.Backend("npu"))
    register(oc.Backend("twin"))

@oc.hookimpl
def register_kernels(backend):  # It forgets to look at which backend this is.
    backend.kernel("MAXIMUM", dtypes=["float32"])(lambda node: np.minimum)
    backend.kernel("HALVE")(third)
'''

SCRIPT = """
import numpy as np, onert_core as oc
for name in ("npu", "cpu_numpy"):
    print(oc.conform(name, "MAXIMUM:float32", cases=9).verdict, oc.diff("m.tflite", name).passed)
    for check in ("npu", "twin", "cpu_numpy"):
        try:
            oc.Runner("m.tflite", [name], check=check).run([np.ones(9, "f"), np.zeros(9, "f")])
        except oc.Mismatch:
            print("caught")
print(oc.conform("npu", "HALVE", cases=3).exit_status)
"""


def test_a_plugin_that_replaces_the_reference_kernels_is_still_judged_by_them(tmp_path):
    (tmp_path / "careless.py").write_text(PLUGIN)
    (tmp_path / "m.tflite").write_bytes(MODEL)
    site = install(tmp_path, tmp_path / "careless.py")
    _, printed = run_python(site, "-c", SCRIPT, cwd=tmp_path)
    assert printed.split() == ["wrong", "False", "caught", "caught", "caught"] * 2 + ["3"]
