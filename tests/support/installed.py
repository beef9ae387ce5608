"""Plugins that look installed to any Python that has their folder on its path."""

import os
import subprocess
import sys
from pathlib import Path


def install(site, module):
    """Give the file `module` an entry point, and a copy in the folder `site`."""
    name = Path(module).stem
    (site / f"{name}.py").write_text(Path(module).read_text())
    info = site / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[onert_core]\n{name} = {name}\n")
    return site


def start_python(site, *arguments, cwd=None):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(site), "COLUMNS": "200"},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run_python(site, *arguments, cwd=None):
    """The exit status, and all that it printed."""
    with start_python(site, *arguments, cwd=cwd) as process:
        printed = process.stdout.read()
    return process.returncode, printed
