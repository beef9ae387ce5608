import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8, qi16, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def test_beta_sharpens_and_large_logits_do_not_overflow():
    assert flat(ops.softmax(f32([1000, 1001]), beta=np.log(3))) == pytest.approx([1 / 4, 3 / 4])
    assert flat(ops.log_softmax(f32([1000, 1000]))) == pytest.approx([-np.log(2)] * 2)


def test_8_bit_shares_are_256ths_above_the_least_code():
    assert flat(ops.softmax(qi8([0, 1], np.log(3)))) == [64 - 128, 192 - 128]
    assert flat(ops.softmax(qu8([0, 255]))) == [0, 255]


def test_16_bit_shares_are_32768ths():
    assert flat(ops.softmax(qi16([7] * 4, 2**-10))) == pytest.approx([8192] * 4, abs=1)


def test_8_bit_logarithms_are_16ths_below_the_greatest_code():
    assert flat(ops.log_softmax(qi8([5, 5]))) == [127 - round(16 * np.log(2))] * 2


def test_a_long_row_of_equal_codes_has_shares_of_zero():
    assert set(flat(ops.softmax(qi8([0] * 600)))) == {-128}


def test_a_scalar_has_no_row():
    with pytest.raises(oc.Error, match="needs a last axis"):
        ops.softmax(f32(1))


def test_an_8_bit_log_softmax_holds_a_sum_beyond_32_bits():
    # Each share is 1 / 65536, and 127 - 16 ln(65536) is -50.4.
    assert set(flat(ops.log_softmax(qi8([5] * 65536, 0.1)))) == {-50}
