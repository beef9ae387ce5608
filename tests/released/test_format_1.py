"""What users stored with the first release still opens and works.

That release wrote the files in `format_1/`. Never write them again: add a folder for a new format.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import onert_core as oc
from onert_core import config
from onert_core.campaign.store import open_store
from support import command, needs
from support.installed import install, run_python


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A copy of the files as the working folder. Its `site` holds the backend `npu`."""
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "files")
    (folder / "site").mkdir()
    install(folder / "site", folder / "npu.py")
    (folder / "npu.py").unlink()
    monkeypatch.chdir(folder)
    return folder


def run(files, line):
    return run_python(files / "site", "-m", *line.split(), cwd=files)


def fix_the_backend(files):
    plugin = files / "site/npu.py"
    plugin.write_text(plugin.read_text().replace("ERROR = 1", "ERROR = False"))


def read(path):
    return json.loads(Path(path).read_text())


def keys(value, path=""):
    """The path of every key in a JSON value."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, path)}
    if isinstance(value, dict):
        return {path} | {key for name in value for key in keys(value[name], f"{path}/{name}")}
    return {path}


def test_a_config_file_gives_each_of_its_settings(files, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_CONFIG", "config.toml")
    settings = config.resolve()
    assert (settings.backends, settings.threads) == (("cpu_llvm", "cpu_numpy"), 1)
    assert settings.check == oc.Check("cpu_numpy")
    assert {str(rule.pattern): rule.backends for rules in settings.rules for rule in rules} == {
        "@12": ("litert",),
        "FULLY_CONNECTED:qint8": ("cpu_numpy",),
        "CONV_2D": ("cpu_torch",),
        "*:int64": ("cpu_numpy",),
    }


def test_a_file_from_tune_chooses_the_backends(files):
    finished = command("config", "--config", "tuned.toml")
    (line,) = [line for line in finished.out.splitlines() if line.startswith("backends")]
    assert "tuned.toml" in line
    assert command("run", "zoo/model.tflite", "--config", "tuned.toml").status == 0


def test_repros_fail_until_the_backend_is_fixed(files):
    _, printed = run(files, "pytest -q diff-repro conform-repro")
    assert "2 failed" in printed
    assert printed.count("AssertionError: npu") >= 2, printed
    fix_the_backend(files)
    status, printed = run(files, "pytest -q diff-repro conform-repro")
    assert (status, "2 passed" in printed) == (0, True), printed


@pytest.mark.parametrize(
    ("report", "line", "status"),
    [
        ("diff.json", "diff zoo/model.tflite -b npu", 1),
        ("conform.json", "conform npu --cases 5", 1),
        ("bench.json", "bench zoo/model.tflite -b cpu_numpy --seconds 0.01", 0),
    ],
)
def test_a_json_report_has_every_key_that_it_had(files, report, line, status):
    found, printed = run(files, f"onert_core {line} --json new.json")
    assert found == status, printed
    assert keys(read(report)) - keys(read("new.json")) == set()
    assert read("new.json")["format"] == 1


def test_a_campaigns_state_gives_every_result_whole(files):
    with closing(sqlite3.connect("out/state.sqlite")) as database:
        rows = database.execute("SELECT task, fingerprint, files FROM results").fetchall()
    with open_store(files / "out") as store:
        stored = [store.load(SimpleNamespace(name=name, fingerprint=key)) for name, key, _ in rows]
    assert [output.files for output in stored] == [zipped for _, _, zipped in rows]
    loaded = {output.result.task: output.result.to_json() for output in stored}
    reported = read("out/report.json")["results"]
    assert len(loaded) == len(reported) == 3
    for old in reported:
        new = loaded[old["task"]]
        for failure, now in zip(old.pop("failures"), new["failures"], strict=True):
            assert failure.items() <= now.items()
        assert old.items() <= new.items()


def test_a_campaign_continues_on_its_state_and_finds_nothing_new_against_its_baseline(files):
    needs("distributed")
    shutil.copy("out/report.json", "old.json")
    status, printed = run(
        files, "onert_core campaign campaign.toml --workers 1 --baseline old.json"
    )
    assert (status, "damaged-1" in printed) == (0, False), printed
    old, new = read("old.json"), read("out/report.json")
    assert (new["newly_wrong"], new["newly_fixed"], new["counts"]) == ([], [], old["counts"])
    assert {key for key in keys(old) - keys(new) if "/versions/" not in key} == set()
    assert [group["count"] for group in new["groups"]] == [g["count"] for g in old["groups"]]
