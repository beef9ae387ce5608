import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import onert_core as oc
from support import constant, fed, model_bytes, needs, node

X = np.ones((64, 64), np.float32)
NEGATE = model_bytes([node("NEG", fed("float32", X.shape))])


def blas_threads():
    return {each["num_threads"] for each in ThreadpoolController().select(user_api="blas").info()}


def negate_after(action):
    backend = oc.Backend("probe")
    backend.kernel("NEG")(lambda node: lambda x: (action(), -x)[1])
    return backend


@pytest.fixture
def four_blas_threads():
    with threadpool_limits(4, "blas"):
        if blas_threads() != {4}:
            pytest.skip("threadpoolctl cannot control this BLAS")
        yield


@pytest.mark.parametrize(("threads", "expected"), [(1, 1), (2, 2), (8, 4)])
def test_blas_is_limited_only_while_a_kernel_runs(four_blas_threads, threads, expected):
    seen = []
    backend = negate_after(lambda: seen.append(blas_threads()))
    oc.Runner(NEGATE, [backend], threads=threads).run([X])
    with oc.use([backend], threads=threads):
        oc.ops.neg(X)
    assert seen == [{expected}] * 2
    assert blas_threads() == {4}


def test_blas_is_restored_after_a_kernel_fails(four_blas_threads):
    with pytest.raises(oc.BackendError):
        oc.Runner(NEGATE, [negate_after(lambda: 1 / 0)]).run([X])
    assert blas_threads() == {4}


def test_overlapping_runs_restore_blas_when_the_last_one_ends(four_blas_threads):
    started, finish = threading.Event(), threading.Event()
    slow = oc.Runner(NEGATE, [negate_after(lambda: (started.set(), finish.wait(20)))])
    thread = threading.Thread(target=slow.run, args=([X],))
    oc.Runner(NEGATE, [negate_after(lambda: (thread.start(), started.wait(20)))], threads=2).run(
        [X]
    )
    meanwhile = blas_threads()
    finish.set()
    thread.join()
    assert (meanwhile, blas_threads()) == ({1}, {4})


def test_torch_uses_only_the_calling_thread_and_keeps_its_own_setting(tmp_path):
    needs("torch")
    weights = constant(np.ones((512, 512)))
    model = tmp_path / "model.tflite"
    model.write_bytes(model_bytes([node("FULLY_CONNECTED", fed("float32", (512, 512)), weights)]))
    script = f"""
import os, signal, time, numpy as np, onert_core as oc, torch
torch.set_num_threads(2)
runner, x = oc.Runner({str(model)!r}, "cpu_torch", threads=1), np.ones((512, 512), "f")
runner.run([x])
everyone, mine = time.process_time(), time.thread_time()
for _ in range(20):
    runner.run([x])
print((time.thread_time() - mine) / (time.process_time() - everyone), torch.get_num_threads())

runner = oc.Runner({str(model)!r}, "cpu_torch", threads=2)
runner.run([x])
if not os.fork():
    signal.alarm(20)
    os._exit(int(runner.run([x])[0][0, 0] != 512))
print(os.wait()[1])
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    share, setting, status_of_forked_child = printed.split()
    assert float(share) > 0.8
    assert (setting, status_of_forked_child) == ("2", "0")
