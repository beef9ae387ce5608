import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


@pytest.mark.parametrize(
    ("mode", "turned"), [("GPT_NEOX", [-3, -4, 1, 2]), ("GPT_J", [-2, 1, -4, 3])]
)
def test_rope_turns_each_position_by_its_own_angle(mode, turned):
    x, sin, cos = f32([[1, 2, 3, 4]] * 2), f32([[0], [1]]), f32([[1], [0]])
    assert ops.rope(x, sin, cos, mode=mode).tolist() == [[1, 2, 3, 4], turned]


def attend(position):
    same, quarter_turn = np.eye(2, dtype=f32), (f32([[[0, 0]]]), f32([[[1, 1]]]))
    keys = f32([[0, 0], [9, 9], [9, 9]]).reshape(1, 3, 1, 2)
    values = f32([[0, 8], [9, 9], [9, 9]]).reshape(1, 3, 1, 2)
    weights, mask = (same, same, 2 * same, -same), f32([0, 0, -np.inf])
    x = f32([[[1, 0]]])
    return ops.attention(x, *weights, *quarter_turn, mask, keys, values, np.int64([position]))


def test_attention_caches_the_new_token_and_mixes_the_unmasked_values():
    result, keys, values = attend(1)
    assert keys.reshape(3, 2).tolist() == [[0, 0], [0, 1], [9, 9]]
    assert values.reshape(3, 2).tolist() == [[0, 8], [2, 0], [9, 9]]
    share = 1 / (1 + np.exp(-1 / np.sqrt(2)))
    assert result.ravel() == pytest.approx([-2 * share, -8 * (1 - share)])


@pytest.mark.parametrize("position", [-1, 3])
def test_a_position_outside_the_cache_is_refused(position):
    with pytest.raises(oc.InputError, match="position"):
        attend(position)
