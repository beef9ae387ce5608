import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import read_model

LAYERS = [node for node in read_model(MODEL).main.nodes if node.op == "CONV_2D"]


def test_the_cases_are_the_models_layers_and_then_their_neighbours():
    backend, shapes = oc.Backend("npu"), []

    @backend.kernel("CONV_2D")
    def convolve(node):
        shapes.append(node.inputs[0].shape)
        return oc.kernel_for(node)

    report = oc.conform(backend, like=[MODEL], cases=30)
    tested = [(result.label, result.compared) for result in report.results if result.compared]
    assert (report.passed, tested) == (True, [("CONV_2D:qint8", 30)])
    assert shapes[0] == LAYERS[0].inputs[0].shape
    assert set(shapes) - {node.inputs[0].shape for node in LAYERS}


def test_a_fault_on_one_exact_layer_is_found():
    backend, weights = oc.Backend("npu"), LAYERS[-1].inputs[1].data

    @backend.kernel("CONV_2D")
    def convolve(node):
        run = oc.kernel_for(node)
        is_it = node.inputs[1].data.tobytes() == weights.tobytes()
        return (lambda *arrays: ~run(*arrays)) if is_it else run

    assert oc.conform(backend, "CONV_2D", like=MODEL, cases=len(LAYERS)).exit_status == 1


def test_an_op_that_the_models_lack_is_refused():
    with pytest.raises(oc.Error, match="the models have no SVDF"):
        oc.conform("cpu_numpy", "SVDF", like=MODEL)
