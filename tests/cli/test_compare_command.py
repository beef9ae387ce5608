import json
import re
from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.demo import MODEL
from onert_core.formats import read_model
from support import command, spoilt

NAME = "<script>alert(1)</script> (a+b)"


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = read_model(MODEL).main
    (value,) = graph.nodes[2].outputs
    named = spoilt.with_values(graph, {value: replace(value, name=NAME)})
    (tmp_path / "a.tflite").write_bytes(named)
    (tmp_path / "b.tflite").write_bytes(spoilt.coarsened(named, 2, 128))
    (tmp_path / "inputs").mkdir()
    (image,) = oc.Runner(MODEL).inputs
    for seed in range(3):
        codes = np.random.default_rng(seed).integers(-128, 128, image.shape, np.int8)
        np.save(tmp_path / f"inputs/{seed}.npy", codes)


def compare(*arguments):
    return command("compare", "a.tflite", "b.tflite", "-i", "inputs", *arguments)


def test_the_reports_name_the_spoilt_layer(tmp_path):
    done = compare("--json", "r.json", "--html", "r.html")
    report = json.loads((tmp_path / "r.json").read_text())
    assert done.status == 0
    assert "op 2, coarse weights" in done.out
    assert re.search(r"the top class agrees on \d of 3", done.out)
    assert (report["format"], report["worst"], report["samples"]) == (1, 2, 3)
    assert report["layers"][0] | {"index": 0, "local": 0, "accumulated": 0} == report["layers"][0]
    assert "&lt;script&gt;alert(1)" in (tmp_path / "r.html").read_text()
    assert NAME not in (tmp_path / "r.html").read_text()


def test_a_limit_sets_the_exit_status():
    assert [compare("--limit", limit).status for limit in ("1e-4", "10", "nan")] == [1, 0, 2]


def test_the_float_layers_are_written_for_the_quantizer(tmp_path):
    assert compare("--target", "1e-4", "--keep-float", "keep.json").status == 0
    (entry,) = json.loads((tmp_path / "keep.json").read_text())
    assert entry["algorithm_key"] == "no_quantize"
    assert re.search(entry["regex"], f"{NAME};")
    assert not re.search(entry["regex"], f"{NAME};1;")


def test_a_model_is_never_overwritten():
    assert "is also read" in compare("--json", "b.tflite").err
