"""ONNX Runtime and OpenVINO as backends."""

import numpy as np
import pytest

import onert_core as oc
from support import add_then_maximum, needs, onnx_text
from support.installed import run_python

RUNTIMES = ["onnxruntime", "openvino"]


@pytest.mark.parametrize("name", RUNTIMES)
def test_it_takes_onnx_nodes_whole_and_our_ops_too(name):
    needs(name)
    runner = onnx_text.runner("g(float[2] x) => (float[2] y) { a = Relu(x) y = Add(a, x) }", [name])
    assert runner.run([np.float32([1, -2])])[0].tolist() == [2, -2]
    placed = [(one.op, one.backend) for one in runner.placement]
    assert placed == [("ai.onnx.Relu", name), ("ai.onnx.Add", name)]
    results = oc.Runner(add_then_maximum(), [name]).run([np.float32([[-3, 0, 2, 5]])])
    assert results[0].tolist() == [[2, 2, 3, 6]]


def test_a_refusal_gives_the_runtimes_reason_and_falls_through():
    text = "g(double[1, 1, 2] x) => (double[1, 1, 2] y) { y = Acosh(x) }"
    runner = onnx_text.runner(text, ["onnxruntime", "cpu_numpy"])
    np.testing.assert_allclose(runner.run([np.ones((1, 1, 2))])[0], 0)
    assert "ONNX Runtime refuses it: " in runner.placement[0].reason


def test_one_run_may_hold_nodes_of_an_old_opset_and_our_own_ops():
    model = onnx_text.parse("g(float[2] x) => (float[2] y) { a = Neg(x) y = Abs(a) }", opset=9)
    runner = onnx_text.runner(model, ["onnxruntime"], select={"ABS": "onnxruntime"})
    assert runner.run([np.float32([1, -2])])[0].tolist() == [1, 2]
    assert {"ai.onnx.Neg", "ABS"} <= {p.op for p in runner.placement if p.backend == "onnxruntime"}


def test_openvino_is_loaded_without_its_telemetry(tmp_path):
    needs("openvino")
    script = (
        "import sys; from onert_onnx.open_vino import _core; _core(); "
        "print([n for n, m in sys.modules.items() if m and n.startswith('openvino_telemetry')])"
    )
    assert run_python(tmp_path, "-c", script) == (0, "[]\n")


def test_onnx_runtime_conforms_on_our_ops():
    ops = ["CONV_2D:qint8", "TRANSPOSE_CONV:float32", "STRIDED_SLICE:float32"]
    report = oc.conform("onnxruntime:x64quantprecision", ops=ops, cases=6, graphs=0)
    assert report.passed, report.summary
    assert not any(cell.verdict == "declined" for cell in report.results)


def test_onnx_runtimes_approximate_sigmoid_is_no_fault():
    model = onnx_text.parse("g(float[N] x) => (float[N] y) { y = Sigmoid(x) }").SerializeToString()
    x = np.linspace(-20, 20, 100_001, dtype=np.float32)
    report = oc.diff(model, ["onnxruntime"], inputs=[[x]])
    assert report.backends["onnxruntime"].verdict == "rounding", report.summary


def test_a_batch_norm_that_rounds_its_factor_otherwise_is_no_fault():
    random = np.random.default_rng(0)
    stored = ", ".join(
        f"float[64] {name} = {{{', '.join(map(str, random.uniform(0.1, 2, 64)))}}}"
        for name in "sbmv"
    )
    ends = "(float[1, 64, 99] x) => (float[1, 64, 99] y)"
    text = f"g{ends} <{stored}> {{ y = BatchNormalization(x, s, b, m, v) }}"
    model = onnx_text.parse(text).SerializeToString()
    assert oc.diff(model, ["onnxruntime"]).backends["onnxruntime"].verdict == "rounding"
    off = oc.Backend("off")
    off.kernel("ONNX")(
        lambda node: (
            lambda *arrays: np.reshape(oc.kernel_for(node)(*arrays), (1, 64, 99)) + np.float32(1e-5)
        )
    )
    assert oc.diff(model, [off]).backends["off"].verdict == "wrong"
