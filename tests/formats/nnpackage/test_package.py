import json
import shutil
import zipfile

import numpy as np
import pytest

import onert_core as oc
from onert_core.util import limits
from support import add_then_maximum, constant, control_flow, fed, model_bytes, node

X = np.array([[0, 1, 2, 3]], np.float32)
SINGLE = {"major-version": "1", "models": ["a.tflite"], "model-types": ["tflite"]}
CHAINED = {
    "models": ["a.tflite", "b.tflite"],
    "pkg-inputs": ["1:0:0"],
    "pkg-outputs": ["0:0:0", "1:0:0"],
    "model-connect": [{"from": "1:0:0", "to": ["0:0:0"]}],
}


@pytest.fixture
def package(tmp_path):
    def make(manifest, encoding="utf-8", **files):
        folder = tmp_path / "package"
        (folder / "metadata").mkdir(parents=True)
        text = manifest if isinstance(manifest, str) else json.dumps(manifest, indent=1)
        (folder / "metadata/MANIFEST").write_text(text, encoding, newline="\r\n")
        (folder / "metadata/c.cfg").write_text(files.pop("config", ""), encoding, newline="\r\n")
        double = model_bytes([node("MUL", fed("float32", (1, 4)), constant(2))])
        for name, content in ({"a": add_then_maximum(), "b": double} | files).items():
            (folder / f"{name}.tflite").write_bytes(content)
        return folder

    return make


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_and_its_zip_run_with_their_config(package, encoding):
    config = "# onert's\nBACKENDS = cpu\nOP_BACKEND_ElementwiseBinary=cpu_numpy # mine\n"
    folder = package(SINGLE | {"configs": ["c.cfg"]}, encoding, config=config)
    zipped = shutil.make_archive(folder, "zip", folder.parent, folder.name)
    for source in (folder, zipped):
        runner = oc.Runner(source)
        assert runner.run([X])[0].tolist() == [[2, 2, 3, 4]]
        assert [p.backend for p in runner.placement] == ["cpu_llvm", "cpu_numpy"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("BACKEND=cpu", 'Did you mean "BACKENDS"'),
        ("OP_BACKND_Conv2D=cpu", 'Did you mean "OP_BACKEND_Conv2D"'),
        ("OP_BACKEND_Conv2E=cpu", 'Did you mean "CONV_2D"'),
        ("NUM_THREADS=two", "whole number"),
    ],
)
def test_a_mistake_in_a_config_file_names_the_file(package, config, message):
    with pytest.raises(oc.ConfigError, match=f"metadata/c.cfg.*{message}"):
        oc.Runner(package(SINGLE | {"configs": ["c.cfg"]}, config=config))


@pytest.mark.filterwarnings("error")
def test_settings_that_only_onert_has_do_no_harm(package):
    config = "EXECUTOR=Linear\nRUY_THREADS=2\nNUM_THREADS=-1\nGRAPH_DOT_DUMP=1\nONERT_LOG_ENABLE=1"
    runner = oc.Runner(package(SINGLE | {"configs": ["c.cfg"]}, config=config))
    assert runner.run([X])[0].tolist() == [[2, 2, 3, 4]]


def test_the_first_of_several_unconnected_models_is_the_default(package):
    manifest = {"models": ["b.tflite", "a.tflite", "npu.tvn"]}
    folder = package(manifest | {"model-types": ["tflite", "tflite", "tvn"]})
    assert oc.Runner(folder).run([X])[0].tolist() == [[0, 2, 4, 6]]


def test_connected_models_run_in_the_order_of_their_edges(package):
    results = oc.Runner(package(CHAINED)).run([X])
    assert [result.tolist() for result in results] == [[[2, 3, 5, 7]], [[0, 2, 4, 6]]]


def test_an_edge_converts_between_floats_and_codes(package):
    codes = oc.Value.of("qint8", (1, 4), oc.Quantization.of(0.5, 1))
    runner = oc.Runner(package(CHAINED, a=model_bytes([node("MAXIMUM", codes, codes)])))
    assert runner.run([X])[0].tolist() == [[1, 5, 9, 13]]


def test_connected_models_keep_their_variables_apart(package):
    runner = oc.Runner(package(CHAINED, a=control_flow.accumulator(), b=control_flow.accumulator()))
    assert [r.tolist() for r in runner.run([[1, 2]])] == [[201, 202], [101, 102]]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"models": ["a.tflite"],}', "not valid JSON.*line 1"),
        ("", "is empty"),
        ({"model": ["a.tflite"]}, 'Did you mean "models"'),
        ({"models": ["c.tflite"]}, "c.tflite: cannot open"),
        ({"models": ["../a.tflite"]}, "outside the package"),
        ({"models": ["/a.tflite"]}, "outside the package"),
        (SINGLE | {"configs": ["../../c.cfg"]}, "outside the package"),
        (SINGLE | {"model-types": ["tvn"]}, "tvn"),
        (CHAINED | {"pkg-outputs": []}, "pkg-outputs"),
        (CHAINED | {"pkg-inputs": ["1:0"]}, "model:subgraph:index"),
        (CHAINED | {"pkg-outputs": ["0:0:5"]}, "has 1 outputs"),
        (CHAINED | {"model-connect": []}, "input 0:0:0 must be named once"),
        (CHAINED | {"model-connect": [{"from": "0:0:0", "to": "0:0:0"}]}, "cycle"),
    ],
)
def test_a_bad_manifest_names_the_cause(package, manifest, message):
    with pytest.raises(oc.Error, match=message):
        oc.Runner(package(manifest))


def test_a_link_may_not_lead_out_of_the_package(package, tmp_path):
    folder = package(SINGLE)
    (folder / "a.tflite").rename(tmp_path / "outside")
    (folder / "a.tflite").symlink_to(tmp_path / "outside")
    with pytest.raises(oc.ModelError, match="out of the package"):
        oc.Runner(folder)


def test_a_zip_beyond_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata/MANIFEST", " " * 2000)
    with pytest.raises(oc.ModelError, match="above the limit"):
        oc.Runner(tmp_path / "p.zip")
