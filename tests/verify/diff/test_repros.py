import runpy
from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.verify.repro import folder_name, write_repro
from support import constant, model_bytes, needs, shared_file
from support.faulty import backend_of, conv_backend, conv_chain, node_of


def repro_of(model, backend, folder):
    found = oc.diff(model, [backend], repro=folder).backends[backend.name]
    return Path(next(op.repro for op in found.ops if op.repro))


def run_test_file(folder):
    (file,) = Path(folder).glob("test_*.py")
    runpy.run_path(str(file))[file.stem]()


def test_a_layer_is_cut_down_to_one_value_and_still_fails(tmp_path):
    backend = conv_backend(np.floor)
    folder = repro_of(model_bytes(conv_chain(2)), backend, tmp_path)
    (node,) = read_model(folder / "model.tflite").main.nodes
    assert node.outputs[0].size == 1
    assert not oc.diff(folder / "model.tflite", backend, inputs=folder / "inputs.npz").passed


def test_cutting_stops_where_the_fault_would_vanish(tmp_path):
    model = model_bytes([node_of("NEG", oc.Value.of("float32", (9, 100)))])
    skips_tail = backend_of("NEG", lambda x: np.concatenate([-x[:, :16], x[:, 16:]], axis=1))
    folder = repro_of(model, skips_tail, tmp_path)
    assert read_model(folder / "model.tflite").main.inputs[0].shape == (1, 17)


def test_an_op_that_only_circle_has_is_saved_as_circle(tmp_path):
    node = node_of("RMS_NORM", oc.Value.of("float32", (2, 4)), constant(np.ones(4)))
    folder = repro_of(model_bytes([node]), backend_of("RMS_NORM", lambda x, gamma: x + 9), tmp_path)
    assert (folder / "model.circle").read_bytes()[4:8] == b"CIR0"


def test_the_test_file_passes_once_the_backend_is_right_whatever_the_summary_holds(tmp_path):
    graph = oc.Graph.cut([node_of("NEG", oc.Value.of("float32", [2]))])
    summary = 'name"""\nraise SystemExit\r\\'
    write_repro(tmp_path / "neg", graph, [np.float32([1, 2])], "cpu_numpy", summary=summary)
    run_test_file(tmp_path / "neg")
    assert "# raise SystemExit" in (tmp_path / "neg/test_neg.py").read_text()


def test_a_folder_name_cannot_leave_its_parent():
    assert (
        folder_name("litert:optimized", "op1:2", "../../Custom") == "litert_optimized_op1_2_custom"
    )


def test_onerts_convolution_fault_is_found_on_exactly_four_ops_whose_repros_fail(tmp_path):
    needs("onert")
    report = oc.diff(shared_file("models/mlperf-tiny/vww_96_int8.tflite"), "onert", repro=tmp_path)
    wrong = [op for op in report.backends["onert"].ops if op.verdict == "wrong"]
    assert [op.index for op in wrong] == [14, 16, 20, 24]
    for op in wrong:
        assert "exponent below -31" in " ".join(op.fault.patterns)
        with pytest.raises(AssertionError, match="onert: wrong"):
            run_test_file(op.repro)
