import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import onert_core as oc
from onert_core.runtime.isolation.proxy import isolate, renew_workers
from onert_core.runtime.steps import prepare
from onert_core.util.errors import Crashed
from support import fed, model_bytes, node, unruly
from support.installed import install, run_python, start_python

X = np.arange(-4, 4, dtype=np.float32)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(tmp_path_factory.mktemp("site"), unruly.__file__)


@pytest.fixture
def backend(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    return isolate("unruly")


def compiled(backend, op):
    return prepare(backend, oc.Graph.cut([node(op, fed("float32", [8]))]))


def chain(*ops):
    nodes = [node(ops[0], fed("float32", [8]))]
    for op in ops[1:]:
        nodes.append(node(op, *nodes[-1].outputs))
    return model_bytes(nodes)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_each_fault_is_one_ops_verdict_and_the_rest_go_on(backend):
    model = chain("NEG", "ABS", "FLOOR", "CEIL", "ABS", "SIN")
    ops = oc.diff(model, [backend]).backends["unruly"].ops
    verdicts = [op.verdict for op in ops]
    assert verdicts == ["crashed", "identical", "crashed", "error", "identical", "declined"]
    assert "SIGSEGV" in ops[0].summary
    assert "lane overflow \\x1b[2J" in ops[0].summary
    assert ops[0].summary.count("shadow bytes") == 200
    assert "exited with status 7" in ops[2].summary
    assert "ZeroDivisionError" in ops[3].summary


def test_a_hang_is_a_timeout_and_its_processes_end(site, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("UNRULY_PIDS", str(tmp_path / "pids"))
    ops = oc.diff(chain("EXP", "ABS"), [isolate("unruly", 4)]).backends["unruly"].ops
    assert [op.verdict for op in ops] == ["timeout", "identical"]
    _, *worker_and_helper = (tmp_path / "pids").read_text().split()
    wait_until(lambda: all(map(has_ended, worker_and_helper)))


def test_one_worker_is_reused_until_it_is_renewed(backend):
    worker_id = compiled(backend, "SQUARE")
    first, second = worker_id(X)[0][0], compiled(backend, "SQUARE")(X)[0][0]
    renew_workers()
    assert os.getpid() != first == second != worker_id(X)[0][0]


def test_what_was_compiled_before_a_crash_runs_after_it(backend):
    absolute = compiled(backend, "ABS")
    with pytest.raises(Crashed):
        compiled(backend, "NEG")(X)
    assert absolute(X)[0].tolist() == [4, 3, 2, 1, 0, 1, 2, 3]


def test_threads_each_get_their_own_answer(backend):
    runs = [compiled(backend, "ABS") for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: runs[n](np.full(8, -n, np.float32))[0][0], range(40))
    assert list(answers) == list(range(40))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_gets_a_worker_of_its_own(backend):
    worker_id = compiled(backend, "SQUARE")
    ours = worker_id(X)[0][0]
    if (child := os.fork()) == 0:
        try:
            os._exit(int(worker_id(X)[0][0] == ours))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert worker_id(X)[0][0] == ours


def test_a_reused_buffer_is_seen_behind_a_worker(backend):
    (result,) = oc.conform(backend, "ROUND").results
    assert result.verdict == "wrong"
    assert "reuses an output buffer" in result.summary


def test_a_crash_on_freeing_a_kernel_is_blamed_on_its_own_case(backend):
    (result,) = oc.conform(backend, "SIGN").results
    assert (result.summary, result.values <= 4) == ("unruly exited with status 9.", True)


def test_a_crash_is_shrunk_and_its_repro_fails_without_killing_pytest(site, tmp_path):
    arguments = ["conform", "unruly", "--op", "NEG,ABS", "--cases", 20]
    status, printed = run_python(site, "-m", "onert_core", *arguments, "--repro", tmp_path)
    assert status == 1
    assert "input 0: float32[5]" in printed
    assert "1 crashed, 1 identical" in printed
    status, printed = run_python(site, "-m", "pytest", cwd=tmp_path)
    assert status == 1
    assert "crashed: unruly was killed by SIGSEGV" in printed


def test_diff_isolates_an_outside_plugin_unless_told_not_to(site, tmp_path):
    (tmp_path / "model.tflite").write_bytes(chain("NEG"))
    arguments = ["-m", "onert_core", "diff", "model.tflite", "-b", "unruly"]
    status, printed = run_python(site, *arguments, cwd=tmp_path)
    assert (status, "crashed op 0 NEG" in printed) == (1, True)
    status, printed = run_python(site, *arguments, "--in-process", cwd=tmp_path)
    assert (status, "in crash_on_long_rows" in printed) == (-signal.SIGSEGV, True)


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_outlives_its_parent(site, tmp_path, monkeypatch, ending, status):
    pids, model = tmp_path / "pids", tmp_path / "model.tflite"
    monkeypatch.setenv("UNRULY_PIDS", str(pids))
    model.write_bytes(chain("EXP"))
    arguments = ["diff", model, "-b", "unruly", "--isolate", "unruly"]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with start_python(site, "-m", "onert_core", *arguments) as parent:
        signal.signal(signal.SIGINT, before)
        wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
        parent.send_signal(ending)
        assert "Traceback" not in parent.stdout.read()
    assert parent.returncode == status
    wait_until(lambda: all(map(has_ended, pids.read_text().split())))


def test_a_backend_that_is_not_installed_cannot_be_isolated():
    with pytest.raises(oc.ConfigError, match="no backend is called"):
        oc.diff(chain("ABS"), [isolate("nowhere")])
    with pytest.raises(oc.ConfigError, match="must be installed as a plugin"):
        oc.diff(chain("ABS"), [oc.Backend("loose")], isolate=True)
