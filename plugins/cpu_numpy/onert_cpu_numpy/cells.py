"""What the kernels of recurrent ops share: products with weights, and the loop over time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from onert_core import Array, Node, Value
from onert_cpu_numpy.fixed_point import quantize_multiplier
from onert_cpu_numpy.hybrid import quantize_rows

Step: TypeAlias = Callable[..., tuple[Array, ...]]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "NONE": lambda x: x,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "TANH": np.tanh,
    "SIGN_BIT": lambda x: np.signbit(x).astype(x.dtype),
}


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def as_floats(value: Value, array: Array) -> Array:
    """Dequantize a hybrid op's weights, whose codes are signed even in a uint8 tensor."""
    return array.view(np.int8) * np.float32(value.scale) if value.quantization else array


def float32_multiplier(a: Any, b: Any, divisor: Any) -> tuple[Array, Array]:
    """The fixed-point form of a * b / divisor, computed in float32 as in LiteRT's RNNs."""
    return quantize_multiplier(np.float32(a) * np.float32(b) / np.float32(divisor))


class Linear:
    """Multiplies rows by several weight matrices at once, giving [..., matrix, unit].

    Float rows are quantized first if the weights are. Integer rows give exact integer sums.
    """

    def __init__(self, node: Node, weights: Iterable[Value]) -> None:
        self._values = list(weights)
        self.scales = np.array([[value.scale or 1] for value in self._values], np.float32)
        self._hybrid = node.dtype == "hybrid"
        self._asymmetric = self._hybrid and node.options.asymmetric_quantize_inputs
        constants = [value.data for value in self._values if value.data is not None]
        self._constant = self._stack(constants) if len(constants) == len(self._values) else None

    def using(self, arrays: Iterable[Array]) -> Callable[[Array], Array]:
        """Return the function that multiplies rows by these arrays of weights."""
        matrix = self._stack(list(arrays)) if self._constant is None else self._constant
        first = self._values[0]

        def multiply(rows: Array) -> Array:
            flat = rows.reshape(np.prod(rows.shape[:-1], dtype=int), rows.shape[-1])
            return (flat @ matrix.T).reshape(*rows.shape[:-1], len(self._values), first.shape[0])

        def hybrid(rows: Array) -> Array:
            steps, scales = quantize_rows(rows, self._asymmetric)
            return multiply(steps).astype(np.float32) * (scales[..., None] * self.scales)

        if first.rank == 1:
            return lambda rows: rows[..., None, :] * matrix.reshape(len(self._values), -1)
        if not first.quantization:
            return multiply
        return hybrid if self._hybrid else lambda rows: multiply(rows).astype(np.int64)

    def _stack(self, arrays: Sequence[Array]) -> Array:
        matrix = np.concatenate(arrays)
        if not self._values[0].quantization:
            return matrix
        # Sums of products of bytes are exact in float64, and BLAS is far faster than integer loops.
        return (matrix.view(np.int8) if self._hybrid else matrix).astype(np.float64)


def scan(
    node: Node, step: Step, inputs: Array, states: Sequence[Array], backward: bool = False
) -> tuple[Array, ...]:
    """Run `step(input, *states) -> states` over time, or once for an op that has no time axis.

    Returns the first state at every time step, followed by the final value of each state.
    """
    if node.inputs[0].rank == 2:
        states = step(inputs, *states)
        return states[0].copy(), *states
    axis = 0 if node.options.time_major else 1
    history = np.empty((*inputs.shape[:2], states[0].shape[-1]), states[0].dtype)
    inputs, by_time = inputs.swapaxes(0, axis), history.swapaxes(0, axis)
    for time in range(len(inputs))[:: -1 if backward else 1]:
        states = step(inputs[time], *states)
        by_time[time] = states[0]
    return history, *states


def gather_results(node: Node, directions: Sequence[Sequence[Array]]) -> tuple[Array, ...]:
    """A node's results, from what `scan` returned for each direction."""
    histories = [history for history, *_ in directions]
    if getattr(node.options, "merge_outputs", False):
        histories = [np.concatenate(histories, axis=-1)]
    states = [state for _, *last in directions for state in last]
    pairs = zip(histories + states, node.outputs, strict=True)
    return tuple(array.astype(out.dtype).reshape(out.shape) for array, out in pairs)
