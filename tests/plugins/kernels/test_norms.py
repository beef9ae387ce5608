import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def test_l2_normalization_leaves_a_zero_vector_alone():
    assert ops.l2_normalization(f32([[3, 4], [0, 0]])).ravel() == pytest.approx([0.6, 0.8, 0, 0])


def test_quantized_l2_normalization_gives_steps_of_a_128th():
    result = ops.l2_normalization(oc.Tensor(np.int8([4, -3]), scale=0.5, zero_point=1))
    assert (np.asarray(result).tolist(), result.scale) == ([77, -102], 1 / 128)


def test_the_local_response_window_includes_both_ends():
    result = ops.local_response_normalization(f32([[[[1, 2, 3]]]]), radius=1, bias=1, beta=1)
    assert result.ravel() == pytest.approx([1 / 6, 2 / 15, 3 / 14])


def test_rms_norm_adds_epsilon_under_the_root():
    assert ops.rms_norm(f32([1, 7]), f32([10, 1]), epsilon=11) == pytest.approx([10 / 6, 7 / 6])


@pytest.mark.parametrize("layout", [(1, 2, 1, 2), (1, 2, 2)], ids=["NHWC", "NCL"])
def test_instance_norm_standardises_each_channel(layout):
    channels = f32([[1, 3], [20, 10]])
    x = (channels.T if len(layout) == 4 else channels).reshape(layout)
    result = ops.instance_norm(x, f32([2, 3]), f32([5]), epsilon=0).reshape(2, 2)
    assert (result.T if len(layout) == 4 else result).ravel() == pytest.approx([3, 7, 8, 2])


@pytest.mark.parametrize(("is_training", "expected"), [(True, [8, 12]), (False, [10, 12])])
def test_batch_norm_uses_the_given_moments_only_for_inference(is_training, expected):
    x, parameters = f32([1, 3]).reshape(2, 1, 1, 1), f32([[2], [10], [1], [4]])
    result = ops.fusedbatchnormv3(x, *parameters, epsilon=0, is_training=is_training)
    assert result.ravel() == pytest.approx(expected)


def test_a_gamma_of_another_length_is_refused():
    with pytest.raises(oc.Error, match=r"gamma must be \[2\] or \[1\], but is float32\[3\]"):
        ops.rms_norm(f32([1, 7]), f32([1, 2, 3]))
