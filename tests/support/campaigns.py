"""A zoo, a plugin with planted faults, and Dask processes on loopback, for campaigns' tests."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from support import add_then_maximum

RIGHT, WRONG, KILLS, HANGS, WAITS = 4, 5, 7, 9, 11
"""What the plugin does with a MAXIMUM of so many values."""

_PLUGIN = f"""
import os, signal, time
from pathlib import Path

import numpy as np

import onert_core as oc

npu = oc.Backend("npu")
gate = Path(__file__).with_name("gate")


@npu.kernel("MAXIMUM", dtypes=["float32"])
def maximum(node):
    def run(a, b):
        if a.size == {KILLS}:
            os.kill(os.getpid(), signal.SIGKILL)
        while a.size == {HANGS} or (a.size == {WAITS} and gate.exists()):
            (gate.parent / f"waiting-{{os.getpid()}}").touch()
            time.sleep(0.05)
        return np.maximum(a, b) + (a.size == {WRONG})

    return run


@oc.hookimpl
def register_backends(register):
    register(npu)
"""


def install_plugin(site, version="1.0", more_code=""):
    """The environment of a process that has the backend `npu`."""
    info = site / "npu_plugin-0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: npu-plugin\nVersion: {version}\n")
    (info / "entry_points.txt").write_text("[onert_core]\nnpu = npu_plugin\n")
    (site / "npu_plugin.py").write_text(_PLUGIN + more_code)
    paths = filter(None, [str(site), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def without_onert_core(site):
    """The environment of a process that has Dask alone."""
    site.mkdir(exist_ok=True)
    (site / "onert_core.py").write_text("raise ModuleNotFoundError('No module named onert_core')")
    return os.environ | {"PYTHONPATH": str(site)}


def write_campaign(folder, sizes=(RIGHT,), **keys):
    """A campaign over one model for each of the sizes, with `keys` in place of the usual ones."""
    (folder / "zoo").mkdir(parents=True, exist_ok=True)
    for position, size in enumerate(sizes):
        (folder / "zoo" / f"m{position}.tflite").write_bytes(add_then_maximum((1, size)))
    keys = {"backends": ["cpu_numpy"], "out": "out", "models": ["zoo/*"]} | keys
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
    (folder / "campaign.toml").write_text("".join(lines))
    return folder / "campaign.toml"


def report_of(file):
    return json.loads((file.parent / "out" / "report.json").read_text())


def verdicts_of(file):
    return [result["verdict"] for result in report_of(file)["results"]]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def waiting_process(site):
    """The id of the process in which the plugin has come to wait or hang."""
    marker = until(lambda: next(site.glob("waiting-*"), None))
    return int(marker.name.removeprefix("waiting-"))


class Processes:
    """Each runs in a folder and a process group of its own, and is ended with the test."""

    def __init__(self, root):
        self._root, self._started = root, []

    def start(self, *arguments, env=None, **options):
        folder = self._root / f"process-{len(self._started)}"
        folder.mkdir()
        env = (env or os.environ) | {"TMPDIR": str(folder)}
        command = [sys.executable, "-m", *map(str, arguments)]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        self._started.append(
            subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **options)
        )
        return self._started[-1]

    def driver(self, *arguments, env=None):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A shell's background job ignores Ctrl-C, and so would its children.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return self.start("onert_core", "campaign", *arguments, env=env, **streams)
        finally:
            signal.signal(signal.SIGINT, before)

    def scheduler(self):
        file, env = self._root / "scheduler.json", without_onert_core(self._root / "bare")
        ports = "--host", "127.0.0.1", "--port", 0, "--dashboard-address", "127.0.0.1:0"
        process = self.start(
            "dask", "scheduler", *ports, "--no-dashboard", "--scheduler-file", file, env=env
        )

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        return process, until(address)

    def worker(self, address, env=None):
        ports = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        return self.start("dask", "worker", address, *ports, "--nthreads", 1, "--no-nanny", env=env)

    def end(self):
        for process in self._started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:
                pass
