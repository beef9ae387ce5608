"""Sort an LSTM's operands by gate, check them, and draw them for test cases."""

from collections.abc import Sequence
from typing import Any

from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.lstm import LstmGate, LstmLayer
from onert_core.spec.op import require
from onert_core.specs.checks import ranked, require_shape
from onert_core.specs.recurrence import draw_bias, draw_signal, draw_units, draw_weights

GATES = ("input", "forget", "cell", "output")

WEIGHT_NAMES = (
    *(f"input_to_{gate}_weights" for gate in GATES),
    *(f"recurrent_to_{gate}_weights" for gate in GATES),
    *(f"cell_to_{gate}_weights" for gate in GATES if gate != "cell"),
    *(f"{gate}_gate_bias" for gate in GATES),
    "projection_weights",
    "projection_bias",
)
STATE_NAMES = ("output_state", "cell_state")
NORM_NAMES = tuple(f"{gate}_layer_norm_coefficients" for gate in GATES)
AUX_NAMES = tuple(f"aux_input_to_{gate}_weights" for gate in GATES)

_ABSENT = (None,) * len(GATES)


def layers(operands: Sequence[Any]) -> list[LstmLayer]:
    """The one layer of an LSTM, or the forward and the backward one of a bidirectional LSTM."""
    x = operands[0]
    if len(operands) == 24:
        return [_layer(x, None, operands[1:18], operands[18:20], operands[20:], _ABSENT)]
    aux, bw_x = operands[39], x
    if aux is not None and operands[41] is None:
        aux, bw_x = None, aux
    return [
        _layer(x, aux, operands[1:18], operands[35:37], _ABSENT, operands[40:44]),
        _layer(bw_x, aux, operands[18:35], operands[37:39], _ABSENT, operands[44:48]),
    ]


def _layer(
    x: Any,
    aux: Any,
    weights: Sequence[Any],
    states: Sequence[Any],
    norms: Sequence[Any],
    aux_weights: Sequence[Any],
) -> LstmLayer:
    peepholes = (weights[8], weights[9], None, weights[10])
    columns = map(
        LstmGate, weights[:4], weights[4:8], peepholes, weights[11:15], norms, aux_weights
    )
    gates = dict(zip(GATES, columns, strict=True))
    if gates["input"].weights is None and gates["input"].recurrent is None:
        del gates["input"]
    return LstmLayer(x, aux, gates, weights[15], weights[16], states[0], states[1])


def check_layer(layer: LstmLayer, batch: int) -> int:
    """Check that a layer's operands have matching shapes and types, and return its output size."""
    forget = layer.gates["forget"]
    cells, _ = ranked(forget.weights, "input_to_forget_weights", "cells", "depth")
    width = cells
    if layer.projection:
        width, _ = ranked(layer.projection, "projection_weights", "outputs", "cells")
    require(cells and width, f"it has {cells} cells and {width} outputs, but neither may be 0")
    require(layer.projection or not layer.projection_bias, "projection_bias needs its weights")
    require_shape(layer.projection, "projection_weights", (width, cells))
    require_shape(layer.projection_bias, "projection_bias", (width,))
    for name, state, length in zip(STATE_NAMES, layer[-2:], (width, cells), strict=True):
        require(state.size == batch * length, f"{name} is {state!r}, but must be {[batch, length]}")
    require(bool(layer.aux) == bool(forget.aux), "aux weights need an aux input, in each direction")
    aux_depth = layer.aux.shape[-1] if layer.aux else 0
    diagonal = forget.recurrent.rank == 1 and width == cells and not layer.x.quantization
    recurrent = (cells,) if diagonal else (cells, width)
    shapes = (cells, layer.x.shape[-1]), recurrent, (cells,), (cells,), (cells,), (cells, aux_depth)
    for name, gate in layer.gates.items():
        for part, value, model, shape in zip(LstmGate._fields, gate, forget, shapes, strict=True):
            label = f'the {name} gate\'s operand "{part}"'
            require_shape(value, label, shape)
            require(
                (name, part) == ("cell", "peephole") or _kind(value) == _kind(model),
                f"{label} is {_kind(value)}, but the forget gate's is {_kind(model)}",
            )
    wanted = "float32" if diagonal else forget.weights.kind
    require(forget.recurrent.kind == wanted, f"its recurrent weights must be {wanted}")
    return width


def _kind(value: Value | None) -> str:
    return value.kind if value else "omitted"


def draw_layer(
    draw: Draw, x: Value, kind: str, batch: int, *, diagonal: bool = False, normed: bool = False
) -> list[Any]:
    """Draw weights, states and layer norm coefficients, in the order of LSTM's operands."""
    integer = x.quantization is not None
    coupled, peepholes = draw.rarely(3), draw.rarely(3)
    projected = not diagonal and draw.rarely(3)
    cells = max(draw_units(draw), 3 if normed else 1)
    width = draw.extent(33) if projected else cells

    def per_gate(kind: str, shape: Shape, present: bool = True) -> list[Any]:
        wanted = (present and not (coupled and gate == "input") for gate in GATES)
        return [draw_weights(draw, kind, shape) if drawn else None for drawn in wanted]

    matrices = per_gate(kind, (cells, x.shape[-1]))
    recurrent = per_gate("float32", (cells,)) if diagonal else per_gate(kind, (cells, width))
    peephole = per_gate("qint16" if integer else kind, (cells,), peepholes)
    del peephole[GATES.index("cell")]
    norms = per_gate("qint16" if integer else "float32", (cells,), normed)
    projection = draw_weights(draw, kind, (width, cells)) if projected else None
    if integer:
        biases = [
            w and draw_bias(draw, cells, norm.scale / 1024 if norm else w.scale * x.scale)
            for w, norm in zip(matrices, norms, strict=True)
        ]
        projection_bias = projection and draw_bias(draw, width, projection.scale / 128)
        output = Quantization.of(draw.choice((1 / 128, 0.0071)), draw.integer(-20, 20))
        cell = Quantization.of(2.0 ** -draw.integer(9, 15))
        states = [
            draw.tensor("qint8", (batch, width), quantization=output, constant=False),
            draw.tensor("qint16", (batch, cells), quantization=cell, constant=False),
        ]
    else:
        biases = per_gate("float32", (cells,))
        projection_bias = projection and draw_weights(draw, "float32", (width,))
        states = [draw_signal(draw, (batch, width)), draw_signal(draw, (batch, cells))]
    projections = [projection, projection_bias if draw.boolean() else None]
    return [*matrices, *recurrent, *peephole, *biases, *projections, *states, *norms]


def draw_input(draw: Draw, kind: str, shape: Shape) -> Value:
    if kind == "float32":
        return draw_signal(draw, shape)
    quantization = Quantization.of(draw.choice((1 / 64, 0.0113)), draw.zero_point(kind))
    return draw.tensor(kind, shape, quantization=quantization, constant=False)
