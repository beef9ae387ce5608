"""A plugin whose every op fails in its own way, apart from ABS. Only a worker may run it."""

import ctypes
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

import onert_core as oc

backend = oc.Backend("unruly")


def runs(op):
    def register(run):
        backend.kernel(op, dtypes="float32")(lambda node: run)

    return register


runs("ABS")(np.abs)
runs("FLOOR")(lambda x: os._exit(7))
runs("CEIL")(lambda x: 1 / 0)
runs("SQUARE")(lambda x: np.full_like(x, os.getpid()))


@runs("NEG")
def crash_on_long_rows(x):
    if x.ndim and x.shape[-1] > 4:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        print("lane overflow \x1b[2J", file=sys.stderr)
        print("shadow bytes\n" * 200, end="legend\n", file=sys.stderr)
        ctypes.string_at(0)
    return -x


@runs("EXP")
def hang_in_native_code(x):
    helper = subprocess.Popen(["sleep", "600"])
    if report := os.environ.get("UNRULY_PIDS"):
        Path(report).write_text(f"{os.getppid()} {os.getpid()} {helper.pid}\n")
    ctypes.PyDLL(None).sleep(600)  # with the GIL held


@backend.kernel("ROUND", dtypes="float32")
def reuse_buffer(node):
    buffer = np.empty(node.outputs[0].shape, np.float32)
    return lambda x: np.rint(x, out=buffer)


@backend.kernel("SIGN", dtypes="float32")
class CrashWhenFreed:
    def __init__(self, node):
        self.hurt = False

    def __call__(self, x):
        self.hurt = x.size > 2
        return np.sign(x)

    def __del__(self):
        if self.hurt:
            os._exit(9)


@oc.hookimpl
def register_backends(register):
    register(backend)
