"""Results that a looser contract would excuse, and legal ones that lie close to a bound."""

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import judge
from onert_core.judge.judgement import Judge
from support import constant, fed, node
from support.faulty import node_of, reference_results


def verdict(one, inputs, result):
    (right,) = reference_results(one, inputs)
    return judge(
        one, inputs, [right], [np.asarray(result, right.dtype).reshape(right.shape)]
    ).verdict


def codes(kind, shape, scale, data=None):
    return oc.Value.of(kind, shape, oc.Quantization.of(scale), data)


@pytest.mark.parametrize("kind", ["qint8", "qint16"])
def test_a_sum_that_is_scaled_far_out_of_range_must_saturate_with_its_sign(kind):
    x, weights = codes(kind, [1, 1], 1.0), codes("qint8", [2, 1], 1.0, np.int8([100, -100]))
    dense = node_of("FULLY_CONNECTED", x, weights, quantization=oc.Quantization.of(2.0**-20))
    inputs, ends = [np.array([[100]], x.dtype), weights.data, None], np.iinfo(x.dtype)
    assert verdict(dense, inputs, [ends.max, ends.min]) == "identical"
    assert verdict(dense, inputs, [ends.min, ends.max]) == "wrong"


@pytest.mark.parametrize(("dtype", "agreed"), [(np.float32, True), (np.float16, False)])
def test_a_float16_softmax_whose_sum_stalls_is_wrong(dtype, agreed):
    x = np.float16([0, *[-8] * 999])  # in float16, 1 + exp(-8) is 1
    powers = np.exp(x)
    result = powers / np.cumsum(powers, dtype=dtype)[-1]
    assert verdict(node("SOFTMAX", fed("float16", [1000])), [x], result).agreed is agreed


@pytest.mark.parametrize(("beyond", "agreed"), [(2.5e-6, True), (3e-5, True), (1e-3, False)])
def test_an_int8_tanh_may_miss_a_near_tie_as_fixed_point_does(beyond, agreed):
    scale = float(np.arctanh((1.5 + beyond) / 128))
    tanh = node_of("TANH", codes("qint8", [1], scale), quantization=oc.Quantization.of(1 / 128))
    assert verdict(tanh, [np.int8([1])], [1]).agreed is agreed


def test_codes_on_one_small_scale_may_not_be_ordered_backwards():
    less = node("LESS", codes("qint8", [1], 1e-4), codes("qint8", [1], 1e-4))
    assert verdict(less, [np.int8([9]), np.int8([1])], [True]) == "wrong"


def test_an_infinity_does_not_excuse_any_maximum():
    largest = node("REDUCE_MAX", fed("float32", [2]), constant([0], "int32"))
    assert verdict(largest, [np.float32([1, np.inf]), np.int32([0])], 1) == "wrong"
    pool = node(
        "MAX_POOL_2D",
        fed("float32", [1, 1, 2, 1]),
        filter_height=1,
        filter_width=2,
        padding="VALID",
    )
    assert verdict(pool, [np.float32([-np.inf, -1]).reshape(1, 1, 2, 1)], 0) == "wrong"


@pytest.mark.parametrize("op", ["SUM", "MEAN"])
@pytest.mark.parametrize("term", [np.nan, np.inf, -np.inf])
def test_a_sum_may_not_lose_a_term_that_is_not_finite(op, term):
    total = node(op, fed("float32", [3]), constant([0], "int32"))
    inputs = [np.float32([1, term, 2]), np.int32([0])]
    assert verdict(total, inputs, 3) == "wrong"
    assert verdict(total, inputs, np.nan).agreed  # as compensated summation gives
    assert verdict(total, inputs, np.copysign(np.finfo("float32").max, term)).agreed


def test_a_clamped_partial_sum_may_cancel_against_a_huge_term():
    terms = [np.float32([term]) for term in (-np.inf, 7, np.finfo("float32").max)]
    assert verdict(node("ADD_N", *(fed("float32", [1]) for _ in terms)), terms, 0).agreed


def test_a_nan_may_be_lost_only_in_a_product_with_zero_or_in_a_clamp():
    x, weights = fed("float32", [1, 2]), constant([[1, 0], [1, 1]], "float32")
    inputs = [np.float32([[5, np.nan]]), weights.data, None]
    dense = node("FULLY_CONNECTED", x, weights)
    assert verdict(dense, inputs, [5, np.nan]).agreed
    assert verdict(dense, inputs, [5, 5]) == "wrong"
    clamped = node("FULLY_CONNECTED", x, weights, fused_activation_function="RELU")
    assert verdict(clamped, inputs, [0, 0]).agreed


def test_a_nan_in_one_matrix_of_a_batch_excuses_nothing_in_another():
    one = node_of("BATCH_MATMUL", *(oc.Value.of("float32", [2, 1, 1]) for _ in range(2)))
    inputs = [np.float32([[[2]], [[2]]]), np.float32([[[np.nan]], [[3]]])]
    assert verdict(one, inputs, [np.inf, 6]) == "unspecified"
    assert verdict(one, inputs, [np.nan, 7]) == "wrong"


@pytest.mark.parametrize(("base", "exponent", "power"), [(2, -np.inf, 0), (1, np.nan, 1)])
def test_a_power_whose_exponent_is_not_finite_has_its_ieee_value_and_no_other(
    base, exponent, power
):
    raised = node("POW", fed("float32", [1]), fed("float32", [1]))
    inputs = [np.float32([base]), np.float32([exponent])]
    assert Judge(raised, inputs, [np.float32([power])]).audit().verdict.agreed
    assert verdict(raised, inputs, 7) == verdict(raised, inputs, np.nan) == "wrong"


@pytest.mark.parametrize(("rows", "agreed"), [([0, 1, 1], False), ([1, 0, 1], True)])
def test_a_sparse_lookup_is_defined_only_for_rows_in_order(rows, agreed):
    indices = np.int32([rows, [0, 0, 1]]).T
    inputs = [np.int32([0, 0, 0]), indices, np.int32([2, 2]), np.ones(3, "f"), np.ones((1, 1), "f")]
    lookup = node("EMBEDDING_LOOKUP_SPARSE", *(constant(a, a.dtype.name) for a in inputs))
    assert verdict(lookup, inputs, [0, 0]).agreed is agreed
