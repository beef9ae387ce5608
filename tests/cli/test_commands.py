import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.util.files import read_npz
from support import add_then_maximum, command, control_flow, fed, model_bytes, node, shared_file


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.tflite").write_bytes(add_then_maximum())
    np.save("x.npy", np.array([[0, 1, 9, 3]], np.float32))
    return tmp_path


def test_the_demo_compares_backends_and_catches_the_fault():
    finished = command("demo")
    assert finished.status == 0
    for shown in ("cpu_llvm", "identical", "oc.Mismatch", "where 25 is right"):
        assert shown in finished.out


def test_run_saves_the_outputs_and_shows_the_placement():
    finished = command("run", "m.tflite", "-i", "x.npy", "-o", "y.npz", "--select", "@0=cpu_numpy")
    assert [array.tolist() for array in read_npz("y.npz").values()] == [[[2, 2, 10, 4]]]
    assert "1 on cpu_numpy, 1 on cpu_llvm" in finished.out


def test_one_flag_takes_several_inputs_in_their_order():
    np.save("z.npy", np.full((1, 4), 20, np.float32))
    inputs = ["-i", "x.npy", "z.npy", "x.npy", "-i", "z.npy"]
    assert command("run", "m.tflite", *inputs, "-o", "y.npz", "-b", "cpu_numpy").status == 0
    assert [array[0, 0] for array in read_npz("y.npz").values()] == [2, 21, 2, 21]
    assert command("run", "-i", "x.npy", "m.tflite", "-b", "cpu_numpy").status == 0


def test_options_before_the_model_do_not_change_how_later_ones_are_read(folder):
    (folder / "empty.toml").touch()
    words = ["--config", "empty.toml", "run", "-b", "cpu_numpy", "m.tflite", "-i", "x.npy", "x.npy"]
    assert command(*words).out.count("ran in") == 2
    assert command("run", "-b", "cpu_numpy", "--isolate", "m.tflite").status == 0


def test_run_uses_labels_that_are_packed_in_the_model():
    with zipfile.ZipFile("m.tflite", "a") as archive:
        archive.writestr("labels.txt", "ant\nbee\ncat\ndog\n")
    assert "10.0000  cat (class 2)" in command("run", "m.tflite", "-i", "x.npy", "--top", 1).out


def test_run_sees_a_cat():
    model = shared_file("models/coral/mobilenet_v2_1.0_224_quant.tflite")
    picture, labels = shared_file("samples/cat.bmp"), shared_file("samples/imagenet_labels.txt")
    assert "cat (class" in command("run", model, "-i", picture, "--labels", labels, "--top", 1).out


def test_names_with_markup_and_escape_codes_stay_text(folder):
    x = fed("float32", (1, 4), "[red]\x1b[2J[/]")
    (folder / "m.tflite").write_bytes(model_bytes([node("NEG", x)], outputs=[x]))
    out = command("run", "m.tflite", "-i", "x.npy").out
    assert "[red]\\x1b[2J[/]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere.tflite"], "No such file"),
        (["run", "m.tflite", "-b", "cpu_lvm"], 'Did you mean "cpu_llvm"'),
        (["run", "m.tflite", "--select", "ADD"], "KEY=NAME"),
        (["run", "m.tflite", "-o", "m.tflite"], "another file"),
        (["--config", "nowhere.toml", "explain", "m.tflite"], "nowhere.toml"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, message):
    finished = command(*arguments)
    assert finished.status == 2
    assert message in finished.err
    assert finished.err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "m.tflite", "-o", "x.npy/y.npz"], "Not a directory"),
        (["diff", "m.tflite", "-b", "cpu_numpy", "--html", "."], "Is a directory"),
        (["diff", "m.tflite", "-b", "cpu_numpy", "--html", "r", "--json", "r"], "also written"),
        (["conform", "cpu_numpy", "--op", "ABS", "--repro", "x.npy"], "Not a directory"),
        (["run", "m.tflite", "-i", "0=x.npy", "-o", "x.npy"], "also read"),
        (["bench", "m.tflite", "--json", "m.tflite"], "also read"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(arguments, message):
    finished = command(*arguments)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err


def test_a_closed_pipe_and_a_narrow_locale_cost_neither_the_file_nor_the_status(folder):
    x = fed("float32", (1, 4), "\uc785\ub825")
    (folder / "m.tflite").write_bytes(model_bytes([node("NEG", x)]))
    arguments = ["diff", "m.tflite", "-i", "x.npy", "-b", "cpu_numpy", "--json", "r.json"]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        finished = subprocess.run(
            [sys.executable, "-m", "onert_core", *arguments],
            env=os.environ | {"PYTHONIOENCODING": "ascii"},
            stdout=pipe,
            stderr=subprocess.PIPE,
        )
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert json.loads((folder / "r.json").read_text())["samples"] == 1


def test_explain_gives_a_reason_per_op():
    out = command("explain", "m.tflite", "--select", "maximum=cpu_numpy").out
    assert 'the rule "MAXIMUM" from the arguments' in out
    assert "first in the backend order" in out


def test_ops_lists_a_backend_s_dtypes():
    lines = command("ops", "-b", "cpu_numpy").out.splitlines()
    assert "int64" in next(line for line in lines if line.startswith("SQUARED_DIFFERENCE"))


def test_bench_reports_each_backend_with_a_profile(folder):
    command("bench", MODEL, "-b", "cpu_llvm", "-b", "cpu_numpy", "--seconds", 0, "--json", "b.json")
    report = json.loads((folder / "b.json").read_text())
    assert (report["format"], list(report["backends"])) == (1, ["cpu_llvm", "cpu_numpy"])
    rows = report["backends"]["cpu_numpy"]["profile"]
    assert [row["indices"] for row in rows] == [[index] for index in range(9)]
    assert rows[0]["macs_per_second"] * rows[0]["seconds"] == pytest.approx(94 * 94 * 32 * 3)


def test_tune_writes_a_config_file_that_is_then_read():
    assert command("tune", "m.tflite", "-o", "onert-core.toml", "-b", "cpu_numpy").status == 0
    assert {p.backend for p in oc.Runner("m.tflite").placement} == {"cpu_numpy"}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads process groups")
@pytest.mark.parametrize("arguments", [["run", "--isolate", "cpu_numpy"], ["bench"]])
def test_ctrl_c_exits_130_and_leaves_no_process(folder, arguments):
    (folder / "m.tflite").write_bytes(control_flow.count_to(10, step=0))
    process = subprocess.Popen(
        [sys.executable, "-um", "onert_core", *arguments, "m.tflite", "-b", "cpu_numpy"],
        env=os.environ | {"ONERT_CORE_MAX_LOOP_TURNS": str(10**12)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdout.readline()
    time.sleep(2)
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=60)  # the pipes close only when every child has gone
    assert process.returncode == 130
    assert b"Traceback" not in err
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
