"""Comparisons, and logical and bitwise ops."""

from collections.abc import Callable

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.fixed_point import QUANTIZED, quantize_multiplier, rescale
from onert_cpu_numpy.tables import Function, on_steps

_COMPARISONS: dict[str, Callable[..., Array]] = {
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
}
_OPERATORS: dict[str, Callable[..., Array]] = _COMPARISONS | {
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
    "LOGICAL_NOT": np.logical_not,
    "BITWISE_XOR": np.bitwise_xor,
    "STABLEHLO_AND": np.bitwise_and,
    "STABLEHLO_SHIFT_LEFT": np.left_shift,  # NumPy too gives 0 for a count out of range
    "RIGHT_SHIFT": lambda x, count: x >> np.clip(count, 0, 8 * x.itemsize - 1),
}


@backend.kernel(*_OPERATORS)
def plain(node: Node) -> Kernel:
    return _OPERATORS[node.op]


@backend.kernel(*_COMPARISONS, dtypes=QUANTIZED)
def quantized_comparison(node: Node) -> Kernel:
    compare, (first, second) = _COMPARISONS[node.op], map(_in_256ths, node.inputs)
    if node.dtype == "qint16" and node.op not in ("EQUAL", "NOT_EQUAL"):
        first, second = (value.quantization.real for value in node.inputs)
    return lambda a, b: compare(first(a), second(b))


def _in_256ths(value: Value) -> Function:
    q, exponent = map(int, quantize_multiplier(value.scale))
    gain = 2.0 ** max(exponent, 0)  # applied last, so that no scale overflows
    return on_steps(value, lambda steps: rescale(steps << 8, q, min(exponent, 0)) * gain)
