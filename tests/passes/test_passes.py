from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.judge.real import run_definition
from onert_core.passes import inline_and_fold, mark_origins
from onert_core.passes.inlining import CannotInline
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import prepare
from support import constant, control_flow, fed, model_bytes, node
from support.composites import composite, gain_for, rms_norm, rms_norms


def run(graph, *arrays):
    return prepare(resolve("cpu_numpy"), graph)(*arrays)[0]


def test_inlining_leaves_plain_ops_that_compute_the_same():
    graph = mark_origins(read_model(rms_norms()).main)
    flat = inline_and_fold(graph, graph.inputs, run_definition)
    assert [n.op for n in flat.nodes] == ["NEG", "MUL", "MEAN", "ADD", "RSQRT", "MUL", "MUL"]
    assert {n.origin.key for n in flat.nodes[1:]} == {(0, 1)}
    x = np.linspace(-1, 1, 192, dtype=np.float32).reshape(3, 64)
    np.testing.assert_allclose(run(flat, x), rms_norm(-x, gain_for(64)), rtol=1e-5)


def test_a_loop_on_constants_folds_and_one_on_data_is_not_inlined():
    graph = read_model(control_flow.count_to(10, step=3)).main
    flat = inline_and_fold(graph, [constant(2, "int32")], run_definition)
    assert (flat.nodes, flat.outputs[0].data) == ((), 11)
    with pytest.raises(CannotInline):
        inline_and_fold(graph, graph.inputs, run_definition)


def test_a_graph_without_composites_is_not_copied():
    graph = read_model(control_flow.branch()).main
    assert mark_origins(graph) is graph


def transposing(x, before, after):
    first = node("TRANSPOSE", replace(x), constant(before, "int32"))
    middle = node("NEG", *first.outputs)
    last = node("TRANSPOSE", *middle.outputs, constant(after, "int32"))
    return composite("test.neg", oc.Graph.cut([first, middle, last]), x)


@pytest.mark.parametrize(("order", "removed"), [((1, 2, 0), 3), ((0, 2, 1), 4)])
def test_transposes_in_bodies_merge_into_one_or_cancel(order, removed):
    first = transposing(fed("float32", (2, 3, 4)), (1, 2, 0), (2, 0, 1))
    second = transposing(*first.outputs, order, (0, 2, 1))
    runner = oc.Runner(model_bytes([first, second]), ["cpu_numpy"])
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    np.testing.assert_array_equal(runner.run([x])[0], x.transpose(order).transpose(0, 2, 1))
    assert sum("removed" in placed.reason for placed in runner.placement) == removed


def test_a_cancelled_transpose_that_is_also_an_output_still_runs():
    first = transposing(fed("float32", (2, 3)), (1, 0), (1, 0))
    second = transposing(*first.outputs, (1, 0), (1, 0))
    model = model_bytes([first, second], outputs=first.outputs + second.outputs)
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.testing.assert_array_equal(oc.Runner(model, ["cpu_numpy"]).run([x]), [-x, x])
