import pytest
from numpy import float32 as f32

import onert_core as oc
from onert_core import ops
from support.codes import flat, qi8, qi16, qu8

pytestmark = pytest.mark.usefixtures("each_cpu_backend")

IMAGE = f32([0, 12]).reshape(1, 1, 2, 1)


@pytest.mark.parametrize(
    ("options", "blended", "nearest"),
    [
        ({}, [0, 6, 12, 12], [0, 0, 12, 12]),
        ({"half_pixel_centers": True}, [0, 3, 9, 12], [0, 0, 12, 12]),
        ({"align_corners": True}, [0, 4, 8, 12], [0, 0, 12, 12]),
    ],
)
@pytest.mark.parametrize("make", [f32, qi8, qu8, qi16])
def test_the_options_place_the_samples(make, options, blended, nearest):
    assert flat(ops.resize_bilinear(make(IMAGE), [1, 4], **options)) == pytest.approx(blended)
    assert flat(ops.resize_nearest_neighbor(make(IMAGE), [1, 4], **options)) == nearest


def test_half_pixel_centers_shrink_to_the_middle_cell():
    image = f32([1, 2, 3]).reshape(1, 1, 3, 1)
    assert flat(ops.resize_nearest_neighbor(image, [1, 1])) == [1]
    assert flat(ops.resize_nearest_neighbor(image, [1, 1], half_pixel_centers=True)) == [2]


def test_both_ways_to_place_the_samples_cannot_hold_at_once():
    with pytest.raises(oc.Error, match="may not both be set"):
        ops.resize_bilinear(IMAGE, [1, 4], align_corners=True, half_pixel_centers=True)
