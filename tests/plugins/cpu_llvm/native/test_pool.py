import ctypes
import multiprocessing
import platform
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import onert_core as oc
from onert_core.inputs import random_inputs
from onert_cpu_llvm import compiler
from onert_cpu_llvm.plan import calls
from support.compiled import Net, assert_agrees, tensor


@pytest.fixture(autouse=True)
def _threads_for_any_layer(monkeypatch, tmp_path_factory):
    monkeypatch.setattr(compiler, "usable_cores", lambda: 8)
    monkeypatch.setattr(calls, "_CYCLES_PER_THREAD", 1)
    monkeypatch.setenv("ONERT_CORE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "split"))


def network(kind="qint8"):
    net = Net()
    x = net.conv(net.conv(tensor(kind, 1, 13, 11, 3), 24, 3), 24, 3, depthwise=True)
    x = net("MAX_POOL_2D", x, filter_height=2, filter_width=2, stride_h=1, stride_w=1)
    x = net("HARD_SWISH", net("RESIZE_BILINEAR", x, [17, 9]))
    net("REDUCE_MAX", net("TRANSPOSE", x, [0, 1, 3, 2]), [3])
    return net


def runner_and_case(threads=3):
    model = network().model()
    runner = oc.Runner(model, backends=["cpu_llvm"], threads=threads)
    arrays = random_inputs(runner.inputs)
    return runner, arrays, oc.Runner(model, backends=["cpu_numpy"]).run(arrays)[0]


@pytest.mark.parametrize(("kind", "threads"), [("qint8", 2), ("qint8", 7), ("float32", 3)])
def test_results_do_not_depend_on_the_number_of_threads(kind, threads, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_GUARD", "1")
    net = network(kind)
    assert max(call.parts for call in net.plan(threads).schedule.calls) == threads
    assert_agrees(net.model(), threads=threads)


def test_a_small_layer_stays_on_one_thread(monkeypatch):
    monkeypatch.undo()
    net = Net()
    net("NEG", tensor("float32", 1000))
    assert [call.parts for call in net.plan(threads=4).schedule.calls] == [1]


def test_eager_calls_split_without_a_gap():
    with oc.use(backends=["cpu_llvm"], threads=3):
        for shape in ((3 * 4096 + 5,), (7, 5, 33)):
            a = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
            np.testing.assert_array_equal(oc.ops.sub(a, a[-1:]), a - a[-1:])


def test_runners_in_several_threads_share_the_pool():
    def check(case):
        runner, arrays, wanted = case
        return all(np.array_equal(runner.run(arrays)[0], wanted) for _ in range(100))

    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(check, [runner_and_case() for _ in range(3)]))


def test_python_runs_while_native_code_does():
    """With no switch of threads by the clock, only a released GIL lets the other thread count."""
    runner, arrays, _ = runner_and_case()
    interval, ticks, done = sys.getswitchinterval(), [], threading.Event()

    def count():
        while not done.wait(0.001):
            ticks.append(None)

    counter = threading.Thread(target=count)
    sys.setswitchinterval(1000)
    try:
        counter.start()
        before, deadline = len(ticks), time.monotonic() + 30
        while len(ticks) == before and time.monotonic() < deadline:
            runner.run(arrays)
        assert len(ticks) > before
    finally:
        sys.setswitchinterval(interval)
        done.set()
        counter.join()


def in_forked_child(action):
    child = multiprocessing.get_context("fork").Process(target=action)
    child.start()
    child.join(120)
    child.kill()
    return child.exitcode


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_forked_child_starts_workers_of_its_own_which_sleep_when_idle():
    runner, arrays, wanted = runner_and_case()
    runner.run(arrays)

    def states():
        tasks = Path("/proc/self/task").iterdir()
        return sorted((task / "stat").read_text().rpartition(")")[2].split()[0] for task in tasks)

    def child():
        for _ in range(2):
            np.testing.assert_array_equal(runner.run(arrays)[0], wanted)
            while states() != ["R", "S", "S"]:
                time.sleep(0.01)

    assert in_forked_child(child) == 0


# By processor: the 32-bit word of glibc's fenv_t, and its bits for flush-to-zero and rounding up.
FLOAT_MODES = {"x86_64": (7, 0x8040, 0x4000), "aarch64": (0, 1 << 24, 1 << 22)}


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or platform.machine() not in FLOAT_MODES,
    reason="it sets the floating-point mode through glibc",
)
def test_workers_follow_the_callers_floating_point_mode():
    word, flush, upward = FLOAT_MODES[platform.machine()]
    libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(state)
    default, tiny = state[word], np.full(1 << 21, 1.25 * 2.0**-74, np.float32)
    net = Net()
    net("SQUARE", tensor("float32", tiny.size))
    runner = oc.Runner(net.model(), backends=["cpu_llvm"], threads=3)
    # The square is 3.125 times the smallest denormal, whose bits are 1.
    for mode, bits in [(flush, 0), (0, 3), (upward, 4), (0, 3)] * 10:
        state[word] = default | mode
        libm.fesetenv(state)
        try:
            (result,) = runner.run([tiny])
        finally:
            state[word] = default
            libm.fesetenv(state)
        assert (result.view(np.uint32) == bits).all()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_another_thread_holds_the_pool_runs():
    (busy, arrays, wanted), (idle, *_) = runner_and_case(), runner_and_case()
    done = threading.Event()

    def serve():
        while not done.is_set():
            busy.run(arrays)

    def child():
        np.testing.assert_array_equal(idle.run(arrays)[0], wanted)

    server = threading.Thread(target=serve)
    server.start()
    try:
        assert [in_forked_child(child) for _ in range(5)] == [0] * 5
    finally:
        done.set()
        server.join()
