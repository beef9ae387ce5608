"""Loops and branches that a compiler takes with their bodies."""

import signal

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import write_model
from onert_core.verify.conformance.random_control import random_control_case
from onert_cpu_llvm.compiler import LlvmCompiler
from support import constant, fed, node
from support.control_flow import branch, core_node, count_to, unary


def placed(runner):
    return {entry.op: entry.backend for entry in runner.placement}


def test_a_loop_and_a_branch_on_data_run_in_compiled_code():
    loop, choice = oc.Runner(count_to(100, 7)), oc.Runner(branch())
    assert [loop.run([start])[0] for start in (0, 99, 200)] == [105, 106, 200]
    assert [choice.run([flag, [1, 2]])[0].tolist() for flag in (True, False)] == [
        [11, 12],
        [10, 20],
    ]
    assert set((placed(loop) | placed(choice)).values()) == {"cpu_llvm"}


def test_models_that_differ_only_in_a_body_do_not_share_cached_code():
    assert [oc.Runner(count_to(10, step)).run([0])[0] for step in (3, 4, 7)] == [12, 12, 14]


def test_the_core_runs_a_loop_if_a_rule_sends_one_of_its_ops_elsewhere():
    runner = oc.Runner(count_to(10), select={"ADD": "cpu_numpy"})
    assert runner.run([0])[0] == 10
    assert placed(runner) == {"WHILE": "core", "LESS": "cpu_llvm", "ADD": "cpu_numpy"}
    assert "is on cpu_numpy" in runner.placement[0].reason


def test_the_core_runs_a_loop_that_a_compiler_declines_late():
    class Unwilling(LlvmCompiler):
        def compile(self, graph, hints):
            if any(each.bodies for each in graph.nodes):
                raise oc.Decline("too little memory")
            return super().compile(graph, hints)

    backend = oc.Backend("unwilling")
    backend.compiler = Unwilling()
    runner = oc.Runner(count_to(10, 4), backends=[backend])
    assert runner.run([0])[0] == 12
    assert runner.placement[0].reason == "unwilling declined: when compiling, too little memory"


def test_the_limit_counts_the_turns_of_all_loops_in_each_run(monkeypatch):
    def counting(start, limit):
        bodies = [unary("LESS", limit, "int32", ()), unary("ADD", 1, "int32", ())]
        return core_node("WHILE", [start], [fed("int32", ())], bodies)

    first = counting(fed("int32", ()), 6)
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", "10")
    runner = oc.Runner(write_model(oc.Graph.cut([first, counting(*first.outputs, 10)])))
    assert [runner.run([0])[0] for _ in range(2)] == [10, 10]
    with pytest.raises(oc.InputError, match="turned 10 times"):
        runner.run([-1])


def test_a_signal_ends_an_endless_compiled_loop(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", str(10**15))
    runner = oc.Runner(count_to(10, 0))
    earlier = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            runner.run([0])
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    assert runner.run([11])[0] == 11


def test_weights_that_are_passed_to_a_branch_stay_constants():
    def product(scale):
        x, weights = fed("float32", (1, 2)), fed("float32", (1, 2))
        scaled = node("MUL", weights, constant(scale))
        layer = node("FULLY_CONNECTED", x, *scaled.outputs)
        return oc.Graph((scaled, layer), (x, weights), layer.outputs)

    inputs = [fed("bool", ()), fed("float32", (1, 2)), constant([[3, 4]])]
    choice = core_node("IF", inputs, [fed("float32", (1, 1))], [product(1), product(2)])
    runner = oc.Runner(write_model(oc.Graph.cut([choice])))
    assert [runner.run([flag, [[1, 10]]])[0].item() for flag in (True, False)] == [43, 86]
    assert all("computed once" in each.reason for each in runner.placement if each.op == "MUL")


@pytest.mark.parametrize("seed", range(12))
def test_random_control_flow_agrees_with_the_core(seed, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_GUARD", "1")
    case = random_control_case(np.random.default_rng(seed), "float32")
    model = write_model(case.graph)
    ours, plain = (oc.Runner(model, [b], carry=case.carry) for b in ("cpu_llvm", "cpu_numpy"))
    for inputs in case.runs:
        np.testing.assert_equal(ours.run(inputs), plain.run(inputs))
        np.testing.assert_equal(ours.carried(), plain.carried())
