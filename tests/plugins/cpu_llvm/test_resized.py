"""Inputs that are not of their declared shape: the results are right, and the code is reused."""

from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from onert_core.inputs import random_inputs
from onert_cpu_llvm.dense.any_rows import AnyRows
from onert_cpu_llvm.native import codegen
from onert_cpu_llvm.target import NAMES, runnable_names
from support import constant, model_bytes
from support.compiled import Net, assert_agrees, tensor
from support.weighted import weighted_sum

pytestmark = pytest.mark.usefixtures("guards")


def resizable(value):
    return replace(value, shape=(1, *value.shape[1:]), shape_signature=(-1, *value.shape[1:]))


@pytest.fixture
def written(monkeypatch):
    """The routines whose IR is written."""
    routines, define = [], codegen.define

    def recording(module, name, routine, *others, **options):
        routines.append(routine)
        define(module, name, routine, *others, **options)

    monkeypatch.setattr(codegen, "define", recording)
    monkeypatch.setattr(codegen, "_symbols", {})
    monkeypatch.setattr(codegen, "_recent", {})
    return routines


def encoder():
    """An embedding, attention with four heads and a mask, a dense layer, and two reductions."""
    net, tokens = Net(), resizable(tensor("int32", 1))
    mask = replace(tensor("float32", 1, 1), shape_signature=(-1, -1))
    x = net("GATHER", net.known(tensor("float32", 50, 64)), tokens)

    def dense(x):
        return net("FULLY_CONNECTED", x, net.known(tensor("float32", 64, 64)))

    queries, keys, values = (
        net("TRANSPOSE", net("RESHAPE", dense(x), [-1, 4, 16]), [1, 0, 2]) for _ in range(3)
    )
    scores = net("MUL", net("BATCH_MATMUL", queries, keys, adj_y=True), constant(0.05))
    heads = net("BATCH_MATMUL", net("SOFTMAX", net("ADD", scores, mask), beta=1.0), values)
    y = net("ADD", dense(net("RESHAPE", net("TRANSPOSE", heads, [1, 0, 2]), [-1, 64])), x)
    return net.model(y, net("MEAN", net("TANH", y), [0]), net("REDUCE_MAX", y, [0, 1]))


def sentence(length, causal=False):
    tokens = np.random.default_rng(length).integers(0, 50, length, np.int32)
    mask = np.triu(np.full((length, length), -np.inf, np.float32), 1)
    return [tokens, mask if causal else mask[-5:-4]]


@pytest.mark.parametrize("name", NAMES)
def test_an_encoder_is_right_at_each_length(name, monkeypatch):
    monkeypatch.setenv("ONERT_CORE_ISA", name if name in runnable_names() else f"{name}-emulated")
    for length in (16, 19, 211):
        assert_agrees(encoder(), sentence(length), threads=2)
        assert_agrees(encoder(), sentence(length, causal=True))


def test_a_new_length_compiles_nothing(written):
    runner = oc.Runner(encoder(), backends=["cpu_llvm"])
    runner.run(sentence(17))
    assert {"AnyRows", "Attend"} <= {type(routine).__name__ for routine in written}
    compiled = set(codegen._recent)
    for length in (18, 19, 20):
        runner.run(sentence(length))
    assert set(codegen._recent) == compiled


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("dtype", ["float32", "qint8", "quint8", "qint16", "hybrid"])
def test_one_product_serves_every_remainder_and_several_panels(dtype, threads, written):
    layer = weighted_sum("FULLY_CONNECTED", dtype, (1, 1100), (130, 1100))
    x, *others = layer.inputs
    layer = replace(layer, inputs=(resizable(x), *others))
    ours = oc.Runner(model_bytes([layer]), ["cpu_llvm"], threads=threads, check="cpu_numpy")
    for rows in (*range(17, 25), 301):
        ours.run(random_inputs([replace(x, shape=(rows, 1100))]))
    assert 0 < sum(isinstance(routine, AnyRows) for routine in written) <= 2
