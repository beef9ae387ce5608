"""Worked values for the ops that move, search and regroup data."""

import numpy as np
import pytest

import onert_core as oc
from onert_core import ops
from onert_core.runtime.backends import resolve
from onert_core.runtime.steps import run_node
from support import node

GRID = np.int32([[0, 1, 2], [3, 4, 5]])
LINE = np.int32([10, 11, 12, 13, 14])
ROWS = np.float32([[1, 2], [3, 4], [5, 6]])


pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def lists(results):
    return [np.asarray(result).tolist() for result in results]


def test_reshape_works_out_the_rest_even_of_an_empty_tensor():
    assert ops.reshape(GRID, [-1, 2]).tolist() == [[0, 1], [2, 3], [4, 5]]
    assert ops.reshape(np.zeros((0, 6)), [0, -1, 2]).shape == (0, 3, 2)


def test_reshape_reads_the_old_spelling_of_a_scalar():
    assert ops.reshape(np.int32([7]), new_shape=[0]).shape == ()


def test_a_reshaped_result_does_not_share_its_input():
    x = GRID.copy()
    result = ops.reshape(x, [6])
    x[0, 0] = 9
    assert result[0] == 0


def test_bitcast_is_little_endian_both_ways():
    assert ops.bitcast(np.float32([1]), type="UINT8").tolist() == [[0, 0, 0x80, 0x3F]]
    assert ops.bitcast(np.uint8([[1, 2]]), type="UINT16").tolist() == [0x0201]


def test_range_counts_exactly_beyond_float64():
    start = np.int64(2**60)
    assert (ops.range(start, start + 5, np.int64(2)) - start).tolist() == [0, 2, 4]


def test_a_scalar_transposes_and_an_empty_tensor_reverses():
    assert ops.transpose(np.int32(80), np.int32([])) == 80
    assert ops.reverse_v2(np.zeros((2, 0, 3), np.uint8), [0]).shape == (2, 0, 3)


@pytest.mark.parametrize(
    ("bounds", "masks", "expected"),
    [
        (([3], [0], [-2]), {}, [13, 11]),
        (([0], [0], [-1]), {"begin_mask": 1, "end_mask": 1}, [14, 13, 12, 11, 10]),
        (([-9], [9], [4]), {}, [10, 14]),
        (([-9], [2], [-1]), {}, []),
        (([-1], [0], [1]), {"shrink_axis_mask": 1}, 14),
        (([1], [3], [1]), {"offset": True}, [11, 12, 13]),
        (
            ([0, 0], [0, 0], [1, 1]),
            {"ellipsis_mask": 1, "new_axis_mask": 2},
            LINE[:, None].tolist(),
        ),
    ],
)
def test_strided_slice_indexes_as_python_does(bounds, masks, expected):
    assert ops.strided_slice(LINE, *bounds, **masks).tolist() == expected


def test_an_update_is_moved_until_it_fits():
    assert ops.dynamic_update_slice(LINE, np.int32([1, 2]), [9]).tolist() == [10, 11, 12, 1, 2]


def test_uint8_parts_are_rescaled_with_ties_away_from_zero():
    first = oc.Tensor(np.uint8([7]), scale=1.0, zero_point=10)
    second = oc.Tensor(np.uint8([1, 2, 3]), scale=0.5, zero_point=2)
    assert np.asarray(ops.concatenation(first, second)).tolist() == [7, 9, 10, 11]


def test_counts_of_parts_may_be_left_out():
    assert ops.pack(*GRID, axis=1).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert lists(ops.unpack(GRID, axis=-1)) == [[0, 3], [1, 4], [2, 5]]
    assert lists(ops.split_v(LINE, [1, -1, 0], 0)) == [[10], [11, 12, 13, 14], []]


def test_quantized_padding_is_the_zero_point():
    x = oc.Tensor(np.int8([1]), scale=0.5, zero_point=-3)
    assert np.asarray(ops.pad(x, [[1, 2]])).tolist() == [-3, 1, -3, -3]


def test_an_int64_padding_value_keeps_its_last_bit():
    assert ops.padv2(np.int64([1]), [[0, 1]], np.int64(2**53 + 1)).tolist() == [1, 2**53 + 1]


def test_only_a_symmetric_mirror_repeats_the_edge():
    assert ops.mirror_pad(GRID[0], [[2, 1]]).tolist() == [2, 1, 0, 1, 2, 1]
    assert ops.mirror_pad(GRID[0], [[2, 1]], mode="SYMMETRIC").tolist() == [1, 0, 0, 1, 2, 2]


def test_negative_edges_crop_after_interior_padding():
    options = {"edge_padding_low": [-1], "edge_padding_high": [1], "interior_padding": [1]}
    assert ops.stablehlo_pad(GRID[1], np.int32(9), **options).tolist() == [9, 4, 9, 5, 9]


def test_batches_interleave_into_space_and_back():
    x = LINE.reshape(1, 5, 1)
    batched = ops.space_to_batch_nd(x, [2], [[1, 0]])
    assert batched[..., 0].tolist() == [[0, 11, 13], [10, 12, 14]]
    assert ops.batch_to_space_nd(batched, [2], [[1, 0]]).tolist() == x.tolist()


def test_batch_dims_pair_rows_with_their_indices():
    assert ops.gather(GRID, [[2], [0]], axis=1, batch_dims=1).tolist() == [[2], [3]]


def test_a_blockwise_table_has_a_scale_for_each_block_of_each_row(each_cpu_backend):
    scales = oc.Quantization.of([[1, 1], [0.5, 4]], 0, axis=1, block_size=2)
    table = oc.Value.of("qint4", (2, 4), scales, np.int8([[0, 0, 0, 0], [1, -8, 7, 2]]))
    lookup = node("EMBEDDING_LOOKUP", oc.Value.of("int32", (1,)), table)
    (rows,) = run_node(resolve(each_cpu_backend), lookup, [np.int32([1]), table.data])
    assert rows.tolist() == [[0.5, -4, 28, 8]]


def test_a_missing_key_gives_zeros_and_no_hit():
    assert lists(ops.hashtable_lookup([7, 4], [2, 5, 7], ROWS)) == [[[5, 6], [0, 0]], [1, 0]]


def test_a_sparse_mean_leaves_empty_bags_at_zero():
    ids, places, weights = [0, 2], [[1, 0], [1, 1]], np.float32([1, 3])
    result = ops.embedding_lookup_sparse(ids, places, [2, 2], weights, ROWS, combiner="MEAN")
    assert result.tolist() == [[0, 0], [4, 5]]


def test_ties_take_the_lowest_position():
    x = np.int8([-128, 5, 5, -128])
    assert (ops.arg_max(x, 0), ops.arg_min(x, 0)) == (1, 0)
    assert lists(ops.topk_v2(x, 3)) == [[5, 5, -128], [1, 2, 0]]


def test_unique_keeps_the_order_of_appearance():
    assert lists(ops.unique(np.int32([5, 2, 5, 9, 2]))) == [[5, 2, 9], [0, 1, 0, 2, 1]]


def test_the_length_of_where_follows_the_data():
    assert ops.where(GRID > 3).tolist() == [[1, 1], [1, 2]]
    assert ops.where(GRID > 9).shape == (0, 2)


def test_an_exclusive_sum_from_the_end():
    assert ops.cumsum(GRID[1], 0, exclusive=True, reverse=True).tolist() == [9, 5, 0]


def test_an_empty_segment_holds_the_neutral_value():
    assert ops.segment_sum(LINE, [0, 0, 2, 2, 2]).tolist() == [21, 0, 39]
    assert ops.unsorted_segment_max(GRID[1], [0, 0, -1], 2).tolist() == [4, -(2**31)]


def test_repeated_coordinates_add_in_a_scatter_and_overwrite_in_a_sparse_tensor():
    assert ops.scatter_nd([[1], [1]], np.int32([3, 4]), [3]).tolist() == [0, 7, 0]
    assert ops.sparse_to_dense([1, 1], [3], np.int32([3, 4]), np.int32(9)).tolist() == [9, 4, 9]


def test_a_window_reduces_from_the_initial_value_over_padding():
    result = ops.stablehlo_reduce_window(
        LINE, np.int32(1), window_dimensions=[2], window_strides=[2], padding=[1, 0]
    )
    assert result.tolist() == [12, 24, 28]


def test_gathered_windows_are_moved_inside():
    layout = {"offset_dims": [1], "start_index_map": [0], "index_vector_dim": 1}
    result = ops.stablehlo_gather(LINE, [-2, 1, 4], slice_sizes=[2], **layout)
    assert result.tolist() == [[10, 11], [11, 12], [13, 14]]


def test_scattered_elements_that_fall_outside_are_dropped():
    layout = {"update_window_dims": [1], "scatter_dims_to_operand_dims": [0], "index_vector_dim": 1}
    updates = np.int32([[2, 3], [4, 5]])
    result = ops.stablehlo_scatter(LINE, [-1, 4], updates, reducer="MUL", **layout)
    assert result.tolist() == [30, 11, 12, 13, 56]


@pytest.mark.parametrize(
    ("op", "operands", "cause"),
    [
        ("gather", (LINE, [-1]), "index -1 is outside 0 to 4"),
        ("gather_nd", (GRID, [[0, 3]]), "index 3 is outside 0 to 2"),
        ("embedding_lookup", ([3], ROWS), "index 3 is outside 0 to 2"),
        ("scatter_nd", ([[5]], np.int32([1]), [5]), "index 5 is outside 0 to 4"),
        ("unsorted_segment_sum", (GRID, [0, 2], 2), "segment id 2 is outside 0 to 1"),
        ("hashtable_lookup", ([1], [3, 2, 1], ROWS), "rising order"),
        ("broadcast_args", (np.int32([2]), np.int32([3])), "do not broadcast"),
    ],
)
def test_bad_data_is_named(op, operands, cause):
    with pytest.raises(oc.InputError, match=cause):
        getattr(ops, op)(*operands)
