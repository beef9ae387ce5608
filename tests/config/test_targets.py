"""Who may name a library or a command."""

import os

import pytest

import onert_core as oc
from onert_core import config
from onert_core.demo import MODEL
from support import command

TABLE = '[backend.tool]\ncommand = ["touch", "ran"]\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "below").mkdir()
    (tmp_path / "onert-core.toml").write_text(TABLE)
    monkeypatch.chdir(tmp_path / "below")
    return tmp_path


@pytest.fixture
def as_another_user(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)


def test_the_users_own_file_runs_its_command_in_its_folder(folder):
    command("conform", "tool")
    assert (folder / "ran").exists()


def test_another_users_file_that_was_found_runs_nothing(folder, as_another_user):
    refused = command("conform", "tool")
    assert refused.status == 2
    assert "belongs to another user" in refused.err
    assert "belongs to another user" in command("config").out
    assert oc.Runner(MODEL, backends="cpu_numpy").placement
    assert not (folder / "ran").exists()


def test_another_users_file_may_be_named(folder, as_another_user):
    command("conform", "tool", "--config", folder / "onert-core.toml")
    assert (folder / "ran").exists()


def test_a_file_inside_a_package_runs_nothing(folder):
    (folder / "metadata").mkdir()
    (folder / "metadata/MANIFEST").write_text("{}")
    assert "part of an nnpackage" in command("conform", "tool").err
    assert not (folder / "ran").exists()


@pytest.mark.filterwarnings("ignore")
def test_a_packages_settings_cannot_make_a_backend(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = {"backend.tool.command": "touch ran", "command": "touch ran", "BACKENDS": "tool"}
    assert "tool" not in config.resolve(package={"config.cfg": lines}).backends
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('[backend.a]\nlibary = "x"', 'Did you mean "library"'),
        ("[backend.a]", "exactly one of"),
        ('[backend.a]\nlibrary = "x"\nserial = "y"', "exactly one of"),
        ('[backend.a]\nlibrary = "x"\nbaud = 9600', 'no effect without "serial"'),
        ('[backend.a]\nlibrary = "x"\ntimeout = nan', "expected a number above 0"),
        ("[backend.a]\ncommand = []", "expected a program"),
        ('[backend]\nlibrary = "x"', "a table needs a name"),
        ('[backend.cpu_numpy]\nlibrary = "x"', "is taken"),
        ('[backend."a,b"]\nlibrary = "x"', "cannot name a backend"),
    ],
)
def test_a_wrong_table_is_explained(folder, table, words):
    (folder / "onert-core.toml").write_text(table)
    with pytest.raises(oc.ConfigError, match=f"onert-core.toml, .backend.*{words}"):
        config.resolve()
