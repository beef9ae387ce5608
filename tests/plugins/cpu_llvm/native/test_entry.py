"""Signals during a native run, and the check of NumPy's C interface."""

import ctypes
import signal
import time

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm import compiler
from onert_cpu_llvm.native import numpy_api
from onert_cpu_llvm.native.records import words
from support import constant
from support.compiled import Net, tensor

ONES = np.ones((1, 64, 48, 16), np.float32)


@pytest.fixture(scope="module")
def long_run():
    """50 wide convolutions that copy their input. They take well over 0.1 s on any machine."""
    taps = np.zeros((16, 31, 31, 16), np.float32)
    taps[:, 15, 15] = np.eye(16)
    net, x = Net(), tensor("float32", *ONES.shape)
    weights, bias = constant(taps), constant(np.zeros(16))
    for _ in range(50):
        x = net("CONV_2D", x, weights, bias, padding="SAME", stride_h=1, stride_w=1)
    return compiler.LlvmCompiler().compile(oc.Graph.cut(net.nodes), oc.Hints(1))


@pytest.fixture
def on_cpu_time():
    """Send the given handler a signal after 20 ms of CPU time."""
    before = signal.getsignal(signal.SIGVTALRM)

    def start(handler, interval=0):
        signal.signal(signal.SIGVTALRM, handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, interval)

    yield start
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


def test_an_interrupt_skips_the_remaining_calls_and_the_next_run_is_right(long_run, on_cpu_time):
    calls = long_run._image.record.call_count
    stamps = np.zeros((calls + 1, 2), np.int64)
    handled = []

    def interrupt(*_):
        handled.append(time.clock_gettime_ns(time.CLOCK_MONOTONIC))
        raise KeyboardInterrupt

    long_run._image.record.clock = stamps.ctypes.data
    try:
        with pytest.raises(KeyboardInterrupt):
            on_cpu_time(interrupt)
            long_run(ONES)
    finally:
        long_run._image.record.clock = 0
    assert 0 < (stamps @ (10**9, 1) < handled[0]).sum() < calls  # it came between two calls
    np.testing.assert_array_equal(long_run(ONES)[0], ONES)


def test_a_handler_that_raises_nothing_lets_the_run_finish(long_run, on_cpu_time):
    handled = []
    on_cpu_time(lambda *_: handled.append(None), interval=0.02)
    np.testing.assert_array_equal(long_run(ONES)[0], ONES)
    assert handled


class MovedData(ctypes.Structure):
    _fields_ = words("header type shape rank data strides base dtype flags")


@pytest.mark.parametrize(
    ("name", "wrong"), [("_ARRAY_TYPE", 3), ("_ABI_MAJOR", 3), ("ArrayObject", MovedData)]
)
def test_a_numpy_with_another_c_interface_is_refused(monkeypatch, name, wrong):
    assert numpy_api.new_like_array()
    monkeypatch.setattr(numpy_api, name, wrong)
    with pytest.raises(oc.BackendError, match="C interface of NumPy"):
        numpy_api.new_like_array()
