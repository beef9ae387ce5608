import numpy as np
import pytest

import onert_core as oc

CODES = np.arange(6, dtype=np.int8).reshape(2, 3)


def test_a_tensor_is_shared_without_copying():
    tensor = oc.Tensor(CODES, scale=0.5, zero_point=3)
    assert np.shares_memory(np.asarray(tensor), CODES)
    assert np.shares_memory(np.from_dlpack(tensor), CODES)


def test_per_channel_parameters_follow_their_axis():
    tensor = oc.Tensor(CODES, scale=[1, 2, 4], zero_point=[0, 0, 1], axis=-1)
    assert tensor.quantization.real(CODES).tolist() == [[0, 2, 4], [3, 8, 16]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (CODES, {"scale": 0}, "must be positive"),
        (CODES, {"scale": 1, "zero_point": 200}, "outside -128 to 127"),
        (CODES, {"scale": [1, 2]}, "needs the axis"),
        (CODES, {"scale": [1, 2], "axis": 1}, "3 channels on axis 1 but 2 scales"),
        (CODES, {"zero_point": 1}, "needs a scale"),
        (np.ones(2), {"scale": 1}, "integer codes"),
    ],
)
def test_bad_quantization_is_refused(data, options, message):
    with pytest.raises(oc.InputError, match=message):
        oc.Tensor(data, **options)
