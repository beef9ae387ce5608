import numpy as np
import pytest
from numpy import float32 as f32

from onert_core import ops
from support.codes import flat, qi8, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def test_quantize_sends_ties_away_from_zero_and_saturates():
    x = f32([0.25, -0.25, 0.75, 1e10, -np.inf])
    assert flat(ops.quantize(x, out_scale=0.5, out_zero_point=3)) == [4, 2, 5, 127, -128]


def test_requantizing_moves_the_zero_point():
    codes = ops.quantize(qu8([0, 128, 255], 1, 128), out_scale=1, out_dtype="int8")
    assert flat(codes) == [-128, 0, 127]


def test_dequantize_gives_each_channel_its_own_parameters():
    codes = qi8([[1, 2], [3, 4]], [0.5, 2], [0, 1], axis=0)
    assert flat(ops.dequantize(codes)) == [0.5, 1, 4, 6]


def test_a_cast_truncates_and_saturates_floats_but_wraps_integers():
    assert flat(ops.cast(f32([1.9, -1.9, 300, np.nan]), out_data_type="INT8")) == [1, -1, 127, 127]
    assert flat(ops.cast(np.int32([300, -1]), out_data_type="UINT8")) == [44, 255]


def test_fake_quant_moves_its_range_so_that_zero_is_a_level():
    levels = ops.fake_quant(f32([-9, 0.2, 0.7, 9]), min=-0.75, max=2.25, num_bits=2)
    assert flat(levels) == [-1, 0, 1, 2]
