"""Elementwise functions of one operand."""

import numpy as np

from onert_core import Array, Kernel, Node
from onert_cpu_numpy import fixed_math, real_math
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import QUANTIZED, quantize_multiplier, rescale
from onert_cpu_numpy.tables import Function, refusing_negatives, stepwise, tabulated

_FUNCTIONS: dict[str, Function] = {
    "ABS": np.abs,
    "NEG": np.negative,
    "SIGN": np.sign,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "ROUND": np.rint,
    "SQUARE": np.square,
    "SQRT": np.sqrt,
    "RSQRT": real_math.widened(lambda x: 1 / np.sqrt(x)),
    "SIN": real_math.rounded_once(np.sin),
    "COS": real_math.rounded_once(np.cos),
    "EXP": real_math.exp,
    "LOG": real_math.log,
    "Erf": real_math.erf,
    "REAL": lambda z: z.real.copy(),
    "IMAG": lambda z: z.imag.copy(),
    "COMPLEX_ABS": lambda z: real_math.rounded_once(np.hypot)(z.real, z.imag),
}


@backend.kernel(*_FUNCTIONS)
def plain(node: Node) -> Kernel:
    return _FUNCTIONS[node.op]


@backend.kernel("ABS", "NEG", dtypes=QUANTIZED)
def rescaled(node: Node) -> Kernel:
    multiplier = quantize_multiplier(node.inputs[0].scale / node.outputs[0].scale)
    return stepwise(node, lambda steps: rescale(_FUNCTIONS[node.op](steps), *multiplier))


@backend.kernel("EXP", dtypes=QUANTIZED)
def quantized_exp(node: Node) -> Kernel:
    return tabulated(node, real_math.exp)


@backend.kernel("LOG", dtypes=QUANTIZED)
def quantized_log(node: Node) -> Kernel:
    (out,) = node.outputs
    least = np.float32(np.iinfo(out.dtype).min - out.zero_point) * out.scale
    return tabulated(node, lambda x: np.where(x > 0, real_math.log(x), least))


@backend.kernel("SQRT", dtypes=QUANTIZED)
def quantized_sqrt(node: Node) -> Kernel:
    scale, out_scale = np.float32(node.inputs[0].scale), np.float32(node.outputs[0].scale)

    def root(steps: Array) -> Array:
        # Truncated, not rounded: this is what LiteRT's reference does.
        return np.trunc(np.sqrt(scale * steps.clip(0).astype(np.float32)) / out_scale)

    return refusing_negatives(node, stepwise(node, root))


@backend.kernel("RSQRT", dtypes=["qint8"])
def rsqrt_8_bit(node: Node) -> Kernel:
    ratio = 1 / float(np.sqrt(np.float32(node.inputs[0].scale)) * node.outputs[0].scale)
    q, exponent = quantize_multiplier(ratio)

    def inverse_root(steps: Array) -> Array:
        root, root_exponent = fixed_math.inverse_sqrt(steps.clip(0))
        in_q20 = rescale(1, root, root_exponent + 20)
        return np.where(steps > 0, rescale(in_q20, q, exponent - 20), 255)

    return refusing_negatives(node, stepwise(node, inverse_root))


@backend.kernel("RSQRT", dtypes=["qint16"])
def rsqrt_16_bit(node: Node) -> Kernel:
    greatest = np.float32(32767) * node.outputs[0].scale
    kernel = tabulated(node, lambda x: np.where(x > 0, 1 / np.sqrt(x), greatest))
    return refusing_negatives(node, kernel)
