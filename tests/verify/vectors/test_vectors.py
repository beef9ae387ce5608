import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from onert_core.demo import MODEL
from support import add_then_maximum, command, fed, model_bytes, needs, node

FIRST, SECOND = Path("v/0000_add_float32"), Path("v/0001_maximum_float32")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.tflite").write_bytes(add_then_maximum())
    np.save("x.npy", np.float32([[-3, 0, 2, 5]]))


def write(*arguments):
    finished = command("vectors", *(arguments or ("m.tflite", "-i", "x.npy")), "-o", "v")
    assert finished.status == 0, finished.err
    return finished


def answer(role="expected"):
    for path in Path("v").glob(f"*/{role}*"):
        shutil.copy(path, path.with_name(path.name.replace(role, "output")))


def check(*arguments):
    return command("vectors", "--check", "v", *arguments)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_case_holds_the_inputs_the_weights_and_the_expected_result():
    write()
    names = ("input0", "input1", "expected0")
    found = [np.fromfile(FIRST / f"{name}.bin", "<f4").tolist() for name in names]
    assert found == [[-3, 0, 2, 5], [1], [-2, 1, 3, 6]]
    assert np.fromfile(SECOND / "expected0.bin", "<f4").tolist() == [2, 2, 3, 6]
    assert np.fromfile(FIRST / "shapes.bin", "<i4").tolist() == [2, 1, 4, 0, 2, 1, 4]
    assert json.loads(Path("v/vectors.json").read_text())["format"] == 1
    assert Path("v/cases.txt").read_text().split() == [FIRST.name, SECOND.name]


def test_litert_as_the_device_passes_on_a_models_layers():
    needs("ai_edge_litert")
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    write(MODEL)
    for case in Path("v").glob("0*"):
        device = Interpreter(
            str(case / "model.tflite"), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        device.allocate_tensors()
        for position, about in enumerate(device.get_input_details()):
            codes = np.fromfile(case / f"input{position}.bin", about["dtype"])
            device.set_tensor(about["index"], codes.reshape(about["shape"]))
        device.invoke()
        device.get_tensor(device.get_output_details()[0]["index"]).tofile(case / "output0.bin")
    finished = check("--exact")
    assert (finished.status, "9 identical" in finished.out) == (0, True)


@pytest.mark.parametrize("role", ["expected", "low", "high"])
def test_the_expected_values_and_both_ends_of_the_range_pass(role):
    ops = ["CONV_2D:qint8", "LOGISTIC:float32", "UNIQUE:int32", "RNN:float32", "LESS:int64"]
    write(*(f"--op={op}" for op in ops), "--cases", 3)
    answer(role)
    assert check().status == 0


def test_one_step_past_the_range_is_wrong_in_every_report():
    write()
    answer()
    high = np.fromfile(FIRST / "high0.bin", "f4")
    np.nextafter(high, np.float32(9)).tofile(FIRST / "output0.bin")
    finished = check("--json", "r.json", "--html", "v/r.html")
    found = json.loads(Path("r.json").read_text())["backends"]["dump"]
    assert (finished.status, found["first_wrong"]) == (1, 0)
    assert [op["verdict"] for op in found["ops"]] == ["wrong", "identical"]
    for text in (finished.out, found["ops"][0]["summary"], Path("v/r.html").read_text()):
        assert f"in {FIRST.name}: 4 of 4 values are wrong" in text


def test_exact_refuses_legal_rounding():
    write("--op", "LOGISTIC:float32", "--cases", 3)
    answer("high")
    assert (check().status, check("--exact").status) == (0, 1)


def test_a_numerics_table_applies_without_a_backend():
    Path("m.tflite").write_bytes(model_bytes([node("LOGISTIC", fed("float32", [1, 4]))]))
    write()
    result = 1 / (1 + np.exp(-np.load("x.npy"))) + np.float32(5e-4)
    result.tofile("v/0000_logistic_float32/output0.bin")
    Path("c.toml").write_text("[numerics.my_rtl]\nLOGISTIC = { max_error = 1e-3 }")
    assert check("--config", "c.toml").status == 1
    assert check("--config", "c.toml", "-b", "my_rtl").status == 0
    assert 'Did you mean "my_rtl"' in check("--config", "c.toml", "-b", "my_rt").err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("output0.bin", None, "output0.bin is missing"),
        ("output0.bin", b"", "output0.bin is too short: it has 0 bytes, but the result has 16"),
        ("output0.bin", bytes(17), "output0.bin is too long"),
        ("output0.hex", b"0 0 0 0\n", "output0.bin and output0.hex differ, so one is stale"),
        ("output1.bin", bytes(16), "output1.bin is stale"),
        ("input0.bin", bytes(16), "input0.bin is stale or damaged"),
        ("tensors.npz", None, "tensors.npz is missing"),
    ],
)
def test_a_file_that_cannot_be_judged_is_named_and_fails(name, content, message):
    write()
    answer()
    if content is None:
        (SECOND / name).unlink()
    else:
        (SECOND / name).write_bytes(content)
    finished = check()
    assert finished.status == 1
    assert f"{SECOND.name}/{message}" in finished.out


def test_results_of_other_vectors_are_called_stale():
    write()
    answer()
    (FIRST / "output0.bin").write_bytes(bytes(16))
    os.utime(FIRST / "output0.bin", (1e9, 1e9))
    assert "older than the vectors and may be stale" in check().out
    shutil.copytree(FIRST, "v/0007_sub_float32")
    finished = check()
    assert (finished.status, "0007_sub_float32/output0.bin: stale" in finished.err) == (2, True)


def test_new_vectors_replace_old_ones_and_keep_other_files():
    write()
    (SECOND / "notes.txt").write_text("mine")
    write("--op", "NEG:int32", "--cases", 1, "--format", "hex")
    assert not FIRST.exists()
    assert [path.name for path in SECOND.iterdir()] == ["notes.txt"]
    answer()
    assert check().status == 0


@pytest.mark.parametrize(
    "path", [FIRST / "output0.bin", FIRST / "input0.bin", "v/cases.txt", "v/vectors.json"]
)
def test_writing_never_destroys_a_result_or_an_edited_file(path):
    write()
    Path(path).write_text("mine")
    before = contents()
    finished = command("vectors", "m.tflite", "-o", "v")
    assert (finished.status, str(path) in finished.err, contents()) == (2, True, before)


def test_a_report_cannot_replace_a_file_of_the_vectors():
    write()
    assert "is also read" in check("--json", "v/vectors.json").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade onert-core"),
        (f'"folder": "{FIRST.name}"', '"folder": "../other"', "is not a plain file name"),
        ('"samples": 1', '"samples": "1"', "wrong type"),
    ],
)
def test_a_newer_or_damaged_list_is_refused(old, new, message):
    write()
    path = Path("v/vectors.json")
    path.write_text(path.read_text().replace(old, new))
    for finished in (check(), command("vectors", "m.tflite", "-o", "v")):
        assert (finished.status, message in finished.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give MODEL -o DIR"),
        ("m.tflite", "name the folder"),
        ("m.tflite --op ADD -o v", "a model cannot go with --op"),
        ("m.tflite -o v --exact", "--exact cannot go with a model"),
        ("--check v", "vectors.json is missing"),
        ("--op EQUAL:string --cases 1 -o v", "cannot hold string tensors"),
    ],
)
def test_a_mistaken_command_says_what_is_wrong(arguments, message):
    finished = command("vectors", *arguments.split())
    assert (finished.status, message in finished.err) == (2, True)


def test_a_declaration_that_shows_nothing_fails():
    Path("m.tflite").write_bytes(model_bytes([node("LOGISTIC", fed("float32", [1, 64]))]))
    write("m.tflite")
    answer()
    Path("c.toml").write_text("[numerics.dump]\nLOGISTIC = { max_error = 10.0 }")
    finished = check("--config", "c.toml")
    assert (finished.status, "the declaration is too wide" in finished.out) == (1, True)


def test_a_declared_rule_decides_the_expected_values():
    rule = "single, 16-bit multiplier"
    Path("c.toml").write_text(f'[numerics.rtl]\n"CONV_2D:qint8" = {{ rule = "{rule}" }}')
    write(MODEL, "-b", "rtl", "--config", "c.toml")
    answer()
    for name in ("rtl", "dump"):  # Without the declaration, the rule is found from the results.
        finished = check("-b", name, "--config", "c.toml")
        assert (finished.status, f"Rounding rules: {rule}" in finished.out) == (0, True)
