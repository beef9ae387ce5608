import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "int64"])
def test_squared_difference_reads_both_inputs_and_broadcasts(dtype):
    result = ops.squared_difference(np.array([[1], [4]], dtype), np.array([3, -1], dtype))
    assert (result.dtype, result.tolist()) == (dtype, [[4, 4], [1, 25]])


def test_integers_wrap_and_keep_bits_beyond_float64():
    assert ops.squared_difference(np.int32(2**16 + 1), np.int32(0)) == 2**17 + 1
    assert ops.add(np.int64(2**60), np.int64(1)) == 2**60 + 1


def test_quantized_operands_meet_on_their_real_values():
    three, one = qi8([16], 1 / 2, 10), qi8([-1], 1 / 4, -5)
    assert flat(ops.add(three, one, out_scale=1 / 8, out_zero_point=1)) == [33]
    assert flat(ops.sub(one, three, out_scale=1 / 8)) == [-16]
    assert flat(ops.mul(three, one, out_scale=1 / 8)) == [24]
    assert flat(ops.div(one, three, out_scale=1 / 96)) == [32]
    assert flat(ops.squared_difference(three, one, out_scale=1 / 8)) == [32]


def test_a_quantized_sum_sends_ties_away_from_zero_and_saturates():
    result = ops.add(qi8([1, -1, 127, -128]), qi8([0, 0, 127, -128]), out_scale=2, out_zero_point=1)
    assert flat(result) == [2, 0, 127, -127]


def test_a_quantized_product_rounds_twice():
    # 3/8 is 3/2 over 4, and 3/2 rounds to 2 first.
    assert flat(ops.mul(qi8([3, 2]), qi8([1]), out_scale=8)) == [1, 0]


def test_a_fused_activation_clamps_floats_and_codes():
    relu6 = {"fused_activation_function": "RELU6"}
    assert flat(ops.add(f32([-3, 1, 9]), f32(1), **relu6)) == [0, 2, 6]
    codes = ops.add(qi8([-3, 1, 9]), qi8([1]), out_scale=0.5, out_zero_point=-7, **relu6)
    assert flat(codes) == [-7, -3, 5]


def test_the_divisions_differ_on_negative_integers():
    a, b = np.int32([7, -7, 7]), np.int32([2, 2, -2])
    assert flat(ops.div(a, b)) == [3, -3, -3]
    assert flat(ops.floor_div(a, b)) == [3, -4, -4]
    assert flat(ops.floor_mod(a, b)) == [1, 1, -1]


def test_the_one_quotient_that_overflows_saturates():
    assert ops.div(np.int32(-(2**31)), np.int32(-1)) == 2**31 - 1


@pytest.mark.parametrize("op", ["div", "floor_div", "floor_mod"])
def test_an_integer_divisor_of_zero_is_an_error(op):
    with pytest.raises(oc.InputError, match=r"\b0\b"):
        getattr(ops, op)(np.int32([1, 2]), np.int32([1, 0]))


def test_an_integer_has_no_negative_power():
    assert flat(ops.pow(np.int32([-2, 0]), np.int32([3, 0]))) == [-8, 1]
    with pytest.raises(oc.InputError, match="integer"):
        ops.pow(np.int32(2), np.int32(-1))


def test_operands_of_different_types_or_shapes_are_named():
    with pytest.raises(oc.Error, match=r"not defined for \(float32, int32\)"):
        ops.add(f32([1]), np.int32([1]))
    with pytest.raises(oc.Error, match=r"\[2\] and \[3\] do not broadcast"):
        ops.add(f32([1, 2]), f32([1, 2, 3]))
