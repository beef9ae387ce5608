"""RNN, GRU and LSTM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.converters import OnnxNode, converts
from onert_core.formats.onnx.ops import activations, unary
from onert_core.formats.onnx.ops.loops import scan
from onert_core.formats.onnx.ops.matmul import dense
from onert_core.formats.onnx.symbol import Symbol, stack
from onert_core.spec.op import require
from onert_core.util.wording import printable

Activation: TypeAlias = Callable[[Symbol], Symbol]
Product: TypeAlias = Callable[[Symbol, Symbol, Symbol], Symbol]
"""Takes rows, weights and a bias, as `dense` does."""

_ACTIVATIONS: dict[str, tuple[Callable[..., Symbol], tuple[float, ...]]] = {
    "relu": (lambda x: x.maximum(0), ()),
    "tanh": (unary.tanh, ()),
    "sigmoid": (unary.sigmoid, ()),
    "softsign": (lambda x: x / (1 + abs(x)), ()),
    "softplus": (activations.softplus, ()),
    "leakyrelu": (activations.leaky_relu, (0.01,)),
    "thresholdedrelu": (lambda x, alpha: (x > alpha).where(x, 0), (1,)),
    "elu": (activations.elu, (1,)),
    "affine": (lambda x, alpha, beta: x * alpha + beta, (1, 0)),
    "scaledtanh": (lambda x, alpha, beta: unary.tanh(x * beta) * alpha, (1, 1)),
    "hardsigmoid": (activations.hard_sigmoid, (0.2, 0.5)),
}
"""Each function, with the defaults of its alpha and its beta."""

_USUAL = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}
_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


@dataclass(frozen=True)
class _Cell:
    """One direction's step. The inputs arrive multiplied by their weights, with their bias."""

    node: OnnxNode
    functions: Sequence[Activation]
    of_input: Product
    of_state: Product

    def activate(self, which: int, x: Symbol) -> Symbol:
        limit = self.node.get("clip")
        return self.functions[which](x if limit is None else x.maximum(-limit).minimum(limit))

    def rnn(self, x: Symbol, h: Symbol, weights: Symbol, bias: Symbol) -> list[Symbol]:
        return [self.activate(0, x + dense(h, weights, bias))]

    def gru(self, x: Symbol, h: Symbol, weights: Symbol, bias: Symbol) -> list[Symbol]:
        def split(both: Symbol, axis: int) -> tuple[Symbol, Symbol]:
            return both.part(axis, 0, 2 * h.shape[1]), both.part(axis, 2 * h.shape[1], None)

        (x_gates, x_new), (w_gates, w_new) = split(x, 1), split(weights, 0)
        if self.node.get("linear_before_reset"):
            h_gates, h_new = split(dense(h, weights, bias), 1)
            update, reset = _parts(self.activate(0, x_gates + h_gates), 2)
            new = self.activate(1, x_new + reset * h_new)
        else:
            b_gates, b_new = split(bias, 0)
            update, reset = _parts(self.activate(0, x_gates + dense(h, w_gates, b_gates)), 2)
            new = self.activate(1, x_new + dense(reset * h, w_new, b_new))
        return [(1 - update) * new + update * h]

    def lstm(
        self, x: Symbol, h: Symbol, c: Symbol, weights: Symbol, bias: Symbol, *peepholes: Symbol
    ) -> list[Symbol]:
        parts = _parts(x + self.of_state(h, weights, bias), 4)

        def gate(which: int, cell: Symbol) -> Symbol:
            total = parts[which] + peepholes[which] * cell if peepholes else parts[which]
            return self.activate(0, total)

        input_gate = gate(0, c)
        forget_gate = 1 - input_gate if self.node["input_forget"] else gate(2, c)
        c = forget_gate * c + input_gate * self.activate(1, parts[3])
        return [gate(1, c) * self.functions[2](c), c]


def _parts(x: Symbol, count: int, axis: int = -1) -> list[Symbol]:
    size = x.shape[axis] // count
    return [x.part(axis, part * size, (part + 1) * size) for part in range(count)]


@converts(*_GATES, in_float32=True)
def recurrent(
    node: OnnxNode,
    x: Symbol,
    w: Symbol,
    r: Symbol,
    *more: Symbol | None,
    products: Callable[[int], tuple[Product, Product]] = lambda side: (dense, dense),
) -> list[Symbol]:
    """`products` gives the functions by which one direction of an LSTM applies `w` and `r`."""
    bias, lengths, *given, peepholes = [*more, None, None, None, None, None][:5]
    directions, batch_first = node.choice("direction", _DIRECTIONS), node.get("layout")
    require(x.rank == r.rank == 3, f"the input {x!r} and the weights {r!r} must have rank 3")
    if batch_first:
        x, given = x.moveaxis(0, 1), [state and state.moveaxis(0, 1) for state in given]
    sides, units, (_, batch, depth) = len(directions), r.shape[2], x.shape
    rows = _GATES[node.op_type] * units
    bias = bias or node.body.full((sides, 2 * rows), 0, x.kind)
    zeros = node.body.full((sides, batch, units), 0, x.kind)
    states = [state or zeros for state in given[: 2 if node.op_type == "LSTM" else 1]]
    for name, operand, shape in (
        ("W", w, (sides, rows, depth)),
        ("R", r, (sides, rows, node.get("hidden_size", units))),
        ("B", bias, (sides, 2 * rows)),
        ("sequence_lens", lengths, (batch,)),
        ("P", peepholes, (sides, 3 * units)),
        *(("initial state", state, zeros.shape) for state in states),
    ):
        require(not operand or operand.shape == shape, f"its {name} is {operand!r}, not {[*shape]}")
    if lengths and lengths.data is not None and (lengths.data == x.shape[0]).all():
        lengths = None

    found = []
    for side, (backwards, cell) in enumerate(
        zip(directions, _cells(node, sides, products), strict=True)
    ):
        weights = [w[side], r[side], *_parts(bias[side], 2)]
        weights += _parts(peepholes[side], 3) if peepholes else []
        signal, start = _reversed(x, lengths) if backwards else x, [s[side] for s in states]
        if _fits_our_lstm(node, x) and w.is_float and not lengths and not peepholes:
            outputs, *last = _our_lstm(signal, start, *weights)
        else:
            outputs, *last = _step_by_step(cell, signal, start, lengths, *weights)
        found.append([_reversed(outputs, lengths) if backwards else outputs, *last])
    outputs, *last = (stack(parts, -3) for parts in zip(*found, strict=True))
    return [each.moveaxis(-2, 0) if batch_first else each for each in (outputs, *last)]


def _cells(
    node: OnnxNode, sides: int, products: Callable[[int], tuple[Product, Product]]
) -> list[_Cell]:
    usual = _USUAL[node.op_type]
    names = [name.lower() for name in node.get("activations") or usual * sides]
    require(len(names) >= len(usual) * sides, f"it needs {len(usual) * sides} activations")
    # Each function takes only as many of the listed alphas and betas as it needs.
    listed = [iter(node.get(name, ())) for name in ("activation_alpha", "activation_beta")]

    def bound(name: str) -> Activation:
        require(name in _ACTIVATIONS, f'no activation is called "{printable(name)}"')
        function, defaults = _ACTIVATIONS[name]
        numbers = [next(source, default) for source, default in zip(listed, defaults, strict=False)]
        return lambda x: function(x, *numbers)

    functions = list(map(bound, names))
    return [_Cell(node, functions[side * len(usual) :], *products(side)) for side in range(sides)]


def _reversed(x: Symbol, lengths: Symbol | None) -> Symbol:
    if lengths is None:
        return x.part(0, None, None, -1)
    return x.apply("REVERSE_SEQUENCE", lengths, seq_dim=0, batch_dim=1)


def _step_by_step(
    cell: _Cell, x: Symbol, states: list[Symbol], lengths: Symbol | None, *weights: Symbol
) -> list[Symbol]:
    """Returns all hidden states, and then the last states."""
    w, r, input_bias, *others = weights
    held = len(states)
    steps: dict[str, Callable[..., list[Symbol]]] = {
        "RNN": cell.rnn,
        "GRU": cell.gru,
        "LSTM": cell.lstm,
    }
    advance = steps[cell.node.op_type]
    sequences = [cell.of_input(x, w, input_bias)]
    if lengths:
        sequences.append(lengths.unsqueeze(1) > np.arange(x.shape[0]).reshape(-1, 1, 1))

    def step(_: Body, changing: list[Symbol], shared: list[Symbol]) -> list[Symbol]:
        old, (entry, *mask) = changing[:held], changing[held:]
        new = advance(entry, *old, *shared)
        if not mask:
            return [*new, new[0]]
        return [*map(mask[0].where, new, old), mask[0].where(new[0], 0)]

    *last, outputs = scan(x.body, states, sequences, [r, *others], step)
    if lengths:  # An empty sequence ends in zeros, as it does in ONNX Runtime.
        last = [(lengths.unsqueeze(1) > 0).where(state, 0) for state in last]
    return [outputs, *last]


def _fits_our_lstm(node: OnnxNode, x: Symbol) -> bool:
    if node.op_type != "LSTM" or x.kind != "float32" or not x.size:
        return False
    names = [name.lower() for name in node.get("activations", ())]
    is_usual = names == _USUAL["LSTM"] * (len(names) // 3)
    return is_usual and node.get("clip") is None and not node["input_forget"]


def _our_lstm(x: Symbol, states: list[Symbol], *weights: Symbol) -> list[Symbol]:
    w, r, input_bias, hidden_bias = weights

    def gates(joined: Symbol) -> list[Symbol]:
        input_gate, output_gate, forget_gate, cell_gate = _parts(joined, 4, axis=0)
        return [input_gate, forget_gate, cell_gate, output_gate]

    operands = [x, *gates(w), *gates(r), *[None] * 3, *gates(input_bias + hidden_bias), None, None]
    options: dict[str, Any] = {"time_major": True, "fused_activation_function": "TANH"}
    return x.body.results("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, *states, **options)
