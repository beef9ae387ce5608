import math
from statistics import NormalDist

import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8, qi16, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

POINTS = [-4, -0.5, 0, 2, 7]

DEFINITIONS = {
    "relu": lambda x: max(x, 0),
    "relu6": lambda x: min(max(x, 0), 6),
    "relu_n1_to_1": lambda x: min(max(x, -1), 1),
    "relu_0_to_1": lambda x: min(max(x, 0), 1),
    "leaky_relu": lambda x: max(x, 0.2 * x),
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "gelu": lambda x: x * NormalDist().cdf(x),
    "hard_swish": lambda x: x * min(max(x + 3, 0), 6) / 6,
    "logistic": lambda x: 1 / (1 + math.exp(-x)),
    "tanh": math.tanh,
}


@pytest.mark.parametrize("op", DEFINITIONS)
def test_floats_and_codes_follow_the_definition(op):
    function, expected = getattr(ops, op), list(map(DEFINITIONS[op], POINTS))
    assert flat(function(f32(POINTS))) == pytest.approx(expected, abs=1e-6)
    codes = function(qi8(np.multiply(POINTS, 16) + 3, 1 / 16, 3))
    assert flat(ops.dequantize(codes)) == pytest.approx(expected, abs=codes.scale)


def test_the_sigmoids_choose_their_own_result_scales():
    half = ops.logistic(qi8([0]))
    assert (flat(half), half.scale, half.zero_point) == ([0], 1 / 256, -128)
    assert flat(ops.logistic(qi16([0], 2**-12))) == [2**14]
    assert flat(ops.tanh(qu8([128, 255, 0], 1, 128))) == [128, 255, 0]


def test_a_16_bit_sigmoid_refuses_another_result_scale():
    with pytest.raises(oc.Error, match="but must have"):
        ops.tanh(qi16([0], 2**-12), out_scale=2**-14)


def test_prelu_has_a_slope_per_channel():
    assert flat(ops.prelu(f32([[-4, -4], [4, 4]]), f32([0.5, -1]))) == [-2, 4, 4, 4]
    assert flat(ops.prelu(qi8([[-4, -4], [4, 4]]), qi8([2, -4], 1 / 4))) == [-2, 4, 4, 4]
