import json
from pathlib import Path

import numpy as np
import pytest

from support import add_then_maximum, command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("package/metadata", "data", "repros/case"):
        Path(name).mkdir(parents=True)
    for name in ("m.tflite", "package/m.tflite", "repros/case/model.tflite"):
        Path(name).write_bytes(add_then_maximum())
    versions = {f"{part}-version": "1" for part in ("major", "minor", "patch")}
    Path("package/metadata/MANIFEST").write_text(json.dumps(versions | {"models": ["m.tflite"]}))
    for name in ("my.toml", "onert-core.toml"):
        Path(name).write_text("# mine\n")
    Path("repros/case/repro.json").write_text("{}")
    np.savez("data/x.npz", np.zeros((1, 4), np.float32))
    Path("link.npz").symlink_to("data/x.npz")


def refusal(line):
    """The error of a command, which must leave every file as it was."""

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, finished = contents(), command(*line.split())
    assert (finished.status, contents()) == (2, before)
    return finished.err


@pytest.mark.parametrize(
    "line",
    [
        "tune m.tflite --config my.toml -o my.toml",
        "tune m.tflite -o onert-core.toml",
        "run package -o package/m.tflite",
        "bench package --json package/metadata/MANIFEST",
        "run m.tflite -i data -o data/x.npz",
        "run m.tflite -i 0=link.npz --dump data/../data/x.npz",
        "diff repros/case/model.tflite -b cpu_numpy --repro repros",
    ],
)
def test_no_command_replaces_what_it_reads(line):
    assert "read by this command" in refusal(line)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("run m.tflite --dump vectors.h", "vectors.npz"),
        ("run m.tflite -o y.npy", "y.npz"),
        ("diff m.tflite -b cpu_numpy --json r.html", "r.json"),
        ("diff m.tflite -b cpu_numpy --html r.pdf", "r.html"),
        ("conform cpu_numpy --junit r.json", "r.xml"),
        ("bench m.tflite --json r.csv", "r.json"),
        ("tune m.tflite -o fast.yaml", "fast.toml"),
    ],
)
def test_no_file_gets_another_format_than_its_suffix_names(line, advice):
    assert f"Call it {advice}." in refusal(line)


@pytest.mark.parametrize("name", ["results", "Y.NPZ"])
def test_a_name_with_no_suffix_or_one_in_capitals_is_written(name):
    assert command("run", "m.tflite", "-b", "cpu_numpy", "-o", name).status == 0
    assert len(np.load(name)) == 1
