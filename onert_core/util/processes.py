"""Start Python child processes."""

import os
import signal
import subprocess
import sys
from typing import Any


def start_python(module: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    """Call `main` of `module` in a new process, with the arguments as strings.

    The child imports from the same folders as this process. `options` are those of `Popen`,
    except that `env` holds only the variables to add.
    """
    program = f"import sys; from {module} import main; main(*sys.argv[1:])"
    command = [sys.executable, "-P", "-u", "-c", program, *map(str, arguments)]
    folders = filter(None, [*map(os.path.abspath, sys.path), os.environ.get("PYTHONPATH")])
    added = {"PYTHONPATH": os.pathsep.join(folders), **options.pop("env", {})}
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(command, env=os.environ | added, **options)


def describe_exit(status: int) -> str:
    """How a process with this `returncode` ended, such as "exited with status 3"."""
    if status >= 0:
        return f"exited with status {status}"
    names = {int(known): known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, -status)} ({signal.strsignal(-status)})"
