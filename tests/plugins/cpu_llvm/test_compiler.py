"""Instruction sets, guards, and what a long compile looks like from outside."""

import os
import pty
import signal
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm.building import build
from onert_cpu_llvm.lowering import LOWERINGS, Lowering, Routine
from onert_cpu_llvm.target import NAMES, foreign_target, host_target
from support import arm
from support.compiled import SETS, Net, assert_agrees, tensor

SAMPLE = [
    *("ADD:q*", "MUL:qint8", "CAST:float16", "QUANTIZE:float32", "GELU:float32", "SELECT_V2:int64"),
    *("SOFTMAX:float32", "SOFTMAX:qint8", "AVERAGE_POOL_2D:qint8", "ARG_MAX:float32"),
    *("MIRROR_PAD:qint8", "CUMSUM:float32", "INSTANCE_NORM", "ROPE", "RFFT2D"),
]


def assert_conforms(backend, ops=SAMPLE, **counts):
    report = oc.conform(backend, ops, **counts)
    assert not [result.details for result in report.results if result.verdict.failed]
    assert sum(result.compared for result in report.results) >= len(report.results)


@pytest.mark.parametrize("name", SETS)
def test_each_set_that_this_processor_runs_conforms_between_guards(name, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_ISA", name)
    monkeypatch.setenv("ONERT_CORE_GUARD", "1")
    assert host_target().name == name
    assert_conforms("cpu_llvm", cases=3, graphs=10, seed=SETS.index(name))


@pytest.mark.skipif(not arm.QEMU, reason="qemu-aarch64 is not installed")
@pytest.mark.parametrize("name", ["neon", "plain"])
def test_arm_code_conforms_under_qemu(name):
    ops = ["CONV_2D", "DEPTHWISE_CONV_2D:qint8", "HARD_SWISH:qint8", *SAMPLE[:8]]
    assert_conforms(arm.backend(name), ops, cases=2, graphs=5)


@pytest.mark.parametrize("name", NAMES)
def test_each_set_compiles_on_any_processor(name):
    net = Net()
    net("HARD_SWISH", net.conv(tensor("qint8", 1, 8, 8, 16), 16, 3))
    code = b"".join(build(oc.Graph.cut(net.nodes), foreign_target(name), oc.Hints()).objects)
    assert code.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe"))
    if name == "neon":
        words = np.frombuffer(code, "<u4", len(code) // 4)
        assert (words & 0xFFC0F400 == 0x4F80E000).any() or (words & 0xFFE0FC00 == 0x4E809400).any()


def test_a_misspelt_set_is_refused_with_the_names(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_ISA", "avx3")
    net = Net()
    net("NEG", tensor("float32", 4))
    with pytest.raises(oc.Error, match=r'ONERT_CORE_ISA.*"avx3".*avx2, neon, plain'):
        oc.Runner(net.model())


@dataclass(frozen=True)
class Overrun(Routine):
    def emit(self, pointers, scratch, begin, end):
        pointers[0][16] = 0


class Overrunning(Lowering):
    def lower(self, site):
        site.call(Overrun(), site.write(self.node.outputs[0]))


def test_guards_catch_a_write_past_a_result(monkeypatch, tmp_path):
    monkeypatch.setenv("ONERT_CORE_GUARD", "1")
    monkeypatch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(LOWERINGS["NEG"], "float32", Overrunning)
    net = Net()
    net("NEG", tensor("float32", 4))
    with pytest.raises(oc.BackendError, match="wrote outside output 0"):
        assert_agrees(net.model())


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)


def test_a_long_compile_shows_progress_and_stops_at_ctrl_c(tmp_path):
    net = Net()
    for length in range(100, 1300):  # each is a layer of its own
        net("SOFTMAX", tensor("float32", 2, length))
    (model := tmp_path / "long.tflite").write_bytes(net.model())
    terminal, screen = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "onert_core", "run", model],
        stdout=subprocess.DEVNULL,
        stderr=screen,
        env=os.environ | {"ONERT_CORE_CACHE_DIR": str(tmp_path), "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    os.close(screen)
    try:
        read_until(terminal, b"Compiling")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    finally:
        process.kill()
        os.close(terminal)
    assert not list(tmp_path.glob("cpu_llvm/*.p*"))  # no program, and no partial file
