"""Attention as one routine: which graphs get it, and that it computes what its ops do."""

import numpy as np
import pytest

import onert_core as oc
from onert_cpu_llvm.target import NAMES, runnable_names
from support import constant
from support.compiled import Net, assert_agrees, tensor

pytestmark = pytest.mark.usefixtures("guards")


def floats(*shape):
    return tensor("float32", *shape)


def attend(net, scores, values, beta=1.0, **options):
    return net("BATCH_MATMUL", net("SOFTMAX", scores, beta=beta), values, **options)


def masked(queries=16, keys=200):
    net = Net()
    scores = net("BATCH_MATMUL", floats(queries, 4), floats(4, keys))
    attend(net, net("ADD", scores, floats(queries, keys)), floats(keys, 3))
    return net


@pytest.mark.parametrize("name", NAMES)
def test_queries_keys_and_channels_need_not_fill_their_tiles(name, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_ISA", name if name in runnable_names() else f"{name}-emulated")
    net = Net()
    scores = net("BATCH_MATMUL", floats(2, 3, 93, 5), floats(2, 1, 146, 5), adj_y=True)
    scores = net("ADD", net("MUL", scores, constant(3.0)), floats(93, 146))
    attend(net, scores, floats(2, 1, 146, 13))
    assert "Attend" in net.routines()
    assert_agrees(net.model(), threads=2)


def test_operands_may_be_transposed_or_constant_and_scores_reshaped():
    net = Net()
    scores = net("BATCH_MATMUL", floats(6, 7, 30), net.known(floats(7, 65)), adj_x=True)
    scores = net("TANH", net("RESHAPE", scores, [2, 3, 30, 65]))
    scores = net("SELECT_V2", tensor("bool", 2, 1, 30, 65), scores, floats(2, 1, 1, 65))
    shares = net("RESHAPE", net("SOFTMAX", scores, beta=2.5), [6, 30, 65])
    net("BATCH_MATMUL", shares, floats(6, 1, 65), adj_y=True)
    assert net.routines()[-1] == "Attend"
    assert_agrees(net.model())


def test_layers_transpose_their_mask_once_unless_it_changes():
    net, x, keys, mask = Net(), floats(16, 4), floats(64, 4), floats(16, 64)
    mask = net("NEG", mask)
    for layer in range(3):
        if layer == 2:
            mask = net("DYNAMIC_UPDATE_SLICE", mask, net.known(floats(9, 40)), [1, 2])
        x = attend(net, net("ADD", net("BATCH_MATMUL", x, keys, adj_y=True), mask), keys)
    assert net.routines().count("Attend") == 3
    assert net.routines().count("TransposeRoutine") == 2
    assert_agrees(net.model())


def test_scores_that_are_read_elsewhere_are_stored():
    net = masked()
    assert_agrees(net.model(net.nodes[-1].outputs[0], net.nodes[-2].outputs[0]))
    net("NEG", net.nodes[0].outputs[0])
    assert "Attend" not in net.routines()


def run_masked(mask, values):
    """Attention whose scores are the mask."""
    runner = oc.Runner(masked().model(), backends=["cpu_llvm"])
    arrays = np.zeros((16, 4)), np.zeros((4, 200)), mask, values
    return runner.run([array.astype(np.float32) for array in arrays])[0]


@pytest.mark.parametrize("hidden", [-np.inf, np.finfo(np.float32).min, -1e4])
def test_a_query_that_sees_one_key_gets_its_value(hidden):
    seen, values = np.arange(16) * 13, np.arange(600.0).reshape(200, 3)
    mask = np.where(np.arange(200) == seen[:, None], 0, hidden)
    np.testing.assert_array_equal(run_masked(mask, values), values[seen])


def test_the_mean_of_huge_values_does_not_overflow():
    np.testing.assert_allclose(run_masked(np.zeros((16, 200)), np.full((200, 3), 3e38)), 3e38, 1e-5)


def test_a_nan_score_reaches_only_its_query():
    mask = np.zeros((16, 200))
    mask[5, 3] = np.nan
    got = run_masked(mask, np.ones((200, 3)))
    np.testing.assert_array_equal(np.isnan(got).all(axis=1), np.arange(16) == 5)
