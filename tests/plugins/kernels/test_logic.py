import numpy as np
import pytest
from numpy import float32 as f32

from onert_core import ops
from support.codes import flat, qi8, qi16, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("less", [1, 0, 0, 0]),
        ("less_equal", [1, 1, 0, 0]),
        ("greater", [0, 0, 1, 0]),
        ("greater_equal", [0, 1, 1, 0]),
        ("equal", [0, 1, 0, 0]),
        ("not_equal", [1, 0, 1, 1]),
    ],
)
def test_comparisons_hold_on_real_values_and_a_nan_is_unordered(op, expected):
    compare = getattr(ops, op)
    assert flat(compare(f32([1, 2, 3, np.nan]), f32(2))) == expected
    for make in (qi8, qu8, qi16):
        assert flat(compare(make([3, 5, 7], 1 / 2, 1), make([16], 1 / 8))) == expected[:3]


def test_a_right_shift_keeps_the_sign_and_holds_its_count_within_the_width():
    assert flat(ops.right_shift(np.int8([-128, -128, 64]), np.int8([1, 99, -3]))) == [-64, -1, 64]
    assert ops.right_shift(np.uint32(2**31), np.uint32(40)) == 1


def test_bitwise_ops_reach_the_top_bit_of_unsigned_integers():
    assert ops.bitwise_xor(np.uint16(0xFF00), np.uint16(0x0FF0)) == 0xF0F0
