"""Four kernels that are inexact by design, each right and with a bug."""

from dataclasses import dataclass

import numpy as np

import onert_core as oc
from onert_core.plugin.registry import get_backend

RANGES = {"NONE": (-np.inf, np.inf), "RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
SUMS = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")

# A^T, G and B^T from Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
WINOGRAD = {
    2: (
        [[1, 1, 1, 0], [0, 1, -1, -1]],
        [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]],
        [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
    ),
    4: (
        [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
        np.divide([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]], 24),
        [
            [4, 0, -5, 0, 1, 0],
            [0, -4, -4, 1, 1, 0],
            [0, 4, -4, -1, 1, 0],
            [0, -2, -1, 2, 1, 0],
            [0, 2, -1, -2, 1, 0],
            [0, 4, 0, -5, 0, 1],
        ],
    ),
}


def half(array):
    return None if array is None else array.astype(np.float16).astype(np.float32)


def on_any_weights(node):
    """The reference kernel, made to read its weights on each call."""
    inputs = tuple(v and oc.Value(v.shape, v.dtype, v.quantization) for v in node.inputs)
    return oc.kernel_for(oc.Node(node.options, inputs, node.outputs))


def float16_sums(buggy=False):
    backend = oc.Backend("half")

    @backend.kernel(*SUMS, dtypes=["float32"])
    def configure(node):
        reference = on_any_weights(node)

        def run(x, weights, bias):
            # Weights that are float16 already stay so, since their type decides the order of a sum.
            weights = half(weights).astype(weights.dtype)
            if buggy and weights.size:  # The last term of each sum is dropped.
                terms = weights.reshape(-1, weights.shape[-1]).T
                if node.op != "DEPTHWISE_CONV_2D":
                    terms = weights.reshape(len(weights), -1)
                terms[:, -1] = 0
            return half(reference(half(x), weights, half(bias)))

        return run

    return backend


def winograd(buggy=False, tile=2, narrow=lambda array: array):
    backend = oc.Backend("winograd")
    a, g, b = (np.float32(matrix) for matrix in WINOGRAD[tile])

    @backend.kernel("CONV_2D", dtypes=["float32"])
    def configure(node):
        options, (image, taps, _), (out,) = node.options, node.inputs, node.outputs
        dense = {*options.strides, *options.dilations} == {1}
        if not dense or taps.shape[1:] != (3, 3, image.shape[3]) or not out.size:
            return oc.kernel_for(node)
        _, height, width, _ = out.shape
        rows, columns = -(-height // tile), -(-width // tile)
        edge = int(options.padding == "SAME")

        def run(x, weights, bias):
            padded = np.zeros((len(x), rows * tile + 2, columns * tile + 2, x.shape[3]), np.float32)
            padded[:, edge : edge + x.shape[1], edge : edge + x.shape[2]] = narrow(x)
            tiles = np.lib.stride_tricks.sliding_window_view(padded, (tile + 2,) * 2, (1, 2))
            v = narrow(b @ tiles[:, ::tile, ::tile] @ b.T)
            u = narrow(g @ narrow(weights).transpose(0, 3, 1, 2) @ g.T)
            y = a @ np.einsum("nhwcij,kcij->nhwkij", v, u) @ a.T
            y = y.transpose(0, 1, 4, 2, 5, 3).reshape(len(x), rows * tile, columns * tile, -1)
            y = y[:, :height, :width].copy()
            if buggy and width % 2:  # The last column of an odd width is lost.
                y[:, :, -1] = 0
            y = y if bias is None else y + bias.ravel()
            return narrow(y.clip(*RANGES[options.fused_activation_function]))

        return run

    return backend


def short_multiplier(buggy=False):
    backend = oc.Backend("dsp")

    @backend.kernel(*SUMS, dtypes=["qint8"])
    def configure(node):
        (image, taps, _), (out,) = node.inputs, node.outputs
        if getattr(node.options, "weights_format", "DEFAULT") != "DEFAULT":
            raise oc.Decline("shuffled weights")
        wide = tuple(v and oc.Value.of("float64", v.shape) for v in node.inputs)
        linear = node.options.replace(fused_activation_function="NONE")
        floats = oc.Node(linear, wide, (oc.Value.of("float64", out.shape),))
        sums = get_backend("cpu_numpy").find_kernel(node.op, "float32")(floats)
        fraction, exponent = np.frexp(image.scale * taps.scale / out.scale)
        short = np.minimum(np.floor(fraction * 2**15 + 0.5), 2**15 - 1).astype(np.int64)
        short, shift = short * (exponent >= -31), np.clip(15 - exponent, 1, 46).astype(np.int64)
        ends = np.divide(RANGES[node.options.fused_activation_function], out.scale)
        low, high = (np.trunc(ends + np.copysign(0.5, ends)) + out.zero_point).clip(-128, 127)

        def run(x, weights, bias):
            bias = None if bias is None else bias.astype(np.float64)
            weights = weights - np.float64(np.ravel(taps.zero_point)[0])
            total = sums(x - np.float64(image.zero_point), weights, bias)
            nudge = 0 if buggy else 1 << (shift - 1)  # The bug is a floor in place of rounding.
            steps = (total.astype(np.int64) * short + nudge) >> shift
            return (steps + out.zero_point).clip(low, high).astype(np.int8)

        return run

    return backend


def chords(buggy=False):
    backend = oc.Backend("chords")
    knots = np.linspace(-8, 8, 65)
    table = 1 / (1 + np.exp(-knots))
    if buggy:  # One entry is a copy of its neighbour.
        table[41] = table[40]
    backend.kernel("LOGISTIC", dtypes=["float32"])(
        lambda node: lambda x: np.interp(x, knots, table).astype(np.float32)
    )
    return backend


@dataclass(frozen=True)
class Design:
    make: object
    key: str
    keywords: dict

    def declared(self, buggy=False):
        backend = self.make(buggy)
        backend.declare(self.key, **self.keywords)
        return backend


DESIGNS = {
    "float16": Design(float16_sums, "*:float32", {"precision": "float16"}),
    "winograd": Design(winograd, "CONV_2D", {"algorithm": "winograd"}),
    "multiplier": Design(short_multiplier, "*:qint8", {"rule": "single, 16-bit multiplier"}),
    "chords": Design(chords, "LOGISTIC", {"max_error": 1e-3}),
}
