"""LSTMs in fixed point. Gates are 16-bit: Q3 before their activations, and Q0 after."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from onert_core import Array, Kernel, Node, Value
from onert_core.spec import LstmGate
from onert_cpu_numpy import fixed_math
from onert_cpu_numpy.backend import backend
from onert_cpu_numpy.cells import Linear, float32_multiplier, gather_results, scan
from onert_cpu_numpy.fixed_point import (
    doubling_high_multiply,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)

_Q3 = 2.0**-12
_ONE = 32767


def _int16(x: Array) -> Array:
    return np.minimum(np.maximum(x, -32768), 32767)


@cache
def _table(function: Callable[[Array, int, int], Array], integer_bits: int) -> Array:
    """A table of `function` at every int16 value. Negative values index it from the end."""
    return function(np.arange(2**16).astype(np.int16).astype(np.int64), integer_bits, 16)


def _divide(x: Array, divisor: int) -> Array:
    """Divide, rounding towards zero as C does."""
    return np.sign(x) * (np.abs(x) // divisor)


def _rescale_upward(x: Array, q: Array, exponent: Array) -> Array:
    """`rescale`, but the final shift rounds ties upward, as LiteRT's SIMD code does."""
    if exponent >= 0:
        return rescale(x, q, exponent)
    return (doubling_high_multiply(x, q) + (1 << -exponent - 1)) >> -exponent


def _rescale_peephole(x: Array, q: Array, exponent: Array) -> Array:
    """LiteRT rescales full blocks of 16 cells with SIMD code, and the rest with scalar code."""
    blocks, rest = np.split(x, [x.shape[1] // 16 * 16], axis=1)
    return np.hstack([_rescale_upward(blocks, q, exponent), rescale(rest, q, exponent)])


def _layer_norm(coefficients: Value) -> Callable[[Array, LstmGate], Array]:
    """Normalises with 10 fractional bits, applies the coefficients and the bias, and gives Q3."""
    q, exponent = quantize_multiplier(coefficients.scale)
    least_variance = max(1, min(int(10000 * np.float32(coefficients.scale)), 2**31 - 1))

    def run(x: Array, gate: LstmGate) -> Array:
        count = x.shape[-1]
        mean = _divide(x.sum(-1, keepdims=True) << 10, count)
        # 2^20 // count is exact only for a power of two, which biases the variance, as in LiteRT.
        variance = (np.square(x).sum(-1, keepdims=True) * (2**20 // count) - mean * mean) >> 20
        inverse_deviation = fixed_math.inverse_sqrt(
            np.where(variance < 1, least_variance, variance)
        )
        weighted = rescale((x << 10) - mean, *inverse_deviation) * gate.norm + gate.bias
        return _int16(rescale(rounding_shift_right(weighted, 10), q, exponent + 12))

    return run


def _clip(bound: float, value: Value) -> Callable[[Array], Array]:
    """Return a function that clips codes to ±`bound`. As in LiteRT, it ignores the zero point."""
    most = int(np.minimum(np.float32(bound) / np.float32(value.scale), np.iinfo(value.dtype).max))
    return lambda codes: np.minimum(np.maximum(codes, -most), most) if most else codes


@backend.kernel("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", dtypes=["qint8"])
def integer_lstm(node: Node) -> Kernel:
    (values,) = node.options.layers(node.inputs)
    x, state, hidden = values.x, values.output_state, node.intermediates[4]
    rows = {name: row for row, name in enumerate(values.gates)}
    cell_bits = 15 + round(np.log2(values.cell_state.scale))
    norms = {name: _layer_norm(gate.norm) for name, gate in values.gates.items() if gate.norm}
    units = {name: node.options.gate_scale(node, name) if norms else _Q3 for name in rows}
    unit_column = [[unit] for unit in units.values()]

    of_x, of_state = (Linear(node, values.each.weights), Linear(node, values.each.recurrent))
    from_x = float32_multiplier(of_x.scales, x.scale, unit_column)
    from_state = float32_multiplier(of_state.scales, state.scale, unit_column)
    from_cell = {
        name: float32_multiplier(2.0 ** (cell_bits - 15), gate.peephole.scale, units[name])
        for name, gate in values.gates.items()
        if gate.peephole
    }
    to_hidden = float32_multiplier(2.0**-15, 2.0**-15, hidden.scale)
    of_hidden = values.projection and Linear(node, [values.projection])
    if of_hidden:
        to_output = float32_multiplier(values.projection.scale, hidden.scale, state.scale)
    clip_cell = _clip(node.options.cell_clip, values.cell_state)
    clip_output = _clip(node.options.proj_clip, node.outputs[0])
    sigmoid, tanh = _table(fixed_math.logistic, 3), _table(fixed_math.tanh, 3)
    cell_tanh = _table(fixed_math.tanh, cell_bits)

    def run(*arrays: Array) -> tuple[Array, ...]:
        (layer,) = node.options.layers(arrays)
        input_sums = of_x.using(layer.each.weights)(layer.x.astype(np.int64) - x.zero_point)
        if not norms:  # With layer norm, the bias comes after it.
            input_sums = input_sums + np.stack(layer.each.bias)
        input_sums = _int16(rescale(input_sums, *from_x))
        feedback = of_state.using(layer.each.recurrent)
        project = of_hidden and of_hidden.using([layer.projection])

        def gate(name: str, sums: Array, cell: Array) -> Array:
            total = sums[:, rows[name]]
            if name in from_cell:
                peephole = _rescale_peephole(layer.gates[name].peephole * cell, *from_cell[name])
                total = _int16(total + peephole)
            return norms[name](total, layer.gates[name]) if norms else total

        def step(input_sum: Array, output: Array, cell: Array) -> tuple[Array, Array]:
            sums = _int16(input_sum + rescale(feedback(output - state.zero_point), *from_state))
            forget_gate = sigmoid[gate("forget", sums, cell)]
            if "input" in rows:
                input_gate = sigmoid[gate("input", sums, cell)]
            else:
                input_gate = _ONE - forget_gate
            candidate = tanh[gate("cell", sums, cell)]
            added = rounding_shift_right(input_gate * candidate, 15 + cell_bits)
            cell = clip_cell(_int16(rounding_shift_right(forget_gate * cell, 15) + added))
            gated = rescale(sigmoid[gate("output", sums, cell)] * cell_tanh[cell], *to_hidden)
            if not project:
                return (gated + hidden.zero_point).clip(-128, 127), cell
            # Before a projection LiteRT negates the zero point, and so saturates at other values.
            gated = gated.clip(hidden.zero_point - 128, hidden.zero_point + 127)
            bias = 0 if layer.projection_bias is None else layer.projection_bias
            output = rescale(project(gated)[:, 0] + bias, *to_output)
            return clip_output((output + state.zero_point).clip(-128, 127)), cell

        states = [codes.astype(np.int64) for codes in layer.states()]
        return gather_results(node, [scan(node, step, input_sums, states)])

    return run


@backend.kernel("LSTM", dtypes=["quint8"])
def basic_integer_lstm(node: Node) -> Kernel:
    """Activations are Q0 with the zero point 128, and the cell state is Q4."""
    zero_point = node.inputs[2].zero_point
    to_gates = quantize_multiplier(node.inputs[3].scale / _Q3)
    sigmoid, tanh = _table(fixed_math.logistic, 3), _table(fixed_math.tanh, 3)

    def times(a: Array, b: Array) -> Array:
        return fixed_math.multiply(a, b, 16)

    def run(x: Array, output: Array, weights: Array, bias: Array, cell: Array, *_: None) -> Any:
        joined = np.hstack([x, output])
        products = (joined - 128.0) @ (weights - float(zero_point)).T
        sums = _int16(_rescale_upward(products.astype(np.int64) + bias, *to_gates))
        input_gate, candidate, forget_gate, output_gate = np.split(sums, 4, axis=1)
        added = rounding_shift_right(times(sigmoid[input_gate], tanh[candidate]), 4)
        cell = _int16(added + times(sigmoid[forget_gate], cell))
        gated = times(sigmoid[output_gate], tanh[_int16(cell << 1)])
        output = rounding_shift_right(gated, 8).clip(-128, 127) + 128
        results = output, cell, joined, sums, output, cell
        return tuple(r.astype(out.dtype) for r, out in zip(results, node.outputs, strict=True))

    return run
