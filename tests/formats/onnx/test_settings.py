"""How ONNX nodes are selected, judged and fed."""

import numpy as np
import pytest
from PIL import Image

import onert_core as oc
from onert_core.formats import read_model
from onert_core.inputs import Preparation, load_inputs
from support.onnx_text import parse, runner

CNN = """g(float[1, 2, 3, 3] x) => (y) <float[1, 2, 1, 1] w = {2, 3}, float[3] b = {1, 2, 3}> {
    ["stem/conv"] a = Conv(x, w)
    ["bias"] c = Add(a, b)
    ["mix"] y = Sum(c, a)
}"""


def borrowing(*ops, offset=0):
    backend = oc.Backend("npu")

    @backend.kernel(*ops)
    def kernel(node):
        run = oc.kernel_for(node)
        return lambda *arrays: run(*arrays) + np.float32(offset)

    return backend


def on_npu(key, *ops):
    opened = runner(CNN, "cpu_numpy", {key: borrowing(*ops)})
    return [(p.op, p.origin) for p in opened.placement if p.backend == "npu"]


@pytest.mark.parametrize("key", ["Conv", "Conv:float32", "ai.onnx.Conv", "@name:stem/conv", "@0"])
def test_a_rule_for_a_node_needs_no_kernels_for_its_transposes(key):
    assert on_npu(key, "CONV_2D") == [("CONV_2D", 'op 0 (ai.onnx.Conv "stem/conv")')]


def test_onnx_spelling_picks_the_node_and_ours_picks_the_op_in_every_body():
    bias, mix = ("ADD", 'op 1 (ai.onnx.Add "bias")'), ("ADD", 'op 2 (ai.onnx.Sum "mix")')
    assert (on_npu("Add", "ADD"), on_npu("ADD", "ADD")) == ([bias], [bias, mix])


def test_a_backend_can_take_a_node_whole():
    assert on_npu("Conv", "ai.onnx.Conv") == [("ai.onnx.Conv", "")]


@pytest.mark.parametrize(("key", "words"), [("Gemm", "names no op"), ("Conf", "no op is called")])
def test_a_rule_for_an_op_that_is_not_there_is_an_error(key, words):
    with pytest.raises(oc.ConfigError, match=words):
        runner(CNN, select={key: "cpu_numpy"})


def test_diff_names_the_node_whose_op_is_wrong():
    report = oc.diff(parse(CNN).SerializeToString(), [borrowing("CONV_2D", offset=0.5)])
    (wrong,) = [op for op in report.backends["npu"].ops if op.verdict.failed]
    assert (wrong.op, wrong.origin) == ("CONV_2D", 'op 0 (ai.onnx.Conv "stem/conv")')


@pytest.mark.parametrize("shape", ["1, 3, 2, 4", "N, 3, H, W", "3, 2, 4"])
def test_a_picture_goes_in_channels_first_even_if_it_is_four_wide(tmp_path, shape):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    Image.fromarray(pixels).save(tmp_path / "p.png")
    model = read_model(parse(f"g(uint8[{shape}] x) => (x) {{}}").SerializeToString())
    inputs = model.main.inputs
    fed = load_inputs(inputs, [str(tmp_path / "p.png")], Preparation(), model.metadata_of(inputs))
    np.testing.assert_array_equal(fed.runs[0][0].squeeze(), pixels.transpose(2, 0, 1))
