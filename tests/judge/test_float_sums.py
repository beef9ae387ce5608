"""Float sums pass in every order, on data whose roundings all go one way. A dropped term fails."""

import numpy as np
import pytest

import onert_core as oc
from onert_core.judge import Verdict, judge
from support.faulty import node_of, reference_results


def one_by_one(terms):
    """The float32 sum over the last axis, from left to right."""
    return np.cumsum(terms, -1, np.float32)[..., -1]


def largest_first(terms):
    return one_by_one(np.take_along_axis(terms, np.argsort(-np.abs(terms)), -1))


ORDERS = {
    "forwards": one_by_one,
    "backwards": lambda terms: one_by_one(terms[..., ::-1]),
    "largest first": largest_first,
    "positive first": lambda terms: one_by_one(-np.sort(-terms)),
    "four lanes": lambda terms: sum(one_by_one(terms[..., lane::4]) for lane in range(4)),
    "pairwise": lambda terms: np.ascontiguousarray(terms).sum(-1),
}


def verdict(op, arrays, result, constants=(), **options):
    values = [oc.Value.of(array.dtype.name, array.shape) for array in arrays]
    for position in constants:
        values[position] = values[position].holding(arrays[position])
    node = node_of(op, *values, **options)
    results = [np.asarray(result, value.dtype).reshape(value.shape) for value in node.outputs]
    return judge(node, arrays, reference_results(node, arrays), results).verdict


def product_verdict(a, b, add_up):
    return verdict("BATCH_MATMUL", [a, b], add_up(a[:, None] * b.T))


def attention(depth):
    """A few keys get nearly all the weight, and the values of a channel share a sign."""
    random = np.random.default_rng(0)
    weights = random.uniform(0, 6e-8, (4, depth))
    weights[:, :20] = 0.05
    values = random.normal(0, 0.1, (depth, 16)) + random.normal(0, 1, 16)
    return np.float32(weights), np.float32(values)


def dense(depth):
    random = np.random.default_rng(0)
    return np.float32(random.normal(size=(4, depth))), np.float32(random.normal(size=(depth, 16)))


def flat(depth):
    return np.full((4, depth), 0.1, np.float32), np.ones((depth, 16), np.float32)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("depth", [64, 1500, 8192])
@pytest.mark.parametrize("data", [attention, dense, flat])
def test_a_matrix_product_passes_in_every_order(data, depth, order):
    assert product_verdict(*data(depth), ORDERS[order]).agreed


@pytest.mark.parametrize(
    ("data", "depth"), [(attention, 1500), (attention, 8192), (dense, 8192), (flat, 1500)]
)
def test_a_dropped_term_is_wrong(data, depth):
    assert product_verdict(*data(depth), lambda t: one_by_one(t[..., 1:])) is Verdict.WRONG


def test_zero_terms_do_not_widen_the_bound():
    a, b = flat(8192)
    a[:, 8:] = 0
    assert product_verdict(a, b, lambda t: one_by_one(t) * 1.00001) is Verdict.WRONG


def test_operands_rounded_to_float16_are_wrong():
    a, b = dense(384)
    assert verdict("BATCH_MATMUL", [a, b], np.float32(np.float16(a)) @ b) is Verdict.WRONG


FLAT = np.full((1, 16384), 0.1, np.float32)
AXIS = np.int32([1])
PEAKED = np.float32([[0] + [-17] * 4095])


def softmax(x):
    return np.exp(x) / one_by_one(np.exp(x))


def rms(x):
    return np.sqrt(one_by_one(x * x) / np.float32(x.size))


@pytest.mark.parametrize(
    ("op", "arrays", "result", "options"),
    [
        ("SUM", [FLAT, AXIS], one_by_one(FLAT), {"constants": [1]}),
        ("MEAN", [FLAT, AXIS], one_by_one(FLAT) / FLAT.size, {"constants": [1]}),
        ("SOFTMAX", [PEAKED], softmax(PEAKED), {}),
        ("LOG_SOFTMAX", [PEAKED], PEAKED - np.log(one_by_one(np.exp(PEAKED))), {}),
        ("L2_NORMALIZATION", [FLAT], FLAT / np.sqrt(one_by_one(FLAT * FLAT)), {}),
        ("RMS_NORM", [FLAT, np.ones(FLAT.size, np.float32)], FLAT / rms(FLAT), {"epsilon": 0.0}),
        (
            "AVERAGE_POOL_2D",
            [FLAT.reshape(1, 128, 128, 1)],
            one_by_one(FLAT) / FLAT.size,
            {"filter_width": 128, "filter_height": 128},
        ),
        (
            "L2_POOL_2D",
            [FLAT.reshape(1, 128, 128, 1)],
            rms(FLAT),
            {"filter_width": 128, "filter_height": 128},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_sums_pass_when_every_rounding_goes_one_way(op, arrays, result, options):
    assert verdict(op, arrays, result, **options).agreed
    assert verdict(op, arrays, result * 1.01, **options) is Verdict.WRONG


def test_a_mean_may_overflow_only_where_its_sum_does():
    x = np.float32([[3e38, 3e38, -3e38, 0]])  # The first two overflow, but the mean is 7.5e37.
    assert verdict("MEAN", [x, AXIS], np.inf, constants=[1]).agreed
    assert verdict("MEAN", [x / 4, AXIS], np.inf, constants=[1]) is Verdict.WRONG


def test_a_product_passes_when_every_rounding_goes_one_way():
    # Each factor adds 1.25 ULP, which is rounded to 1.
    x = np.float32([[1.25] + [1 + 2.0**-23] * 1000])
    assert verdict("REDUCE_PROD", [x, AXIS], np.cumprod(x)[-1], constants=[1]).agreed


def test_a_recurrent_cell_passes_when_every_rounding_goes_one_way():
    zero = np.zeros((1, 1), np.float32)
    arrays = [FLAT, np.ones_like(FLAT), zero, zero[0], zero]
    options = {"fused_activation_function": "NONE"}
    assert verdict("RNN", arrays, one_by_one(FLAT), **options).agreed
    assert verdict("RNN", arrays, one_by_one(FLAT) * 1.01, **options) is Verdict.WRONG


def test_the_transform_of_a_pure_tone_may_leak_one_rounding_of_its_peak():
    tone = np.float32(np.cos(np.arange(16384) * np.pi / 8))[None]
    spectrum = np.fft.rfft2(np.float64(tone))
    spectrum[0, 3072] += np.abs(spectrum).max() * 2.0**-24
    assert verdict("RFFT2D", [tone, np.int32(tone.shape)], spectrum, constants=[1]).agreed
