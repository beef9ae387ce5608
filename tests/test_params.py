"""Kernels that use only the worked-out parameters give LiteRT's results, bit for bit."""

import numpy as np
import pytest

import onert_core as oc
from onert_core.params import activation_range, params_of, quantize_multiplier, requantize
from onert_core.plugin.registry import find_spec
from onert_core.verify.op_cases import seeded_cases
from support import constant, fed, litert_results, node


def convolve(p, out, x, weights, bias):
    steps = x.astype(np.int64) + p.input_offset
    steps = np.pad(steps, [(0, 0), (p.pad_top, p.pad_bottom), (p.pad_left, p.pad_right), (0, 0)])
    total = np.zeros(out.shape, np.int64) + (0 if bias is None else bias)
    for row, column in np.ndindex(p.filter_h, p.filter_w):
        cells = steps[:, row * p.dilation_h :: p.stride_h, column * p.dilation_w :: p.stride_w]
        cells, taps = cells[:, : out.shape[1], : out.shape[2]], weights[:, row, column]
        if p.depth_multiplier:
            total += cells.repeat(p.depth_multiplier, -1) * taps[0]
        else:
            groups = zip(np.split(cells, p.groups, -1), np.split(taps, p.groups), strict=True)
            total += np.concatenate([a @ b.T for a, b in groups], -1)
    return requantize(total, p.multipliers, p.shifts)


def aligned(p, a, b):
    a, b = a.astype(np.int64) + p.input_offset, b.astype(np.int64) + p.input2_offset
    return (
        requantize(a << p.left_shift, p.input_multiplier, p.input_shift),
        requantize(b << p.left_shift, p.input2_multiplier, p.input2_shift),
    )


def rescaled(p, total):
    return requantize(total, p.multiplier, p.shift)


def leaky_relu(p, out, x):
    steps = x.astype(np.int64) + p.input_offset
    below = requantize(steps, p.negative_multiplier, p.negative_shift)
    return np.where(steps < 0, below, rescaled(p, steps))


KERNELS = {
    "CONV_2D": convolve,
    "DEPTHWISE_CONV_2D": convolve,
    "ADD": lambda p, out, a, b: rescaled(p, np.add(*aligned(p, a, b))),
    "SQUARED_DIFFERENCE": lambda p, out, a, b: rescaled(p, np.subtract(*aligned(p, a, b)) ** 2),
    "MUL": lambda p, out, a, b: rescaled(
        p, (a.astype(int) + p.input_offset) * (b.astype(int) + p.input2_offset)
    ),
    "RELU6": lambda p, out, x: rescaled(p, x.astype(int) + p.input_offset),
    "LEAKY_RELU": leaky_relu,
}


@pytest.mark.parametrize("op", KERNELS)
def test_the_parameters_reproduce_litert(op):
    compared = 0
    for case in seeded_cases(find_spec(op), "qint8", 12):
        p, (out,) = params_of(case.node), case.node.outputs
        may_wrap = max(p.shift, p.negative_shift) > 15  # LiteRT's left shift does not saturate.
        if out.size and not may_wrap and (expected := litert_results(case)):
            codes = KERNELS[op](p, out, *case.arrays) + p.output_offset
            assert np.array_equal(np.clip(codes, p.activation_min, p.activation_max), expected[0])
            compared += 1
    assert compared >= 6


@pytest.mark.parametrize(
    ("real", "pair"),
    [(1.0, (2**30, 1)), (1 - 2**-40, (2**30, 1)), (2**-32, (2**30, -31)), (2**-33, (0, 0))],
)
def test_a_multiplier_has_31_bits(real, pair):
    assert quantize_multiplier(real) == pair


def test_softmax_gets_its_scaled_beta_and_its_least_difference():
    x = fed("qint8", (1, 4), quantization=oc.Quantization.of(0.25))
    p = params_of(node("SOFTMAX", x, beta=1.0))
    # 0.25 * 2^26 = 2^30 * 2^(25 - 31), and 31 * 2^26 / 2^25 = 62.
    assert (p.multiplier, p.shift, p.diff_min) == (2**30, 25, -62)


def test_a_transposed_convolution_pads_its_output():
    shape, weights = constant([1, 4, 4, 1], "int32"), constant(np.ones((1, 3, 3, 1)))
    x = fed("float32", (1, 2, 2, 1))
    p = params_of(node("TRANSPOSE_CONV", shape, weights, x, None, stride_h=2, stride_w=2))
    assert (p.pad_top, p.pad_bottom, p.float_activation_max) == (0, 1, np.inf)


def test_a_tiny_scale_does_not_overflow_the_activation_range():
    out = fed("qint8", (1,), quantization=oc.Quantization.of(1e-40, 3))
    assert activation_range("RELU6", out) == (3, 127)
