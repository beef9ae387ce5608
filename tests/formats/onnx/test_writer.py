"""Written files are checked by ONNX's own checker, and run by ONNX Runtime."""

import numpy as np
import onnx
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import native_format, read_model, write_model
from support import constant, fed, node, onnx_text
from support.onnx_text import assert_same, onnx_runtime, parse

X = np.float32([1, -2])


def rewritten(model):
    graph = read_model(model.SerializeToString()).main
    assert native_format(graph) == "onnx"
    return onnx.load_from_string(write_model(graph))


@pytest.mark.parametrize(
    ("text", "arrays"),
    [
        (onnx_text.BRANCH, [X[:1], np.array(True)]),
        (onnx_text.BRANCH, [X[:1], np.array(False)]),
        (onnx_text.LOOP, [X, np.array(5), np.array(3.5, np.float32)]),
        (onnx_text.SCAN, [X, X[:, None]]),
        (onnx_text.FUNCTIONS, [X[1:]]),
        ("g(float[2] x) => (float[2] y, float[2] x) { y = Neg(x) }", [X]),
    ],
    ids=["then", "else", "loop", "scan", "functions", "input as output"],
)
def test_a_rewritten_model_gives_the_results_of_the_original(text, arrays):
    assert_same(onnx_runtime(rewritten(parse(text)), arrays), onnx_runtime(parse(text), arrays))


def test_a_qdq_group_is_written_node_for_node_in_its_own_opset():
    text = """g(uint8[2] x) => (uint8[2] y) <float s = {0.5}, uint8 z = {3}> {
        [a] r = DequantizeLinear(x, s, z)
        [b] t = LeakyRelu<alpha = 0.25>(r)
        [c] y = QuantizeLinear(t, s, z)
    }"""
    model = parse(text, opset=13)
    assert len(read_model(model.SerializeToString()).main.nodes) == 1
    written = rewritten(model)
    assert [*map(onnx.printer.to_text, written.graph.node)] == [
        *map(onnx.printer.to_text, model.graph.node)
    ]
    assert [(entry.domain, entry.version) for entry in written.opset_import] == [("", 13)]


def test_a_tflite_model_becomes_a_valid_file_with_the_same_inputs_and_outputs():
    graph = read_model(MODEL).main
    content = write_model(graph, "onnx")
    onnx.checker.check_model(content, full_check=True)
    again = read_model(content).main
    for ours, theirs in zip(
        graph.inputs + graph.outputs, again.inputs + again.outputs, strict=True
    ):
        assert (ours.name, ours.shape, ours.dtype) == (theirs.name, theirs.shape, theirs.dtype)


def test_an_op_without_a_writer_is_refused_by_name():
    graph = oc.Graph.cut([node("CUMSUM", fed("int32", [4]), constant(0, "int32"))])
    with pytest.raises(oc.Unsupported, match="CUMSUM cannot be written as ONNX"):
        write_model(graph, "onnx")


def test_onnx_nodes_are_not_written_as_tflite():
    graph = read_model(parse(onnx_text.BRANCH).SerializeToString()).main
    with pytest.raises(oc.Unsupported, match=r"only an \.onnx file"):
        write_model(graph, "tflite")
