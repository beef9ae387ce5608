"""diff finds a fault, and saves a repro that fails, in every kind of model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import write_model
from support import add_then_maximum, constant, control_flow, fed, model_bytes, node, shared_file
from support.faulty import backend_of

SUBTRACTS = backend_of("ADD", np.subtract)


def circle(folder):
    return write_model(oc.Graph.cut([node("ADD", fed("float32", [4]), constant(1))]), "circle")


def zipped_package_of_two(folder):
    (folder / "metadata").mkdir(parents=True)
    manifest = {
        "models": ["a.tflite", "b.tflite"],
        "pkg-inputs": ["0:0:0"],
        "pkg-outputs": ["1:0:0"],
        "model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}],
    }
    (folder / "metadata/MANIFEST").write_text(json.dumps(manifest))
    (folder / "a.tflite").write_bytes(model_bytes([node("NEG", fed("float32", (1, 4)))]))
    (folder / "b.tflite").write_bytes(add_then_maximum())
    return shutil.make_archive(folder, "zip", folder)


def variable(folder):
    return control_flow.accumulator()


def only_constants(folder):
    return model_bytes([node("ADD", constant([1, 2]), constant(1))])


def loop(folder):
    return control_flow.count_to(1000, 100)


@pytest.mark.parametrize(
    ("make", "label"),
    [
        (circle, "0"),
        (zipped_package_of_two, "1"),
        (variable, "3"),
        (only_constants, "0"),
        (loop, "2:0"),
    ],
)
def test_a_fault_is_found_and_its_repro_fails(make, label, tmp_path):
    report = oc.diff(make(tmp_path / "model"), SUBTRACTS, repro=tmp_path)
    (wrong,) = (op for op in report.backends["npu"].ops if op.verdict == "wrong")
    assert wrong.label == label
    saved = {"model": Path(wrong.repro, "model.tflite"), "inputs": Path(wrong.repro, "inputs.npz")}
    assert oc.diff(backends=SUBTRACTS, **saved).exit_status == 1
    assert oc.diff(backends="cpu_numpy", **saved).passed


def test_a_signature_is_compared_when_named_and_pointed_out_when_not():
    model, adds = shared_file("models/litert/multi_signatures.tflite"), backend_of("SUB", np.add)
    assert "signatures sub." in oc.diff(model, adds).notes[-1]
    assert oc.diff(model, adds, signature="sub").exit_status == 1
