import numpy as np

from onert_core.verify.distance import Distance, distances


def test_equal_infinities_and_nans_are_no_distance_apart():
    got = np.float32([np.nan, np.inf, np.nan, np.inf, 1])
    reference = np.float32([np.nan, np.inf, 0, -np.inf, 3])
    assert distances(got, reference).tolist() == [0, 0, np.inf, np.inf, 2]


def test_a_summary_covers_every_block_of_a_large_array():
    reference = np.zeros(200_000, np.int8)
    got = reference.copy()
    got[[0, -1]] = 72, -128
    assert Distance.between(got, reference) == Distance(128, 200 / 200_000, 2)
