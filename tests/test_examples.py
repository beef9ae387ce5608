"""Install the examples as their README says, and run their own tests."""

import re
import shutil

from support import ROOT
from support.environment import Environment


def test_the_examples_install_and_pass_their_suites(tmp_path):
    environment = Environment(tmp_path / "venv")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    readme = (ROOT / "examples/README.md").read_text()
    printed = ""
    for command in re.search(r"```sh\n(.*?)```", readme, re.DOTALL)[1].splitlines():
        finished = environment.run(command, tmp_path)
        assert finished.returncode == 0, finished.stdout
        printed += finished.stdout
    assert "12 passed" in printed
    assert re.search(r"toy_npu +.*onert-toy-npu", printed)
