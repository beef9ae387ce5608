"""Hybrid ops are at least as close to the float result as XNNPACK is."""

from dataclasses import replace

import numpy as np
import pytest

import onert_core as oc
from support import constant, fed, model_bytes, needs, node
from support.weighted import weighted_sum

LAYERS = {
    "rows": ("FULLY_CONNECTED", (9, 70), (32, 70)),
    "long rows": ("FULLY_CONNECTED", (3, 300), (32, 300)),
    "matrices": ("BATCH_MATMUL", (2, 8, 64), (64, 32)),
    "windows": ("CONV_2D", (2, 6, 5, 16), (16, 3, 3, 16)),
    "pixels": ("CONV_2D", (2, 7, 5, 12), (16, 1, 1, 12)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_the_error_is_no_larger_than_xnnpacks(name):
    needs("ai_edge_litert")
    op, x_shape, weights_shape = LAYERS[name]
    layer, rng = weighted_sum(op, "hybrid", x_shape, weights_shape), np.random.default_rng(0)
    x, weights, *others = layer.inputs
    real = replace(layer, inputs=(x, constant(weights.quantization.real(weights.data)), *others))
    # As after a GELU: nearly all values are positive, and rows differ in size.
    data = np.float32(np.abs(rng.normal(size=x_shape)) * rng.uniform(0.1, 1, (*x_shape[:-1], 1)))
    (exact,) = oc.Runner(model_bytes([real]), ["cpu_numpy"]).run([data - 0.05])
    ours, theirs = (
        np.std(oc.Runner(model_bytes([layer]), [backend]).run([data - 0.05])[0] - exact)
        for backend in ("cpu_llvm", "litert")
    )
    assert 0 < ours <= 1.01 * theirs


def test_a_sum_that_is_too_long_for_32_bits_is_right_on_the_default_backends():
    depth = 70_000
    weights = oc.Value.of("qint8", (1, depth), oc.Quantization.of(1.0), np.full((1, depth), 127))
    dense = node("FULLY_CONNECTED", fed("float32", (1, depth)), weights)
    (total,) = oc.Runner(model_bytes([dense])).run([np.ones((1, depth), np.float32)])
    assert total.item() == pytest.approx(127 * depth, rel=1e-5)
