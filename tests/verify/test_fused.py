from itertools import pairwise

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.runtime.steps import run_node
from onert_core.verify.fused import shortest
from support import model_bytes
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
