"""A virtual environment that sees this one's packages, and takes new ones without touching it."""

import os
import site
import subprocess
import sys
import venv

from support import needs

_COMMANDS = {"pip": "pip", "pytest": "pytest", "onert-core": "onert_core"}


class Environment:
    def __init__(self, folder):
        for module in ("pip", "hatchling", "editables"):
            needs(module)
        venv.create(folder, symlinks=True)
        version = f"python{sys.version_info.major}.{sys.version_info.minor}"
        lines = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
        (folder / "lib" / version / "site-packages/outer.pth").write_text("".join(lines))
        for command, module in _COMMANDS.items():
            script = folder / "bin" / command
            script.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -P -m {module} "$@"\n')
            script.chmod(0o755)
        self._variables = {
            "PATH": f"{folder}/bin{os.pathsep}{os.environ['PATH']}",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # which, oddly, means no isolation
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }

    def run(self, command, cwd):
        """Run a line of shell. Its `stdout` holds all that it printed."""
        return subprocess.run(
            command,
            shell=True,
            cwd=cwd,
            env=os.environ | self._variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
