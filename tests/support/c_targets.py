"""C projects for tests: the scaffold, and the scaffold with a kernel whose bugs can be chosen."""

import re
import shutil
import tomllib

import numpy as np

import onert_core as oc
from onert_core.runtime.steps import run_node
from onert_core.spec.nodes import make_node
from onert_core.specs import builtin_specs
from support import ROOT, command, fed
from support.c_tools import needs_programs, run_tool

PLANTED = ROOT / "tests/targets/planted.c"
BUGS = re.findall(r"\w+", re.search(r"enum \{(.*?)\}", PLANTED.read_text(), re.S)[1])
CODES = np.arange(-90, 100, 10, dtype=np.int8)


def new_project(folder, kernels=None):
    needs_programs("make", "cc")
    assert command("new-backend", "k", "--language", "c", "--dir", folder).status == 0
    if kernels:
        shutil.copy(kernels, folder / "src/kernels.c")
    return folder


def build(folder, target="host", *variables):
    if target != "host":
        needs_programs("arm-none-eabi-gcc", "qemu-system-arm")
    run_tool("make", "-C", folder, "build", f"TARGET={target}", *variables)


def backend_in(folder, target="host", **settings):
    """The scaffold's backend for this target, made in Python."""
    if target == "host":
        return oc.c_backend("k", library=folder / "build/libkernels.so", **settings)
    table = tomllib.loads((folder / "onert-core.toml").read_text())["backend"]["k_m55"]
    image = folder / table["symbols"]
    return oc.c_backend("k", command=[*table["command"][:-1], image], symbols=image, **settings)


def relu_node(bug="NONE", size=CODES.size):
    quantization = oc.Quantization.of(1.0, BUGS.index(bug))
    x = fed("qint8", (size,), "x", quantization=quantization)
    return make_node(builtin_specs()["RELU"](), [x], ["qint8"], quantization)


def run_bug(backend, bug="NONE"):
    """Run the planted kernel, and check its result if it gives one."""
    (result,) = run_node(backend, relu_node(bug), [CODES])
    assert result.tolist() == np.maximum(CODES, BUGS.index(bug)).tolist()
