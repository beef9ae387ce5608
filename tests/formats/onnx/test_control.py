import numpy as np
import pytest

import onert_core as oc
from support.onnx_text import BRANCH, FUNCTIONS, LOOP, SCAN, assert_agrees, runner

X = np.float32([1, -2])
BACKENDS = pytest.mark.parametrize("backends", ["cpu_numpy", "cpu_llvm,cpu_numpy"])


@BACKENDS
def test_a_branch_reads_values_and_initializers_from_outside(backends):
    samples = [[x, np.array(flag)] for x in (X, X[:1]) for flag in (True, False)]
    assert_agrees(BRANCH, *samples, backends=backends)


def test_branches_may_differ_in_rank():
    text = """g(float[N] x, bool flag) => (y) {
        z = If(flag) <then_branch = a() => (float[] p) { p = Flatten(x) },
                      else_branch = b() => (float[] q) { q = Identity(x) }>
        y = Transpose(z)
    }""".replace("float[] ", "")
    opened = runner(text, "cpu_numpy")
    assert [opened.run([X, flag])[0].shape for flag in (True, False)] == [(1, 2), (2,)]


@BACKENDS
@pytest.mark.parametrize(("trips", "limit"), [(0, 9), (1, 9), (50, 9), (20, 1000)])
def test_a_loop_ends_by_its_count_or_its_condition(backends, trips, limit):
    assert_agrees(LOOP, [X, np.array(trips), np.array(limit, "f")], backends=backends)


def test_a_carried_value_may_grow():
    text = """g(float[2] x, int64 trips) => (y) {
        y = Loop(trips, , x) <body = b(int64 i, bool c, float[N] v) => (bool more, float[M] next) {
            more = Identity(c)
            next = Concat<axis = 0>(v, x)
        }>
    }"""
    assert_agrees(text, [X, np.array(3)])


def test_an_endless_loop_meets_the_limit_on_turns(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", "40")
    with pytest.raises(oc.InputError, match="turned 40 times"):
        runner(LOOP, "cpu_numpy").run([X, 2**62, np.inf])


@BACKENDS
def test_a_scan_follows_its_axes_and_directions(backends):
    samples = [[X, np.arange(2 * n, dtype="f").reshape(2, n)] for n in (1, 5)]
    assert_agrees(SCAN, *samples, backends=backends)


def test_functions_pass_on_attributes_and_may_omit_inputs():
    # -2 becomes -2 * 0.5 - 2 = -3 in Twice, and then -3 * 0.25 by Leak's default.
    assert runner(FUNCTIONS, "cpu_numpy").run([X])[0].tolist() == [2, -0.75]


def test_ops_after_a_shape_that_depends_on_data_follow_each_run():
    text = "g(float[4] x) => (y) { i = NonZero(x)  picked = Gather(x, i)  y = Softmax(picked) }"
    assert_agrees(text, *([np.float32(x)] for x in ([0, 1, 2, 0], [1, 1, 3, 0], [0, 0, 0, 0])))
