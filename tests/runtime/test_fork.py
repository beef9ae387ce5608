import os
import signal
import threading
import time

import numpy as np
import pytest

import onert_core as oc
from onert_core.plugin import registry
from support import fed, model_bytes, node

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

X = np.float32([1, -2])
NEGATE = model_bytes([node("NEG", fed("float32", X.shape))])


def run_model(backend):
    runner = oc.Runner(NEGATE, [backend])
    return lambda: runner.run([X])[0]


def run_as_the_reference(backend):
    runner = oc.Runner(NEGATE, ["cpu_numpy"], check=backend)
    return lambda: runner.run([X])[0]


def run_eagerly(backend):
    def run():
        with oc.use([backend]):
            return oc.ops.neg(X)

    return run


@pytest.mark.parametrize("prepare", [run_model, run_as_the_reference, run_eagerly])
def test_a_child_can_run_what_another_thread_was_running_at_the_fork(prepare):
    started, finish = threading.Event(), threading.Event()

    def negate(x):
        if not started.is_set():
            started.set()
            finish.wait(20)
        return -x

    backend = oc.Backend("slow")
    backend.kernel("NEG")(lambda node: negate)
    run = prepare(backend)
    thread = threading.Thread(target=run)
    thread.start()
    assert started.wait(20)
    if not (child := os.fork()):
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(10)
            status = int(run().tolist() != [-1, 2])
        finally:
            os._exit(status)
    finish.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


def test_a_fork_waits_for_a_plugin_that_another_thread_is_loading(monkeypatch):
    started, backend = threading.Event(), oc.Backend("slow")

    def register_kernels(self, backend):
        started.set()
        time.sleep(0.1)
        backend.kernel("NEG")(lambda node: np.negative)

    monkeypatch.setattr(registry.Registry, "_register_kernels", register_kernels)
    thread = threading.Thread(target=registry.Registry().load, args=(backend,))
    thread.start()
    assert started.wait(20)
    if not (child := os.fork()):
        os._exit(int("NEG" not in backend.kernels))
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
