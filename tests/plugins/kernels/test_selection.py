import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


@pytest.mark.parametrize("op", ["maximum", "minimum"])
def test_only_a_nan_in_the_second_operand_survives(op):
    result = getattr(ops, op)(f32([np.nan, 1]), f32([2, np.nan]))
    np.testing.assert_array_equal(result, [2, np.nan])


def test_maximum_orders_wide_unsigned_integers():
    assert ops.maximum(np.uint64(2**63 + 1), np.uint64(5)) == 2**63 + 1


def test_maximum_compares_codes_without_rescaling():
    assert flat(ops.maximum(qi8([10], 1), qi8([20], 0.125))) == [20]


def test_a_rank_one_condition_picks_rows_in_select_and_columns_in_select_v2():
    operands = np.array([True, False]), np.int64([[1, 2], [3, 4]]), np.zeros((2, 2), np.int64)
    assert ops.select(*operands).tolist() == [[1, 2], [0, 0]]
    assert ops.select_v2(*operands).tolist() == [[1, 0], [3, 0]]


def test_select_does_not_broadcast():
    with pytest.raises(oc.Error, match="only SELECT_V2 broadcasts"):
        ops.select(np.array([True, False]), f32([1, 2]), f32([0]))


def test_an_index_outside_the_depth_gives_all_off():
    result = ops.one_hot(np.int64([1, -1, 2, 2**32]), 2, f32(5), f32(-1), axis=0)
    assert result.tolist() == [[-1, -1, -1, -1], [5, -1, -1, -1]]


def test_a_depth_may_be_zero_but_not_negative():
    assert ops.one_hot(np.int32([0]), 0, 1.0, 0.0).shape == (1, 0)
    with pytest.raises(oc.Error, match="the depth is -1"):
        ops.one_hot(np.int32([0]), -1, 1.0, 0.0)
