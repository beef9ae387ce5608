import numpy as np
import pytest

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8, qi16

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

GRID = np.int32([[1, 2, 3], [-4, -5, -7]])


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("sum", [6, -16]),
        ("mean", [2, -5]),
        ("reduce_prod", [6, -140]),
        ("reduce_max", [3, -4]),
        ("reduce_min", [1, -7]),
    ],
)
def test_an_axis_may_be_named_twice_and_from_either_end(op, expected):
    assert getattr(ops, op)(GRID, [1, -1]).tolist() == expected


def test_no_axes_fold_nothing_and_kept_axes_have_extent_one():
    assert ops.sum(GRID, np.int32([])).tolist() == GRID.tolist()
    assert ops.sum(GRID, np.int64([0, 1]), keep_dims=True).tolist() == [[-10]]


def test_an_empty_axis_gives_the_neutral_value():
    empty = np.zeros((0, 1), np.int32)
    folds = ops.sum, ops.reduce_prod, ops.reduce_max
    assert [flat(fold(empty, 0)) for fold in folds] == [[0], [1], [-(2**31)]]
    assert flat(ops.reduce_min(empty.astype(bool), 0)) == [True]


def test_quantized_folds_leave_out_the_zero_point():
    codes = qi8([12, 14, 16], 0.5, 10)  # 1, 2 and 3
    assert flat(ops.mean(codes, 0, out_scale=0.25, out_zero_point=-3)) == [5]
    assert flat(ops.sum(codes, 0, out_scale=0.25)) == [24]
    assert flat(ops.reduce_prod(codes, 0, out_scale=0.125)) == [48]


def test_an_axis_outside_the_rank_is_named():
    with pytest.raises(oc.Error, match="axis 2 is outside -2 to 1"):
        ops.mean(GRID, 2)


def test_a_mean_of_int16_codes_holds_a_sum_beyond_32_bits():
    assert flat(ops.mean(qi16([-32000] * 70000), [0])) == [-32000]
