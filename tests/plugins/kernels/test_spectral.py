import numpy as np
import pytest

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def test_rfft2d_crops_rows_and_pads_columns():
    spectrum = ops.rfft2d(np.float32([[1, 2], [9, 9]]), [1, 4])
    assert spectrum.ravel() == pytest.approx([3, 1 - 2j, -1])


@pytest.mark.parametrize("lengths", [[0, 4], [1, -4], [1, 2**27 + 32]])
def test_rfft2d_needs_powers_of_two(lengths):
    with pytest.raises(oc.Error, match="must be a power of two"):
        ops.rfft2d(np.float32([[1, 2]]), lengths)
