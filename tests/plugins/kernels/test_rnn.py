import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

# state = 2 x + state / 2 + 1
CELL = f32([[2]]), f32([[0.5]]), f32([1]), f32([[4]])
LINEAR = {"fused_activation_function": "NONE"}


def test_rnn_returns_its_new_state_after_its_result():
    result, state = ops.rnn(f32([[3]]), *CELL, **LINEAR)
    assert result.tolist() == state.tolist() == [[9]]


def test_a_sequence_feeds_each_state_to_the_next_step():
    result, state = ops.unidirectional_sequence_rnn(f32([[[3], [1]]]), *CELL, **LINEAR)
    assert result.tolist() == [[[9], [7.5]]]
    assert state.tolist() == [[7.5]]


@pytest.mark.parametrize("time_major", [False, True])
def test_aux_without_weights_feeds_the_backward_pass(time_major):
    x, aux = f32([[3, 1], [0, 2]]).reshape((2, 2, 1, 1) if time_major else (2, 1, 2, 1))
    merged, *_ = ops.bidirectional_sequence_rnn(
        x, *CELL, *CELL, aux, time_major=time_major, merge_outputs=True, **LINEAR
    )
    assert merged.reshape(2, 2).tolist() == [[9, 4.5], [7.5, 7]]


def test_a_time_major_hybrid_sequence_runs_once():
    weights = [oc.Tensor(np.int8([[code]]), scale=0.5, zero_point=0) for code in (4, 1)]
    cell = (*weights, *CELL[2:])
    forward, backward, *_ = ops.bidirectional_sequence_rnn(
        f32([[[3]], [[1]]]), *cell, *cell, time_major=True, **LINEAR
    )
    assert np.asarray(forward).ravel() == pytest.approx([9, 7.5])
    assert np.asarray(backward).ravel() == pytest.approx([9.5, 5])


def test_svdf_drops_the_oldest_value_and_sums_the_filters_of_a_unit():
    features, times = f32([[1], [-1]]), f32([[1, 10], [100, 1000]])
    result, state = ops.svdf(f32([[5]]), features, times, f32([0.5]), f32([[1, 2, 3, 4]]), rank=2)
    assert state.tolist() == [[2, 5, 4, -5]]
    assert result.tolist() == [[2 + 50 + 400 - 5000 + 0.5]]


def test_an_int8_svdf_state_has_a_zero_point():
    def codes(values, zero_point=0):
        return oc.Tensor(np.int8(values), scale=1.0, zero_point=zero_point)

    result, state = ops.svdf(
        codes([[3]]), codes([[2]]), codes([[1, 2]]), None, codes([[0, -45]], -50)
    )
    assert np.asarray(state).tolist() == [[-45, 6 - 50]]
    assert np.asarray(result).tolist() == [[5 * 1 + 6 * 2]]


def test_gru_resets_after_the_product_with_its_state():
    bias = f32([np.log(3), 0, 0.25])  # the update gate is 3/4, and the reset gate 1/2
    hidden = f32([[0], [0], [1]]), f32([0, 0, 1])
    result = ops.gru(f32([[[2]]]), *hidden, f32([[0], [0], [-1]]), bias, f32([[4]]))
    assert result.item() == pytest.approx(0.75 * 4 + 0.25 * np.tanh(-2 + 0.25 + (4 + 1) / 2))


def test_a_state_of_another_batch_is_refused():
    with pytest.raises(oc.Error, match=r"state must be \[2, 1\], but is float32\[1, 1\]"):
        ops.rnn(f32([[1], [2]]), *CELL)


def test_an_svdf_rank_must_divide_the_filters():
    with pytest.raises(oc.Error, match="divisor of the 1 filters"):
        ops.svdf(f32([[1]]), f32([[1]]), f32([[1]]), None, f32([[0]]), rank=2)
