"""The plugins of other runtimes, as users mix them with our backends."""

import numpy as np
import pytest

import onert_core as oc
from support import add_then_maximum, constant, fed, model_bytes, needs, node
from support.installed import run_python

MODULES = {
    "litert": "ai_edge_litert",
    "litert:optimized": "ai_edge_litert",
    "litert:reference": "ai_edge_litert",
    "onert": "onert",
    "tflite_micro": "tflite_micro",
}
X = np.float32([[-3, 0, 2, 5]])


@pytest.fixture(params=MODULES)
def name(request):
    needs(MODULES[request.param])
    return request.param


@pytest.mark.parametrize("rest", ["itself", "cpu_numpy"])
def test_it_takes_a_whole_run_or_a_single_node(name, rest):
    rest = name if rest == "itself" else rest
    runner = oc.Runner(add_then_maximum(), [rest], select={"ADD": name})
    assert [placed.backend for placed in runner.placement] == [name, rest]
    assert runner.run([X])[0].tolist() == [[2, 2, 3, 6]]


def test_arrays_that_the_runtime_itself_misreads_give_the_right_answer(name):
    awkward = np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3))
    with oc.use(backends=[name]):
        assert oc.ops.maximum(awkward, np.float32(2)).tolist() == [[2, 2, 2], [3, 4, 5]]


def test_a_refusal_gives_the_runtimes_reason_and_falls_through(name):
    model = model_bytes([node("MAXIMUM", fed("float64", [2]), constant([1, 1], "float64"))])
    runner = oc.Runner(model, [name, "cpu_numpy"])
    (placed,) = runner.placement
    assert placed.backend == "cpu_numpy"
    assert "float64" in placed.reason.lower() or "not supported" in placed.reason


def test_an_op_that_falls_back_from_xnnpack_is_no_agreement():
    needs("ai_edge_litert")
    model = model_bytes([node("CUMSUM", fed("int32", [4]), constant(0, "int32"))])
    found = oc.diff(model, ["litert", "litert:optimized"]).backends
    assert (found["litert"].verdict, found["litert:optimized"].verdict) == ("declined", "identical")
    assert "XNNPACK does not take it" in found["litert"].ops[0].summary


def test_onert_survives_our_names_in_the_settings_that_we_share(tmp_path, monkeypatch):
    needs("onert")
    monkeypatch.setenv("BACKENDS", "onert;cpu_numpy")
    monkeypatch.setenv("OP_BACKEND_Conv2D", "cpu_numpy")
    (tmp_path / "m.tflite").write_bytes(add_then_maximum())
    status, printed = run_python(
        "", "-m", "onert_core", "diff", tmp_path / "m.tflite", "-b", "onert"
    )
    assert status == 0, printed


@pytest.mark.parametrize(
    ("name", "extra"), [("litert", "[litert]"), ("onert", "[onert]"), ("tflite_micro", "[micro]")]
)
def test_a_runtime_that_is_absent_says_what_to_install(name, extra, tmp_path):
    hiding = f"import sys; sys.modules[{MODULES[name]!r}] = None"
    (tmp_path / "sitecustomize.py").write_text(hiding)
    status, printed = run_python(tmp_path, "-m", "onert_core", "conform", name)
    assert status == 2
    assert f"pip install 'onert-core{extra}'" in printed


@pytest.mark.parametrize(
    ("op", "x", "reason"),
    [
        ("SIGN", fed("float32", [2]), "Didn't find op for builtin opcode 'SIGN'"),
        ("UNIQUE", fed("int32", [2]), "no shape may depend on data"),
        ("ABS", fed("float32", [0]), "empty tensor"),
    ],
)
def test_tflite_micro_says_why_it_declines(op, x, reason):
    needs("tflite_micro")
    (found,) = oc.diff(model_bytes([node(op, x)]), "tflite_micro").backends["tflite_micro"].ops
    assert (found.verdict, reason in found.summary) == ("declined", True)
