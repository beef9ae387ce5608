"""What is drawn. Most of these tests look at the cases, and run no kernel."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

import onert_core as oc
from onert_core.draw import Draw
from onert_core.draw.aim import Aim, Bounds
from onert_core.plugin import registry
from onert_core.verify.conformance.features import REMAINDERS, features
from onert_core.verify.conformance.find_failure import FailureSearch
from onert_core.verify.conformance.sampler import chosen_cases
from onert_core.verify.conformance.suite import Suite
from onert_core.verify.facts import facts
from onert_core.verify.op_cases import draw_node


@cache
def drawn(op, dtype, count):
    cases = chosen_cases(registry.find_spec(op), dtype, count)
    return [facts(case.node) for case in cases]


def test_real_layers_are_a_large_share_of_convolutions():
    plain = [one for one in drawn("CONV_2D", "qint8", 300) if one["batch"] == 1]
    in_vectors = [one["window"] for one in plain if one["in_channels"] % 4 == 0]
    assert min(map(in_vectors.count, ("1x1", "3x3", "1xN"))) >= 10


@pytest.mark.parametrize("length", ["rows", "depth", "out_channels"])
def test_each_length_crosses_8_and_16_bits(length):
    bits = {one[length].bit_length() for one in drawn("FULLY_CONNECTED", "qint8", 300)}
    assert {8, 9, 16, 17} <= bits


def test_every_pair_of_remainders_is_drawn_for_a_dense_layer():
    cases = chosen_cases(registry.find_spec("FULLY_CONNECTED"), "qint8", 500)
    found = [features(case.node) for case in cases]
    for a, b in combinations(("rows mod 16", "depth mod 16", "out_channels mod 16"), 2):
        assert {(one[a], one[b]) for one in found} == set(product(REMAINDERS, REMAINDERS))


def test_int8_weights_have_zero_points_where_that_is_legal():
    assert any(one["weights.zero_point"] for one in drawn("FULLY_CONNECTED", "qint8", 300))
    assert not any(one["weights.zero_point"] for one in drawn("CONV_2D", "qint8", 300))


@pytest.mark.parametrize(("dtype", "greatest"), [("qint8", 127), ("qint16", 32767)])
@pytest.mark.parametrize("op", ["LOGISTIC", "SOFTMAX"])
def test_an_input_at_times_has_the_scale_of_a_tensor_that_is_always_zero(op, dtype, greatest):
    assert min(one["x.scale"] for one in drawn(op, dtype, 200)) <= 1e-9 / greatest


def test_one_tensor_is_at_times_both_operands():
    assert any(one["repeated"] for one in drawn("SUB", "float32", 100))


@pytest.mark.parametrize("aim", [Aim(), Aim(usual=True), Aim(long_axis=1, threshold=1)])
def test_a_case_replays_from_its_choices_whatever_its_aim(aim):
    spec, rng = registry.find_spec("DEPTHWISE_CONV_2D"), np.random.default_rng(0)
    first = Draw(lambda low, high: int(rng.integers(low, high + 1)), aim)
    node, rest = draw_node(spec, "qint8", first), iter(first.choices)
    again = draw_node(spec, "qint8", Draw(lambda low, high: next(rest), Aim(replay=True)))
    assert facts(again) == facts(node)
    assert np.array_equal(again.inputs[1].data, node.inputs[1].data)


def test_floats_stay_mostly_in_a_narrow_formats_range():
    spec, bounds = registry.find_spec("NEG"), Bounds(float_format="float16")
    arrays = [case.arrays[0] for case in chosen_cases(spec, "float32", 60, bounds=bounds)]
    assert sum(np.any(np.isfinite(x) & (np.abs(x) > 65504)) for x in arrays) <= 3


def test_cases_fit_the_bytes_that_a_backend_has():
    backend, sizes = oc.Backend("dsp"), []
    backend.max_case_bytes = 2000

    @backend.kernel("CONV_2D", dtypes="qint8")
    def convolve(node):
        sizes.append(sum(v.size * v.dtype.itemsize for v in (*node.inputs, *node.outputs) if v))
        return oc.kernel_for(node)

    (result,) = oc.conform(backend, cases=40).results
    assert (result.compared, result.skipped) == (40, 0)
    assert 1000 < max(sizes) <= 2000


def test_declined_cases_do_not_count_and_become_rare():
    backend = oc.Backend("npu")

    @backend.kernel("FULLY_CONNECTED", dtypes="qint8")
    def dense(node):
        if node.inputs[1].bits:
            raise oc.Decline("no packed weights")
        return oc.kernel_for(node)

    (result,) = oc.conform(backend, cases=100).results
    assert result.compared == 100
    assert 0 < result.declined < 40
    assert result.coverage["features"]["weights.kind"]["declined"] == ["qint4", "qint2"]
    assert result.coverage["declines"] == {"no packed weights": result.declined}


def test_a_term_dropped_from_a_long_float_sum_shows(monkeypatch):
    monkeypatch.setattr(FailureSearch, "_shrink", lambda *_: None)
    monkeypatch.setattr(FailureSearch, "_gives_up", lambda search: search.found)
    backend = oc.Backend("npu")

    @backend.kernel("FULLY_CONNECTED", dtypes="float32")
    def dense(node):
        run, depth = oc.kernel_for(node), node.inputs[1].shape[1]
        kept = np.arange(depth) != max(depth - 1, 30000)
        return lambda x, weights, bias: run(
            (x.reshape(-1, depth) * kept).reshape(x.shape), weights, bias
        )

    assert not oc.conform(backend, cases=250).passed


def test_graphs_are_on_by_default_only_for_a_compiler():
    def graphs(backend, ops=None):
        plan = Suite(backend).plan(ops, None, None)
        return sum(count for cell, count in plan.items() if cell.op == "graphs")

    assert (graphs("cpu_llvm"), graphs("cpu_llvm", "ADD"), graphs("cpu_numpy")) == (300, 0, 0)


def test_no_pool_takes_more_additions_than_a_board_has_time_for():
    cases = chosen_cases(registry.find_spec("AVERAGE_POOL_2D"), "qint8", 400)
    work = (c.node.outputs[0].size * facts(c.node)["terms"] for c in cases)
    assert max(work) < 10**8
