"""Whole campaigns, on a cluster inside the test's process."""

import shutil
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from onert_core.campaign import run
from onert_core.campaign.zoo import SourceFile
from onert_core.plugin import registry
from support import add_then_maximum, command, fed, model_bytes, node
from support.campaigns import RIGHT, WRONG, report_of, verdicts_of, write_campaign
from support.faulty import backend_of


@pytest.fixture
def npu(monkeypatch):
    """A backend whose MAXIMUM is wrong on the sizes in this set."""
    wrong_sizes = {WRONG, 8}

    def maximum(a, b):
        return np.maximum(a, b) + (a.size in wrong_sizes)

    plugins = registry.current()
    monkeypatch.setitem(plugins.backends, "npu", backend_of("MAXIMUM", maximum))
    monkeypatch.setitem(plugins.providers, "npu", registry.Plugin("npu", "npu-plugin", "1.0"))
    return wrong_sizes


def tasks_run(finished):
    return int(finished.out.partition("Tasks run now: ")[2].partition(";")[0])


def test_each_model_input_and_backend_is_a_task_with_its_versions_and_cpu(tmp_path, campaign, npu):
    file = write_campaign(tmp_path, [RIGHT, WRONG], backends=["npu", "cpu_numpy"], inputs=2, seed=7)

    assert campaign(file).status == 1

    report = report_of(file)
    assert [(r["task"], r["verdict"]) for r in report["results"]][3:6] == [
        ("diff zoo/m0.tflite on cpu_numpy, seed 8", "identical"),
        ("diff zoo/m1.tflite on npu, seed 7", "wrong"),
        ("diff zoo/m1.tflite on cpu_numpy, seed 7", "identical"),
    ]
    assert report["counts"] == {"npu": {"wrong": 2, "identical": 2}, "cpu_numpy": {"identical": 4}}
    first = report["results"][0]
    assert first["cpu"]
    assert (first["versions"]["npu-plugin"], first["versions"]["numpy"]) == ("1.0", np.__version__)
    suite = ElementTree.parse(tmp_path / "out" / "junit.xml").find("testsuite")
    assert (suite.get("tests"), len(suite), len(suite.findall("*/failure"))) == ("8", 8, 2)
    page = (tmp_path / "out" / "report.html").read_text()
    for result in report["results"]:
        assert f'href="{result["page"]}"' in page
        assert (tmp_path / "out" / result["page"]).is_file()


def test_like_failures_form_one_group_with_the_smallest_repro(tmp_path, campaign, npu):
    file = write_campaign(tmp_path, [8, WRONG, 8], backends=["npu"])
    campaign(file)

    report = report_of(file)
    (group,) = report["groups"]
    assert (group["op"], group["dtype"], group["symptom"]) == ("MAXIMUM", "float32", "wrong values")
    assert (group["count"], group["task"]) == (3, "diff zoo/m1.tflite on npu, seed 0")
    again = command(
        "diff", tmp_path / "out" / group["repro"] / "model.tflite", "-b", "npu", "--in-process"
    )
    assert again.status == 1
    collect = [sys.executable, "-m", "pytest", "--collect-only", "-q", "--disable-plugin-autoload"]
    listed = subprocess.run(collect, cwd=tmp_path / "out", capture_output=True, text=True)
    assert "3 tests collected" in listed.stdout


def test_generated_cases_are_split_into_seeded_tasks(tmp_path, campaign, npu):
    npu.clear()
    file = write_campaign(
        tmp_path, backends=["npu"], models=None, ops=["maximum:float32", "ABS:float32"], cases=203
    )
    campaign(file)

    found = [(r["task"], r["counts"]["compared"]) for r in report_of(file)["results"]]
    assert found == [
        ("conform ABS:float32 on npu, seed 0", 0),
        ("conform ABS:float32 on npu, seed 1", 0),
        ("conform MAXIMUM:float32 on npu, seed 0", 200),
        ("conform MAXIMUM:float32 on npu, seed 1", 3),
    ]


def test_a_result_is_reused_only_while_all_that_it_depends_on_is_the_same(
    tmp_path, campaign, monkeypatch
):
    file = write_campaign(tmp_path / "a", [2, 3])
    assert tasks_run(campaign(file)) == 2
    first = report_of(file)
    file = shutil.move(tmp_path / "a", tmp_path / "b") / file.name
    shutil.rmtree(tmp_path / "b" / "out" / "tasks")
    assert tasks_run(campaign(file)) == 0
    assert report_of(file) == first

    assert tasks_run(campaign(write_campaign(file.parent, [2, 4]))) == 1
    assert len(list((file.parent / "out" / "tasks").iterdir())) == 2
    assert tasks_run(campaign(write_campaign(file.parent, [2, 4], inputs=2))) == 2
    assert tasks_run(campaign(write_campaign(file.parent, [2, 4], reference="cpu_llvm"))) == 2
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", "9")
    assert tasks_run(campaign(file)) == 2


def test_a_model_travels_once_for_all_its_tasks(tmp_path, campaign, npu, monkeypatch):
    sent, content = [], SourceFile.content
    monkeypatch.setattr(SourceFile, "content", lambda self: sent.append(self.name) or content(self))
    campaign(write_campaign(tmp_path, [2, 3], backends=["npu", "cpu_numpy"], inputs=3))
    assert sent == ["zoo/m0.tflite", "zoo/m1.tflite"]


def test_a_broken_model_costs_one_row(tmp_path, campaign, npu):
    file = write_campaign(tmp_path, backends=["npu", "cpu_numpy"], inputs=2)
    (tmp_path / "zoo" / "cut.tflite").write_bytes(add_then_maximum()[:90])
    (tmp_path / "zoo" / "gone.tflite").symlink_to("nowhere")

    assert campaign(file).status == 1

    cut, gone, *others = report_of(file)["results"]
    assert (cut["task"], cut["verdict"], cut["backend"]) == ("diff zoo/cut.tflite", "error", None)
    assert "cut off" in cut["summary"]
    assert "No such file" in gone["summary"]
    assert [result["verdict"] for result in others] == ["identical"] * 4


def test_nnpackages_are_models_as_folders_and_as_zips(tmp_path, campaign):
    file = write_campaign(tmp_path, [], models="zoo")
    files = {"metadata/MANIFEST": b'{"models": ["a.tflite"]}', "a.tflite": add_then_maximum()}
    with zipfile.ZipFile(tmp_path / "zoo" / "packed.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "zoo" / "deep" / "open")

    assert campaign(file).status == 0
    assert [r["subject"] for r in report_of(file)["results"]] == ["zoo/deep/open", "zoo/packed.zip"]


def test_real_inputs_go_to_the_model_they_are_named_for_or_else_to_all(tmp_path, campaign):
    file = write_campaign(tmp_path, [3, 4], inputs="data")
    picture_model = model_bytes([node("ABS", fed("float32", (1, 8, 8, 3), "x"))])
    (tmp_path / "zoo" / "vision.tflite").write_bytes(picture_model)
    (tmp_path / "data" / "m0").mkdir(parents=True)
    np.save(tmp_path / "data" / "m0" / "fits.npy", np.ones((1, 3), np.float32))
    np.save(tmp_path / "data" / "m0" / "misfit.npy", np.ones((1, 6), np.float32))
    Image.new("RGB", (20, 10), "red").save(tmp_path / "data" / "red.png")
    (tmp_path / "data" / "README.md").write_text("no input")
    campaign(file)

    results = report_of(file)["results"]
    assert [(r["subject"], r["variant"], r["verdict"]) for r in results] == [
        ("zoo/m0.tflite", "m0/fits.npy", "identical"),
        ("zoo/m0.tflite", "m0/misfit.npy", "error"),
        ("zoo/m1.tflite", "red.png", "declined"),
        ("zoo/vision.tflite", "red.png", "identical"),
    ]
    assert results[1]["summary"].startswith("m0/misfit.npy, as ")
    np.save(tmp_path / "data" / "m0" / "fits.npy", np.zeros((1, 3), np.float32))
    assert tasks_run(campaign(file)) == 1


def test_a_baseline_fails_only_on_what_is_newly_wrong(tmp_path, campaign, npu):
    file = write_campaign(tmp_path, [WRONG, WRONG, RIGHT], backends=["npu"])
    campaign(file)
    old = shutil.copy(tmp_path / "out" / "report.json", tmp_path / "old.json")
    fixed, broken = "diff zoo/m1.tflite on npu, seed 0", "diff zoo/m2.tflite on npu, seed 0"

    write_campaign(tmp_path, [WRONG, RIGHT, RIGHT], backends=["npu"])
    assert campaign(file, "--baseline", old).status == 0
    assert (report_of(file)["newly_wrong"], report_of(file)["newly_fixed"]) == ([], [fixed])
    assert b"<failure" not in (tmp_path / "out" / "junit.xml").read_bytes()

    write_campaign(tmp_path, [WRONG, RIGHT, WRONG], backends=["npu"])
    assert "also read" in campaign(file, "--baseline", tmp_path / "out").err
    ran = campaign(file, "--baseline", shutil.copytree(tmp_path / "out", tmp_path / "accepted"))
    assert ran.status == 1
    assert f"Newly wrong:\n  {broken}\n\n" in ran.out


def test_a_campaign_that_compares_nothing_has_not_passed(tmp_path, campaign, npu):
    file = write_campaign(tmp_path, backends=["npu"], models=None, ops=["ABS:float32"])
    assert campaign(file).status == 3
    assert b"<failure" in (tmp_path / "out" / "junit.xml").read_bytes()


def test_odd_names_stay_text_and_nothing_is_written_outside_out(tmp_path, campaign, npu):
    name = "<img src=x onerror=alert(1)> [red]\x1b[31m%2F#.tflite"
    file = write_campaign(tmp_path / "work", [], backends=["npu"], models=["../*.tflite"])
    (tmp_path / name).write_bytes(add_then_maximum((1, WRONG)))
    before = set(tmp_path.rglob("*"))

    ran = campaign(file)

    out = tmp_path / "work" / "out"
    assert all(path.is_relative_to(out) for path in set(tmp_path.rglob("*")) - before)
    assert "../<img src=x onerror=alert(1)> [red]\\x1b[31m" in ran.out
    assert "\x1b" not in ran.out
    assert not any("<img src=x" in page.read_text() for page in out.rglob("*.html"))
    assert "<img src=x" in ElementTree.parse(out / "junit.xml").find(".//testcase").get("name")
    assert (out / report_of(file)["groups"][0]["repro"] / "model.tflite").is_file()


def test_a_task_that_meets_an_accident_is_an_error_now_and_runs_again_later(
    tmp_path, campaign, monkeypatch
):
    def full_disk(report):
        raise OSError(28, "No space left on device")

    file = write_campaign(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("onert_core.campaign.work.diff_page", full_disk)
        assert "No space left" in campaign(file).out
    assert verdicts_of(file) == ["error"]
    assert campaign(file).status == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"backends": ["cpu_nunpy"]}, 'test cpu_nunpy: no backend is called "cpu_nunpy". Did you'),
        ({"ops": ["CONV2D"]}, 'no op is called "CONV2D". Did you mean "CONV_2D"?'),
    ],
)
def test_what_no_worker_has_is_refused_by_name(tmp_path, campaign, keys, message):
    ran = campaign(write_campaign(tmp_path, **keys), "--wait", 1)
    assert ran.status == 2
    assert message in ran.err


def test_a_model_that_changes_during_the_run_is_not_stored_under_its_old_digest(
    tmp_path, campaign, monkeypatch
):
    file, opened = write_campaign(tmp_path), run.open_store
    monkeypatch.setattr(
        run, "open_store", lambda out: write_campaign(tmp_path, [2]) and opened(out)
    )
    ran = campaign(file)
    assert ran.status == 2
    assert "m0.tflite changed during the campaign" in ran.err


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    ran = command("campaign", write_campaign(tmp_path))
    assert (ran.status, "pip install 'onert-core[dask]'" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", 1, "--scheduler", "tcp://127.0.0.1:1"], "Give one of them"),
        (["--scheduler", ""], "--scheduler is empty"),
    ],
)
def test_an_unclear_choice_of_cluster_is_refused(tmp_path, options, message):
    ran = command("campaign", write_campaign(tmp_path), *options)
    assert (ran.status, message in ran.err) == (2, True)
