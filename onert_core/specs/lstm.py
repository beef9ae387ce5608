"""Long short-term memory: one step, a sequence, and a sequence in both directions."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from onert_core.accuracy import Contract, Exact
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.lstm import LstmLayer
from onert_core.spec.op import Example, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape
from onert_core.specs.lstm_layer import (
    AUX_NAMES,
    GATES,
    NORM_NAMES,
    STATE_NAMES,
    WEIGHT_NAMES,
    check_layer,
    draw_input,
    draw_layer,
    layers,
)
from onert_core.specs.recurrence import (
    HYBRID_WEIGHTS,
    CellActivation,
    Recurrent,
    batch_of,
    both_directions,
    draw_activation,
    draw_batch,
    draw_bias,
    draw_depth,
    draw_signal,
    draw_steps,
    draw_units,
    draw_weights,
)

_F = TypeVar("_F", bound=Callable[..., Any])

# W is a matrix, R a recurrent one, P a peephole and B a bias.
_WEIGHTS = "W? W W W R? R R R P? P? P? B? B B B W? B?"
_UNUSED = " f32?" * 19
_BASIC_ACTIVATION = Quantization.of(1 / 128, 128)
_BASIC_STATE = Quantization.of(2**-11)


def _with_kinds(template: str, **kinds: str) -> str:
    return template.translate(str.maketrans(kinds))


def _float_signatures(template: str) -> tuple[str, ...]:
    hybrid = (
        _with_kinds(template, W=w, R=f"{w}|f32", P=w, B="f32") for w in HYBRID_WEIGHTS.split("|")
    )
    return _with_kinds(template, W="f32", R="f32", P="f32", B="f32"), *hybrid


def _with_operand_names(*names: str) -> Callable[[_F], _F]:
    """Give `infer(self, *operands)` a signature with these operand names."""

    def name_operands(infer: _F) -> _F:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        own, first = (inspect.Parameter(name, kind) for name in ("self", "x"))
        rest = (inspect.Parameter(n, kind, default=None, annotation=Value | None) for n in names)
        parameters = [own, first.replace(annotation=Value), *rest]
        infer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return infer

    return name_operands


def _each_direction(names: Sequence[str]) -> list[str]:
    return [f"{direction}_{name}" for direction in ("fw", "bw") for name in names]


def _projection(cells: int, width: int | None) -> str:
    if width is None:
        return "none"
    return "square" if width == cells else "widens" if width > cells else "narrows"


class _LstmBase(Recurrent):
    fused_activation_function: CellActivation = "TANH"
    cell_clip: float = 0.0
    proj_clip: float = 0.0

    signatures = (
        *_float_signatures(f"f32 {_WEIGHTS} f32 f32{' f32?' * 4} -> f32"),
        _with_kinds(
            f"qi8 {_WEIGHTS} qi8 qi16{' qi16?' * 4} -> qi8", W="qi8", R="qi8", P="qi16", B="i32"
        ),
    )
    weights_operand = 2
    state_operands: ClassVar[tuple[int, ...]] = (18, 19)

    def layers(self, operands: Sequence[Any]) -> list[LstmLayer]:
        """A node's `Value`s, or a call's arrays, sorted by direction and by gate."""
        return layers(operands)

    def gate_scale(self, node: Node, gate: str) -> float:
        """The scale of an integer gate's sum, before its layer norm."""
        return node.intermediates[GATES.index(gate)].scale

    def case_facts(self, node: Node) -> dict[str, Any]:
        x, found = node.inputs[0], {}
        if node.inputs[6]:  # the BASIC kernel has only five operands
            layer = layers(node.inputs)[0]
            forget, cells = layer.gates["forget"], layer.gates["forget"].weights.shape[0]
            width = layer.projection.shape[0] if layer.projection else None
            found = {
                "cells": cells,
                "peepholes": forget.peephole is not None,
                "projection": _projection(cells, width),
            }
        return found | {"depth": x.shape[-1], "rows": math.prod(x.shape[:-1])}

    def _widths(self, operands: Sequence[Value | None], batch: int) -> list[int]:
        for name, clip in (("cell_clip", self.cell_clip), ("proj_clip", self.proj_clip)):
            require(clip >= 0, f"{name} is {clip}, but must be positive, or 0 for no clipping")
        return [check_layer(layer, batch) for layer in layers(operands)]

    def completed(self, node: Node) -> Node:
        """Add default intermediates to an integer LSTM with no projection and no layer norm."""
        has_projection_or_norm = any(node.inputs[16:18] + node.inputs[20:])
        if node.dtype != "qint8" or node.intermediates or has_projection_or_norm:
            return node
        gate = Value.of("qint16", (0,), Quantization.of(2**-12))
        hidden = Value.of("qint8", (0,), node.inputs[18].quantization)
        return replace(node, intermediates=(*[gate] * len(GATES), hidden))

    def validate(self, node: Node) -> None:
        super().validate(node)
        if node.dtype != "qint8":
            return
        (layer,) = layers(node.inputs)
        scale = layer.cell_state.scale
        require(
            round(math.log2(scale), 3) in range(-15, -8),
            f"the cell state's scale is {scale}, but must be a power of two from 2^-15 to 2^-9",
        )
        require(
            len(node.intermediates) == 5,
            f"it has {len(node.intermediates)} intermediate tensors, but the integer form needs "
            "5. The form with 8-bit gates, which has 12, is not supported",
        )
        used = [GATES.index(name) for name, gate in layer.gates.items() if gate.norm]
        for position in (*used, 4):
            require(node.intermediates[position].scale, f"intermediate {position} has no scale")

    def contract(self, node: Node) -> Contract:
        return Exact() if node.inputs[0].quantization else self.accuracy

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        return inputs[18].quantization

    def complete_example(self, draw: Draw, node: Node) -> Node:
        if node.dtype != "qint8":
            return node
        (layer,) = layers(node.inputs)
        scales = [draw.choice((2**-12, 0.00031)) for _ in GATES]
        gates = [Value.of("qint16", (0,), Quantization.of(scale)) for scale in scales]
        hidden = layer.output_state.quantization
        if layer.projection:
            hidden = Quantization.of(1 / 128, draw.integer(-20, 20))
        return replace(node, intermediates=(*gates, Value.of("qint8", (0,), hidden)))

    @classmethod
    def _drawn(cls, draw: Draw, kind: str, **options: Any) -> "_LstmBase":
        activation: Any = draw_activation(draw) if kind == "float32" else "TANH"
        return cls(
            fused_activation_function=activation,
            cell_clip=draw.choice((0.0, 10.0, 0.75)),
            proj_clip=draw.choice((0.0, 0.3)),
            asymmetric_quantize_inputs=draw.boolean(),
            **options,
        )


@builtin("LSTM")
class Lstm(_LstmBase):
    """One step of an LSTM, with optional coupled gates, peepholes, layer norm and projection.

    The BASIC kernel has five operands: x, the last output, one matrix for both, a bias and the cell
    state. Its gates are in the order input, cell, forget, output, and its results are the output,
    the cell state, x joined to the last output, and the gates before their activations.
    """

    kernel_type: Annotated[Literal["FULL", "BASIC"], "LSTMKernelType"] = "FULL"

    signatures = (
        *_LstmBase.signatures,
        f"f32 f32 f32 f32 f32{_UNUSED} -> f32 f32 f32 f32",
        f"qu8 qu8 qu8 i32 qi16{_UNUSED} -> qu8 qi16 qu8 qi16",
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.kernel_type == "BASIC":
            self.__dict__["state_operands"] = (1, 4)

    @_with_operand_names(*WEIGHT_NAMES, *STATE_NAMES, *NORM_NAMES)
    def infer(self, *operands: Any) -> list[Shape]:
        batch, depth = ranked(operands[0], "x", "batch", "depth")
        if self.kernel_type == "FULL":
            require(
                operands[0].kind != "quint8" and all(operands[n] for n in (6, 13, 18, 19)),
                "it has the operands of the BASIC kernel, but its kernel_type is FULL",
            )
            (width,) = self._widths(operands, batch)
            return [(batch, width), operands[18].shape, operands[19].shape]
        require(not any(operands[5:]), "the BASIC kernel takes five operands")
        _, output, weights, bias, cell = operands[:5]
        _, cells = ranked(output, "the last output", "batch", "cells")
        require_shape(output, "the last output", (batch, cells))
        require_shape(weights, "the matrix", (4 * cells, depth + cells))
        require_shape(bias, "the bias", (4 * cells,))
        require_shape(cell, "the cell state", (batch, cells))
        states = [cell.shape] * 2
        return [*states, (batch, depth + cells), (batch, 4 * cells), *states]

    def validate(self, node: Node) -> None:
        super().validate(node)
        if node.dtype == "quint8":
            require(node.inputs[3].scale, "the bias has no scale")
            require(node.outputs[1].scale == 2**-11, "the cell state's scale must be 2^-11")

    def result_quantization(self, inputs: Sequence[Any], kind: str) -> Quantization | None:
        if self.kernel_type == "FULL":
            return super().result_quantization(inputs, kind)
        return _BASIC_ACTIVATION if kind == "quint8" else _BASIC_STATE

    @classmethod
    def example(cls, draw: Draw, x: str, first: str | None, kind: str, *others: Any) -> Example:
        batch, depth = draw_batch(draw), draw_depth(draw)
        if x != "quint8" and others[15]:  # only the FULL kernel has a state at this position
            signal = draw_input(draw, x, (batch, depth))
            layer = draw_layer(draw, signal, kind, batch, normed=draw.rarely(3))
            return cls._drawn(draw, x), [signal, *layer]
        cells = draw_units(draw)
        rows, matrix = (batch, cells), (4 * cells, depth + cells)
        if x == "float32":
            signals = [draw_signal(draw, shape) for shape in ((batch, depth), rows, rows)]
            weights, bias = draw_weights(draw, x, matrix), draw_weights(draw, x, matrix[:1])
        else:
            signals = [
                draw.tensor(x, (batch, depth), quantization=_BASIC_ACTIVATION, constant=False),
                draw.tensor(x, rows, quantization=_BASIC_ACTIVATION, constant=False),
                draw.tensor("qint16", rows, quantization=_BASIC_STATE, constant=False),
            ]
            codes = Quantization.of(draw.choice((1 / 256, 0.0031)), draw.integer(100, 150))
            weights = draw.tensor(x, matrix, quantization=codes, constant=True)
            bias = draw_bias(draw, 4 * cells, weights.scale / 128)
        return cls(kernel_type="BASIC"), [*signals[:2], weights, bias, signals[2]]


@builtin("UNIDIRECTIONAL_SEQUENCE_LSTM")
class UnidirectionalSequenceLstm(_LstmBase):
    """LSTM over every step of a sequence. Recurrent weights of rank one are diagonal matrices."""

    time_major: bool = False
    diagonal_recurrent_tensors: bool = False

    @_with_operand_names(*WEIGHT_NAMES, *STATE_NAMES, *NORM_NAMES)
    def infer(self, *operands: Any) -> list[Shape]:
        x = operands[0]
        (width,) = self._widths(operands, batch_of(x, self.time_major))
        return [(*x.shape[:2], width), operands[18].shape, operands[19].shape]

    @classmethod
    def example(cls, draw: Draw, x: str, first: str | None, kind: str, *others: Any) -> Example:
        time_major, batch = draw.boolean(), draw_batch(draw)
        diagonal = x == "float32" and draw.rarely(8)
        signal = draw_input(draw, x, (*draw_steps(draw, batch, time_major), draw_depth(draw)))
        options = cls._drawn(draw, x, time_major=time_major, diagonal_recurrent_tensors=diagonal)
        layer = draw_layer(draw, signal, kind, batch, diagonal=diagonal, normed=draw.rarely(3))
        return options, [signal, *layer]


@builtin("BIDIRECTIONAL_SEQUENCE_LSTM")
class BidirectionalSequenceLstm(_LstmBase):
    """Two LSTMs over a sequence, one forward and one backward.

    If `aux` has weights, it is a second input to both directions. If not, it replaces `x` in the
    backward direction.
    """

    time_major: bool = True
    merge_outputs: bool = False

    signatures = _float_signatures(f"f32 {_WEIGHTS} {_WEIGHTS}{' f32' * 4} f32?{' W?' * 8} -> f32*")
    state_operands = (35, 36, 37, 38)

    @_with_operand_names(
        *_each_direction(WEIGHT_NAMES),
        *_each_direction(STATE_NAMES),
        "aux",
        *_each_direction(AUX_NAMES),
    )
    def infer(self, *operands: Any) -> list[Shape]:
        x, aux = operands[0], operands[39]
        batch = batch_of(x, self.time_major)
        if aux:
            require_shape(aux, "aux", (*x.shape[:2], *aux.shape[-1:]))
            ranked(aux, "aux", "x's first axis", "its second", "depth")
        results = both_directions(x, self._widths(operands, batch), self.merge_outputs)
        return [*results, *(operands[position].shape for position in self.state_operands)]

    @classmethod
    def example(cls, draw: Draw, x: str, first: str | None, kind: str, *others: Any) -> Example:
        time_major, batch = draw.boolean(), draw_batch(draw)
        signal = draw_signal(draw, (*draw_steps(draw, batch, time_major), draw.extent(33)))
        forward = draw_layer(draw, signal, kind, batch)
        backward = [w and draw_weights(draw, w.kind, w.shape) for w in forward[:17]]
        backward += [draw_signal(draw, state.shape) for state in forward[17:19]]
        aux: list[Any] = [draw_signal(draw, signal.shape)] if draw.boolean() else []
        if aux and draw.boolean():
            aux += [w and draw_weights(draw, kind, w.shape) for w in forward[:4] + backward[:4]]
        merged = draw.boolean()
        options = cls._drawn(draw, x, time_major=time_major, merge_outputs=merged)
        states = forward[17:19] + backward[17:19]
        return options, [signal, *forward[:17], *backward[:17], *states, *aux]
