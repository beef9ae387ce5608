"""Signals during a native run, and the check of NumPy's C interface."""

import signal
import time

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm import compiler
from onert_cpu_llvm.native import numpy_api
from support.compiled import Net, tensor

ONES = np.ones((4096, 512), np.float32)


def identities(count):
    """A model of `count` products with the identity matrix, each of 2^30 multiplications."""
    net, x = Net(), tensor("float32", *ONES.shape)
    weights = tensor("float32", 512, 512).holding(np.eye(512, dtype=np.float32))
    for _ in range(count):
        x = net("FULLY_CONNECTED", x, weights)
    return compiler.LlvmCompiler().compile(oc.Graph.cut(net.nodes), oc.Hints(2))


@pytest.fixture(scope="module")
def long_run():
    return identities(60)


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


@pytest.mark.parametrize(
    ("name", "wrong"), [("_ARRAY_TYPE", 3), ("_ABI_MAJOR", 3), ("DATA_WORD", 4)]
)
def test_a_numpy_with_another_c_interface_is_refused(monkeypatch, name, wrong):
    assert numpy_api.new_like_array()
    monkeypatch.setattr(numpy_api, name, wrong)
    with pytest.raises(oc.BackendError, match="C interface of NumPy"):
        numpy_api.new_like_array()
