from itertools import pairwise

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.runtime.steps import run_node
from onert_core.verify.fused import shortest
from support import model_bytes
from support.composites import composite
from support.faulty import conv_backend, conv_chain, node_of, reference_results


class Fusing:
    """A compiler that runs `fused` in place of a node whose neighbour in front is in its graph."""

    def __init__(self, fused, first=None):
        self.fused, self.first = fused, first

    def claims(self):
        return {"*": ["*"]}

    def accept(self, node, hints):
        pass

    def compile(self, graph, hints):
        joined = {b for a, b in pairwise(graph.nodes) if self.first in (None, a.index)}

        def run(*inputs):
            arrays = dict(zip(graph.inputs, inputs, strict=True))
            for node in graph.nodes:
                operands = [arrays.get(value, value.data) for value in node.inputs]
                results = (self.fused if node in joined else reference_results)(node, operands)
                arrays.update(zip(node.outputs, results, strict=True))
            return [arrays[value] for value in graph.outputs]

        return run


def diff_fused(model, fused, first=None, **arguments):
    backend = oc.Backend("npu")
    backend.compiler = Fusing(fused, first)
    return oc.diff(model, [backend], **arguments).backends["npu"]


def on(backend):
    return lambda node, operands: run_node(backend, node, operands)


def float_chain(length):
    nodes = [node_of("TANH", oc.Value.of("float32", [64]))]
    for _ in range(length - 1):
        nodes.append(node_of("TANH", nodes[-1].outputs[0]))
    return model_bytes(nodes)


CHAIN = model_bytes(conv_chain(8))


def test_a_run_that_equals_its_ops_is_identical():
    (run,) = diff_fused(CHAIN, reference_results).runs
    assert (run.ops, run.verdict) == (list(range(8)), "identical")


@pytest.mark.parametrize("fault", [{"zero_point": 1}, {"rounding": np.floor}])
def test_a_fault_of_one_step_in_one_fusion_is_bisected_to_its_two_ops(fault, tmp_path):
    found = diff_fused(CHAIN, on(conv_backend(**fault)), first=3, repro=tmp_path)
    assert {op.verdict for op in found.ops} == {"identical"}
    assert [(run.ops, run.verdict) for run in found.runs] == [([3, 4], "wrong")]
    assert (found.verdict, found.first_wrong) == ("wrong", 4)
    assert len(read_model(f"{found.runs[0].repro}/model.tflite").main.nodes) == 2


def test_a_run_may_round_in_another_legal_way():
    assert [run.verdict for run in diff_fused(CHAIN, on(conv_backend())).runs] == ["rounding"]


@pytest.mark.parametrize(("factor", "verdict"), [(1 + 2e-7, "rounding"), (1.001, "wrong")])
def test_a_fused_float_run_is_held_to_what_rounding_explains(factor, verdict):
    def scaled(node, operands):
        return [reference_results(node, operands)[0] * np.float32(factor)]

    assert diff_fused(float_chain(6), scaled, first=2).verdict == verdict


def test_an_exception_in_a_fusion_is_bisected_too():
    (run,) = diff_fused(CHAIN, lambda node, operands: 1 / 0, first=5).runs
    assert (run.ops, run.verdict) == ([5, 6], "error")


@pytest.mark.parametrize(("start", "end"), [(0, 1), (3, 9), (18, 19), (0, 19)])
def test_bisection_finds_both_ends(start, end):
    found = shortest(range(20), lambda part: start in part and end in part)
    assert found == range(start, end + 1)


def test_a_fault_that_vanishes_before_the_output_is_caught():
    first = node_of("NEG", oc.Value.of("float32", [64]))
    second = node_of("TANH", *first.outputs)
    model = model_bytes([first, second, node_of("ABS", *second.outputs)])
    found = diff_fused(model, lambda node, x: [-reference_results(node, x)[0]], first=0)
    assert [(run.ops, run.verdict) for run in found.runs] == [([0, 1], "wrong")]


def test_legal_rounding_in_one_fusion_hides_no_fault_in_a_later_one():
    def fused(node, operands):
        return run_node(conv_backend(zero_point=node.index in (4, 7)), node, operands)

    runs = diff_fused(CHAIN, fused).runs
    assert [(run.ops, run.verdict) for run in runs] == [([3, 4], "wrong"), ([6, 7], "wrong")]


def test_the_work_grows_linearly_with_the_ops():
    def count_fused_calls(length):
        calls = []

        def rounded(node, operands):
            calls.append(node)
            return [np.nextafter(reference_results(node, operands)[0], np.float32(9))]

        assert diff_fused(float_chain(length), rounded).verdict == "rounding"
        return len(calls)

    assert count_fused_calls(96) < 2.2 * count_fused_calls(48)


def test_a_run_that_is_wrong_from_its_second_call_is_caught():
    class Forgetful(Fusing):
        def compile(self, graph, hints):
            run, results = super().compile(graph, hints), {}
            return run if len(graph.nodes) == 1 else lambda x: results.setdefault(0, run(x))

    backend = oc.Backend("npu")
    backend.compiler = Forgetful(reference_results)
    (run,) = oc.diff(float_chain(5), [backend]).backends["npu"].runs
    assert (len(run.ops), run.verdict) == (2, "wrong")
    assert "second call" in run.summary


@pytest.mark.parametrize("another_takes_them_whole", [False, True])
def test_fused_runs_and_drift_cross_the_edges_of_composites(another_takes_them_whole):
    nodes, x = [], oc.Value.of("float32", [64])
    for _ in range(3):
        body = oc.Graph.cut([node_of("TANH", oc.Value.of("float32", [64]))])
        nodes.append(composite("test.tanh", body, x))
        (x,) = nodes[-1].outputs
    fusing, drifting, whole = oc.Backend("fusing"), oc.Backend("drifting"), oc.Backend("whole")
    fusing.compiler = Fusing(lambda node, operands: operands)
    drifting.kernel("TANH")(lambda node: lambda x: np.tanh(x) + np.float32(0.01))
    whole.kernel("test.tanh")(lambda node: np.tanh)
    backends = [fusing, drifting, *[whole] * another_takes_them_whole]
    found = oc.diff(model_bytes(nodes), backends).backends
    assert [run.ops for run in found["fusing"].runs if run.verdict.failed] == [[0, 1], [1, 2]]
    assert found["drifting"].ops[-1].accumulated > 2 * found["drifting"].ops[-1].isolated
