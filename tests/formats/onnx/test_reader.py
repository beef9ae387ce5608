import importlib.util
import random
import subprocess
import sys

import numpy as np
import onnx
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import read_model, write_model
from support import mutations, onnx_mutations
from support.onnx_text import FUNCTIONS, assert_agrees, parse, runner

X = np.float32([1, -2])
SCALED = "g(float[2] x) => (float[2] y) <float[2] w = {3, 4}> { y = Mul(x, w) }"


def test_inputs_and_outputs_keep_their_names_order_and_open_axes():
    opened = runner("g(float[N, 2] b, float[2] a) => (float[N, 2] z, a) { z = Sub(b, a) }")
    assert [(v.name, v.shape_signature) for v in opened.inputs] == [("b", (-1, 2)), ("a", None)]
    assert [v.name for v in opened.outputs] == ["z", "a"]
    z, a = opened.run({"a": X, "b": np.zeros((3, 2), "f")})
    assert (z.tolist(), a.tolist()) == ([[-1, 2]] * 3, [1, -2])


def test_an_initializer_that_is_also_an_input_need_not_be_fed():
    assert_agrees("g(float[2] w = {3, 4}, float[2] x) => (y) { y = Mul(x, w) }", [X])


def test_nodes_that_are_out_of_order_run_and_keep_their_numbers():
    opened = runner("g(float[2] x) => (y) { y = Neg(a)  a = Relu(x) }", "cpu_numpy")
    assert opened.run([X])[0].tolist() == [-1, 0]
    assert [(p.index, p.op) for p in opened.placement[:2]] == [
        (1, "ai.onnx.Relu"),
        (0, "ai.onnx.Neg"),
    ]


def test_all_that_is_unsupported_is_listed_on_opening():
    text = """g(float[2] x, string[1] s, bool c) => (y, t, u) {
        a = local.Secret(x)
        b = SequenceConstruct(a)
        y = If(c) <then_branch = p() => (v) { v = local.Secret(x) },
                   else_branch = q() => (w) { w = SequenceLength(b) }>
        t = StringNormalizer(s)
        u = Cast<to = 17>(x)
    }"""
    with pytest.raises(oc.Unsupported) as caught:
        runner(text)
    for missing in ("local.Secret (2x)", "SequenceConstruct", "SequenceLength", "string", "float8"):
        assert missing in str(caught.value)


@pytest.mark.parametrize(("opset", "words"), [(6, "Mul before opset 7"), (999, "opset 999")])
def test_an_opset_out_of_range_is_refused(opset, words):
    with pytest.raises(oc.Unsupported, match=words):
        runner(parse(SCALED, opset))


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("a = Add(x, y)  y = Relu(a)", "cycle"),
        ("y = Relu(a)", '"a", which is not an input'),
        ("y = Relu(x)  y = Neg(x)", "written twice"),
        ("y = Add(x, i)", 'Add.*"B" is int64, but must be float32'),
        ("y = Relu<size = 1>(x)", 'no attribute "size"'),
        ("y = Concat(x, x)", 'lacks the attribute "axis"'),
        ('["last"] y = Softmax<axis = 4>(x)', 'Softmax "last".*axis 4'),
        (
            "s = Constant<value_ints = [100000, 100000]>()  y = ConstantOfShape(s)",
            "above the limit",
        ),
    ],
)
def test_a_broken_graph_gets_an_error_that_names_the_cause(nodes, words):
    with pytest.raises(oc.ModelError, match=words):
        runner(f"g(float[2] x, int64[2] i) => (y) {{ {nodes} }}")


def test_a_function_that_calls_itself_is_refused():
    with pytest.raises(oc.ModelError, match="calls itself"):
        runner(FUNCTIONS.replace("y = Add(a, x)", "y = local.Twice(a)"))


def test_a_file_that_is_cut_off_anywhere_says_so():
    model = parse(SCALED)
    del model.opset_import[1]
    content = model.SerializeToString()
    for length in range(1, len(content)):
        with pytest.raises(oc.ModelError, match="cut off"):
            oc.Runner(content[:length])


def test_a_file_above_the_limit_of_protobuf_is_refused_unread(tmp_path):
    with (tmp_path / "big.onnx").open("wb") as file:
        file.write(parse(SCALED).SerializeToString())
        file.truncate(2**31)
    with pytest.raises(oc.ModelError, match="at most 2 GiB"):
        oc.Runner(tmp_path / "big.onnx")


def _with_external_data(folder, location, offset=4):
    model = parse(SCALED)
    (weights,) = model.graph.initializer
    weights.ClearField("float_data")
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location)
    weights.external_data.add(key="offset", value=str(offset))
    (folder / "model/data").mkdir(parents=True)
    for path in (folder / "outside.bin", folder / "model/data/w.bin"):
        np.float32([0, 3, 4]).tofile(path)
    (folder / "model/link.bin").symlink_to(folder / "outside.bin")
    (folder / "model/m.onnx").write_bytes(model.SerializeToString())
    return folder / "model/m.onnx"


def test_external_data_are_read_from_the_models_folder(tmp_path):
    path = _with_external_data(tmp_path, "data/w.bin")
    assert oc.Runner(path, "cpu_numpy").run([X])[0].tolist() == [3, -8]
    with pytest.raises(oc.ModelError, match="by its path"):
        oc.Runner(path.read_bytes())


@pytest.mark.parametrize("location", ["../outside.bin", "{}/outside.bin", "link.bin"])
def test_external_data_outside_the_folder_are_refused(tmp_path, location):
    with pytest.raises(oc.ModelError, match="outside the model's folder"):
        oc.Runner(_with_external_data(tmp_path, location.format(tmp_path)))


def test_a_model_and_its_data_may_be_links_into_one_store(tmp_path):
    """Hugging Face's cache is laid out like this."""
    stored = _with_external_data(tmp_path, "weights.bin")
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/m.onnx").symlink_to(stored)
    (tmp_path / "snapshot/weights.bin").symlink_to(stored.parent / "data/w.bin")
    assert oc.Runner(tmp_path / "snapshot/m.onnx", "cpu_numpy").run([X])[0].tolist() == [3, -8]


def test_external_data_that_are_cut_off_are_named(tmp_path):
    with pytest.raises(oc.ModelError, match=r"w\.bin.*12 bytes, but the data end at byte 16"):
        oc.Runner(_with_external_data(tmp_path, "data/w.bin", offset=8))


def test_without_the_onnx_package_the_error_says_what_to_install(monkeypatch):
    content = parse(SCALED).SerializeToString()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(oc.Unsupported, match=r"onert-core\[onnx\]"):
        oc.Runner(content)


def test_a_tflite_model_does_not_import_onnx():
    script = (
        f"import sys, onert_core as oc; oc.Runner({str(MODEL)!r}, 'cpu_numpy', ['ADD=cpu_numpy']);"
        "assert 'onnx' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_damaged_files_run_or_get_a_clear_error():
    models, rng = onnx_mutations.seed_models(), random.Random(0)
    damaged = (onnx_mutations.mutate(rng.choice(models), rng) for _ in range(400))
    assert {mutations.outcome(content, "cpu_numpy") for content in damaged} >= {"ran", "refused"}


def test_an_onnx_model_that_is_named_as_tflite_is_refused(tmp_path):
    (tmp_path / "model.tflite").write_bytes(write_model(read_model(MODEL).main, "onnx"))
    with pytest.raises(oc.ModelError, match=r"Rename it to end in \.onnx"):
        oc.Runner(tmp_path / "model.tflite")
