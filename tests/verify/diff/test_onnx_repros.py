"""Failures in an ONNX model are blamed on its nodes, and saved as `.onnx` files."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

import onert_core as oc
from onert_core.formats import Model
from onert_core.params import params_of
from support import onnx_text
from support.faulty import node_of

WEIGHTS = ", ".join(map(str, np.linspace(-1, 1, 4 * 2 * 9).round(3)))
MODEL = onnx_text.parse(f"""g(float[1, 2, 6, 6] x) => (float[1, 4, 6, 6] y)
    <float[4, 2, 3, 3] w = {{{WEIGHTS}}}> {{
    [first] a = Abs(x)
    [stem] b = Conv<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(a, w)
    [last] y = Neg(b)
}}""").SerializeToString()


def convolving(op, error):
    backend = oc.Backend("npu")

    @backend.kernel(op)
    def convolve(node):
        right = oc.kernel_for(node)
        return lambda *arrays: np.asarray(right(*arrays)).reshape(node.outputs[0].shape) + error

    return backend


@pytest.mark.parametrize("op", ["CONV_2D", "ai.onnx.Conv"])
def test_the_repro_is_the_shrunk_onnx_node_and_passes_once_the_kernel_is_right(op, tmp_path):
    report = oc.diff(MODEL, [convolving(op, np.float32(0.5))], repro=tmp_path)
    (wrong,) = (found for found in report.backends["npu"].ops if found.verdict == "wrong")
    assert 'ai.onnx.Conv "stem"' in report.summary
    folder = Path(wrong.repro)
    assert json.loads((folder / "repro.json").read_text())["model"] == "model.onnx"
    assert (folder / "case.h").exists() == (op == "CONV_2D")
    model = onnx.load(folder / "model.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert [(node.op_type, node.name) for node in model.graph.node] == [("Conv", "stem")]
    assert np.load(folder / "inputs.npz")["input0"].size < 2 * 6 * 6
    for error in np.float32([0.5, 0]):
        again = oc.diff(
            folder / "model.onnx", [convolving(op, error)], inputs=folder / "inputs.npz"
        )
        assert again.passed == (error == 0)


@pytest.mark.parametrize(("code", "is_named"), [(32, True), (20, False)])
def test_saturated_partial_sums_are_named_only_where_they_explain_the_result(code, is_named):
    """255 * 127 * 2 is 64,770, or 63 steps of 1,024. Saturated, it is 32,767, or 32 steps."""
    model = onnx_text.parse("""g(uint8[1, 2] x) => (uint8[1, 1] y)
        <float one = {1}, float step = {1024}, uint8 z = {0}, int8[2, 1] w = {127, 127}> {
        a = DequantizeLinear(x, one, z)
        b = DequantizeLinear(w, one)
        c = MatMul(a, b)
        y = QuantizeLinear(c, step, z)
    }""")
    backend = oc.Backend("npu")
    backend.kernel("ai.onnx.MatMul")(lambda node: lambda *arrays: np.uint8([[code]]))
    report = oc.diff(model.SerializeToString(), [backend], inputs=[[np.uint8([[255, 255]])]])
    (wrong,) = report.backends["npu"].ops
    assert wrong.verdict == "wrong"
    assert ("saturated 16-bit partial sums" in " ".join(wrong.fault.patterns)) == is_named


@pytest.mark.parametrize(("needs_ties", "file"), [(True, "model.onnx"), (False, "model.tflite")])
def test_an_op_that_no_onnx_node_holds_keeps_the_rounding_that_it_fails_on(
    needs_ties, file, tmp_path
):
    scales = replace(oc.Quantization.of(0.5), ties_to_even=True)
    a, b = (oc.Value.of("qint8", [8], scales, name=name) for name in "ab")
    graph = oc.Graph.cut([node_of("ADD", a, b, quantization=scales)])
    backend = oc.Backend("npu")

    @backend.kernel("ADD")
    def add(node):
        right, is_wrong = oc.kernel_for(node), params_of(node).ties_to_even or not needs_ties
        return lambda *codes: right(*codes) ^ np.int8(16 * is_wrong)

    (wrong,) = oc.diff(Model(graph), [backend], repro=tmp_path).backends["npu"].ops
    folder = Path(wrong.repro)
    assert oc.diff(folder / file, [backend], inputs=folder / "inputs.npz").exit_status == 1
