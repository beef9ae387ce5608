"""Failures in an ONNX model are blamed on its nodes, and saved as `.onnx` files."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import onert_core as oc
from support import onnx_text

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
