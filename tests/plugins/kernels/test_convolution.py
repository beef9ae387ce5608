import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8, qi16

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def line(values, dtype=np.float32):
    """An image, or one channel's weights, that is one cell high."""
    return np.array(values, dtype).reshape(1, 1, -1, 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"padding": "VALID"}, [21, 32, 43]),
        ({"padding": "SAME"}, [21, 32, 43, 4]),
        ({"padding": "SAME", "stride_w": 3}, [21, 4]),
        ({"padding": "SAME", "dilation_w_factor": 2}, [20, 31, 42, 3]),
    ],
)
@pytest.mark.parametrize("op", ["conv_2d", "depthwise_conv_2d"])
def test_the_odd_cell_of_padding_goes_at_the_end(op, options, expected):
    convolve = getattr(ops, op)
    assert flat(convolve(line([1, 2, 3, 4]), line([1, 10]), **options)) == expected
    codes = qi8(line([6, 7, 8, 9]), 1, 5), qi8(line([1, 10]))  # padding is the zero point
    assert flat(convolve(*codes, out_scale=1, **options)) == expected


def test_groups_and_multipliers_pair_neighbouring_channels():
    image, taps = f32([1, 10]).reshape(1, 1, 1, 2), f32([1, 2, 3, 4])
    assert flat(ops.conv_2d(image, taps.reshape(4, 1, 1, 1))) == [1, 2, 30, 40]
    assert flat(ops.depthwise_conv_2d(image, taps.reshape(1, 1, 1, 4))) == [1, 2, 30, 40]


def test_a_convolution_rounds_twice():
    # Over 8 is over 2, with ties upward, and then over 4, with ties away from zero.
    codes = ops.conv_2d(qi8(line([2, 3, -3, -4])), qi8(line([1])), out_scale=8)
    assert flat(codes) == [0, 1, 0, -1]


def test_each_channel_has_its_scale_and_a_vanishing_one_gives_the_zero_point():
    weights = qi8(np.full((3, 1, 1, 1), 4), [1, 0.25, 2**-40], axis=0)
    bias = np.int32([0, 4, -(2**20)])
    codes = ops.conv_2d(qi8(line([5])), weights, bias, out_scale=1, out_zero_point=-9)
    assert flat(codes) == [11, -3, -9]


def test_a_16_bit_sum_may_outgrow_32_bits():
    image, weights = qi16(line([2**14] * 4096)), qi8(line([64] * 4096))
    assert flat(ops.conv_2d(image, weights, padding="VALID", out_scale=2**20)) == [2**12]


def test_a_hybrid_convolution_rounds_its_input_to_127_steps():
    assert flat(ops.conv_2d(line([127, 1.4, -2.6]), qi8(line([2]), 0.5))) == [127, 1, -3]


def test_transposed_windows_add_where_they_overlap():
    options = {"padding": "VALID", "stride_w": 2}
    weights, image, expected = line([1, 2, 3]), line([1, 10]), [1, 2, 13, 20, 30]
    assert flat(ops.transpose_conv([1, 1, 5, 1], weights, image, **options)) == expected
    assert flat(ops.convolution2dtransposebias(image, weights, f32([0]), **options)) == expected


def test_a_volume_is_convolved_along_its_depth():
    volume, weights = f32([1, 2, 3]).reshape(1, 3, 1, 1, 1), f32([1, 10]).reshape(2, 1, 1, 1, 1)
    assert flat(ops.conv_3d(volume, weights, f32([100]), padding="VALID")) == [121, 132]
    spread = ops.conv_3d_transpose([1, 4, 1, 1, 1], weights, volume, padding="VALID")
    assert flat(spread) == [1, 12, 23, 30]


@pytest.mark.parametrize(
    ("operands", "problem"),
    [
        ((np.ones((1, 1, 1, 3), f32), np.ones((1, 1, 1, 2), f32)), "the input has 3 channels"),
        ((line([1]), line([1]), f32([1, 2])), "the bias has 2 values"),
        ((qi8(line([1])), qi8(line([1]), 1, 3)), "must have the zero point 0"),
    ],
)
def test_operands_that_do_not_fit_together_are_named(operands, problem):
    with pytest.raises(oc.Error, match=problem):
        ops.conv_2d(*operands)
