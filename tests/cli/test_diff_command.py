import json

import numpy as np
import pytest

from onert_core.util.files import read_npz, write_npz
from support import add_then_maximum, command


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.tflite").write_bytes(add_then_maximum())
    return tmp_path / "model.tflite"


def test_agreement_exits_0_and_writes_both_reports(model, tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.ones((1, 4), np.float32))
    inputs = ["-i", tmp_path / "a.npy", "-i", tmp_path / "b.npy"]
    reports = ["--json", tmp_path / "r.json", "--html", tmp_path / "r.html"]
    finished = command("diff", model, "-b", "cpu_numpy", *inputs, *reports)
    assert (finished.status, finished.err) == (0, "")
    written = json.loads((tmp_path / "r.json").read_text())
    assert (written["samples"], written["backends"]["cpu_numpy"]["verdict"]) == (2, "identical")
    assert "MAXIMUM" in (tmp_path / "r.html").read_text()


def test_a_dump_from_run_passes_until_a_tensor_is_spoiled(model, tmp_path):
    dump = tmp_path / "dump.npz"
    assert command("run", model, "-b", "cpu_numpy", "--dump", dump).status == 0
    assert command("diff", model, "--dump", dump).status == 0
    tensors = read_npz(dump)
    x, _, result = tensors
    write_npz(dump, tensors | {result: tensors[result] + 1})
    finished = command("diff", model, "--dump", dump)
    assert (finished.status, "wrong op 1 MAXIMUM" in finished.out) == (1, True)
    write_npz(dump, {x: tensors[x]})
    assert command("diff", model, "--dump", dump).status == 3


def test_an_isolated_backend_is_judged_like_any_other(model):
    finished = command("diff", model, "-b", "cpu_numpy", "--isolate", "cpu_numpy")
    assert (finished.status, "2 identical" in finished.out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "-b NAME"),
        (["-b", "cpu_numpi"], 'Did you mean "cpu_numpy"'),
        (["-b", "cpu_numpy", "--timeout", "0"], "above 0"),
        (["--dump", "absent.npz"], "absent.npz"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(model, arguments, message):
    finished = command("diff", model, *arguments)
    assert (finished.status, message in finished.err) == (2, True)


def test_a_report_never_overwrites_the_model(model):
    assert command("diff", model, "-b", "cpu_numpy", "--json", model).status == 2
    assert model.read_bytes() == add_then_maximum()
