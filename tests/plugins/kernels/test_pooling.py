import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def line(values):
    return f32(values).reshape(1, 1, -1, 1)


def pool(op, image, width, **options):
    return flat(op(image, filter_height=1, filter_width=width, **options))


def test_padding_is_left_out_of_a_window():
    image = line([-3, -4, -6])
    assert pool(ops.average_pool_2d, image, 2, padding="SAME") == [-3.5, -5, -6]
    assert pool(ops.max_pool_2d, image, 2, padding="SAME") == [-3, -4, -6]
    assert pool(ops.l2_pool_2d, line([1, 7]), 2, padding="SAME") == [5, 7]


def test_codes_are_averaged_as_they_are_with_ties_away_from_zero():
    assert pool(ops.average_pool_2d, qi8(line([1, 2, -1, -2]), 1, 100), 2, stride_w=2) == [2, -2]


def test_a_sum_of_codes_may_outgrow_16_bits():
    assert pool(ops.average_pool_2d, qu8(line([255] * 300)), 300) == [255]


def test_a_window_must_fit_without_padding():
    with pytest.raises(oc.Error, match="a window of width 3 does not fit in 2"):
        pool(ops.max_pool_2d, line([1, 2]), 3)
