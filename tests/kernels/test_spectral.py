import numpy as np
import pytest

import onert_core as oc
from onert_core import ops

pytestmark = pytest.mark.usefixtures("each_cpu_backend")


def test_rfft2d_crops_rows_and_pads_columns():
    spectrum = ops.rfft2d(np.float32([[1, 2], [9, 9]]), [1, 4])
    assert spectrum.ravel() == pytest.approx([3, 1 - 2j, -1])


def test_rfft2d_needs_positive_lengths():
    with pytest.raises(oc.Error, match=r"\[0, 4\], but must be positive"):
        ops.rfft2d(np.float32([[1, 2]]), [0, 4])


def test_a_length_that_litert_refuses_is_refused():
    with pytest.raises(oc.ModelError, match="power of two"):
        oc.ops.rfft2d(np.ones((1, 4), np.float32), [1, 2**27 + 32])
