import numpy as np
import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

# A row of two planes and a row of one: [[3, -1, -3], [-8, 8, 8]].
SCALES, BINARY = f32([2, 1, 8]), np.int32([[0b001], [0b011], [0b110]])
CLUSTERS = np.int32([[2, 1], [1, 1]])


def gather(indices, clusters=CLUSTERS, axis=0):
    return ops.bcq_gather(SCALES, BINARY, indices, clusters, input_hidden_size=3, axis=axis)


def test_a_row_is_the_sum_of_its_scaled_planes():
    assert gather([1, 0]).tolist() == [[-8, 8, 8], [3, -1, -3]]
    assert gather([2], axis=1).tolist() == [[-3], [8]]


def test_the_product_takes_columns_and_adds_a_bias_per_row():
    x = f32([[1], [10], [100]])
    result = ops.bcq_fully_connected(
        x, SCALES, BINARY, f32([7, 8]), CLUSTERS, weights_hidden_size=3
    )
    assert result.tolist() == [[-300], [880]]


def test_bad_indices_and_clusters_are_refused():
    with pytest.raises(oc.InputError, match="outside 0 to 1"):
        gather([2])
    with pytest.raises(oc.Error, match="the clusters have 4 planes"):
        gather([0], np.int32([[2, 2]]))
