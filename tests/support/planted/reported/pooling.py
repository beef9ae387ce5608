"""Pooling: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    reporter,
)
from support.planted.twists import right
from support.planted.witnesses import case, tensor

BUGS, report = reporter("pooling")


@report(
    "MAX_POOL_2D:qint8",
    "ARM-software/CMSIS-NN/commit/46e2b43b",
    lambda: case(
        "MAX_POOL_2D",
        tensor("qint8", np.full((1, 2, 2, 1), -50), 0.1),
        filter_height=2,
        filter_width=2,
        fused_activation_function="RELU",
    ),
)
def drops_the_lower_bound_of_the_activation(node, x):
    return np.minimum(right(node, x), right(node, x, fused_activation_function="NONE"))
