"""The tutorial for a C author, step by step."""

import os
import re
import subprocess
import sys
from pathlib import Path

from onert_core import c_abi
from support import ROOT, command
from support.c_targets import new_project


def make_test(folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    words = ["make", "test", "ARGS=--op MUL --cases 20 --graphs 0"]
    return subprocess.run(
        words, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


def test_the_tutorials_kernel_fails_until_it_is_mended(tmp_path):
    page = (ROOT / "docs/c-tutorial.md").read_text("utf-8")
    kernel, line = re.findall(r"^```c\n(.*?)^```$", page, re.M | re.S)
    source = new_project(tmp_path / "k") / "src/kernels.c"
    table = "const oc_kernel oc_kernels[] = {\n"
    source.write_text(source.read_text().replace(table, kernel + table + line))
    failed = make_test(tmp_path / "k")
    assert failed.returncode
    assert "unwritten" in failed.stdout
    assert list(tmp_path.glob("k/repros/*/model.tflite"))
    source.write_text(source.read_text().replace("size / 4 * 4", "size"))
    mended = make_test(tmp_path / "k")
    assert mended.returncode == 0, mended.stdout + mended.stderr


def test_c_files_replaces_an_old_header(tmp_path):
    (tmp_path / "onert_core.h").write_text("old")
    assert command("c-files", tmp_path).status == 0
    assert {path.name for path in tmp_path.iterdir()} == {
        "onert_core.h",
        "oc_server.c",
        "oc_host.c",
    }
    assert (tmp_path / "onert_core.h").read_bytes() == c_abi.HEADER.read_bytes()
