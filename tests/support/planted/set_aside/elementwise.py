"""Arithmetic and activations: bugs rebuilt from public reports."""

import numpy as np

from support.planted.rebuilding import (
    reporter,
)
from support.planted.twists import right
from support.planted.witnesses import case, tensor

BUGS, report = reporter("elementwise")


@report(
    "MAXIMUM:qint8",
    "tensorflow/tflite-micro/commit/2ba41b0f3",
    lambda: case("MAXIMUM", tensor("qint8", (2, 8), 0.1), tensor("qint8", (8,), 0.1)),
)
def takes_a_vector_for_a_single_value(node, a, b):
    a, b = (np.full_like(x, x[0]) if x.ndim == 1 else x for x in (a, b))
    y = right(node, a, b)
    if y.ndim == 1:
        y[1:] = 0
    return y


@report(
    "FLOOR_MOD:float32",
    "tensorflow/tensorflow/issues/57520",
    lambda: case("FLOOR_MOD", tensor("float32", [7.5]), tensor("float32", [2])),
)
def gives_the_fraction_of_the_quotient_as_the_remainder(node, a, b):
    return a / b - np.floor(a / b)
