"""tests/test_tutorial.py installs the package and runs its suite."""

import tomllib

import pytest

from support import command


def test_a_name_with_a_hyphen_gives_an_importable_package(tmp_path):
    assert command("new-backend", "My-NPU2", "--dir", tmp_path).status == 0
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["onert_core"] == {"My-NPU2": "onert_my_npu2"}
    assert 'oc.Backend("My-NPU2")' in (tmp_path / "onert_my_npu2/__init__.py").read_text()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../npu", "cannot name a backend"),
        ("2fast", "cannot name a backend"),
        ("CPU_NumPy", "is taken by cpu_numpy"),
        ("core", "reserved"),
        ("cpu", "reserved"),
    ],
)
def test_a_name_that_cannot_work_is_refused(name, message, tmp_path):
    finished = command("new-backend", name, "--dir", tmp_path)
    assert finished.status == 2
    assert message in finished.err
    assert not list(tmp_path.iterdir())


def test_existing_work_is_never_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    finished = command("new-backend", "npu", "--dir", tmp_path)
    assert (finished.status, (tmp_path / "README.md").read_text()) == (2, "mine")
    assert "is not empty" in finished.err
