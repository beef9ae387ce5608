"""A model that meets many shapes repeats no work that it could keep."""

import gc
from collections import Counter
from dataclasses import replace

import numpy as np

import onert_core as oc
from support import constant, fed, model_bytes, node


def counting_runner():
    """It adds the negated constant 1 to its input, and counts the nodes that it plans."""
    backend, planned = oc.Backend("counting"), Counter()

    @backend.kernel("NEG", "ADD")
    def configure(node):
        planned[node.op] += 1
        return np.negative if node.op == "NEG" else np.add

    negated = node("NEG", constant([1]))
    x = replace(fed("float32", (1,)), shape_signature=(-1,))
    return oc.Runner(model_bytes([negated, node("ADD", x, *negated.outputs)]), [backend]), planned


def test_each_length_is_planned_once_and_constants_are_folded_once_for_all():
    runner, planned = counting_runner()
    for length in 2 * [*range(1, 41)]:
        assert runner.run([np.ones(length, np.float32)])[0].tolist() == [0] * length
    assert planned == {"NEG": 1, "ADD": 40}


def test_few_plans_are_kept_of_large_shapes():
    runner, planned = counting_runner()
    for length in (1 << 22, *range(2, 10), 1 << 22):
        runner.run([np.ones(length, np.float32)])
    assert planned["ADD"] == 11


def test_planning_leaves_the_cycle_collector_as_it_was():
    counting_runner()
    assert gc.isenabled()
    gc.disable()
    try:
        counting_runner()
        assert not gc.isenabled()
    finally:
        gc.enable()
