"""Recurrent cells with one state: plain RNNs, SVDF and GRU."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from onert_core.accuracy import Allowed, Contract, Probe
from onert_core.draw import Draw
from onert_core.dtypes import Shape
from onert_core.ir.graph import Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.spec.op import Example, Op, require
from onert_core.specs import builtin
from onert_core.specs.checks import ranked, require_shape
from onert_core.specs.recurrence import (
    HYBRID_WEIGHTS,
    CellActivation,
    Propagated,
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


def _signatures(template: str) -> tuple[str, ...]:
    return tuple(template.replace("W", kind) for kind in ("f32", *HYBRID_WEIGHTS.split("|")))


def _units(
    x: Value, batch: int, weights: Value, recurrent: Value, bias: Value, state: Value
) -> int:
    units, _ = ranked(weights, "weights", "units", "depth")
    require_shape(weights, "weights", (units, x.shape[-1]))
    require_shape(recurrent, "recurrent_weights", (units, units))
    require_shape(bias, "bias", (units,))
    require_shape(state, "state", (batch, units))
    return units


def _draw_cell(draw: Draw, kind: str, batch: int, depth: int) -> list[Value]:
    units = draw_units(draw)
    return [
        draw_weights(draw, kind, (units, depth)),
        draw_weights(draw, kind, (units, units)),
        draw_weights(draw, "float32", (units,)),
        draw_signal(draw, (batch, units)),
    ]


class _RnnBase(Recurrent):
    fused_activation_function: CellActivation = "TANH"

    signatures = _signatures("f32 W W f32 f32 -> f32")
    weights_operand = 1
    state_operands: ClassVar[tuple[int, ...]] = (4,)

    def contract(self, node: Node) -> Contract:
        return self.accuracy if self.fused_activation_function == "TANH" else Propagated()

    @classmethod
    def _drawn(cls, draw: Draw, **options: Any) -> Self:
        return cls(
            fused_activation_function=draw_activation(draw),
            asymmetric_quantize_inputs=draw.boolean(),
            **options,
        )


@builtin("RNN")
class Rnn(_RnnBase):
    """One step of `state = activation(weights · x + recurrent_weights · state + bias)`."""

    def infer(
        self, x: Value, weights: Value, recurrent_weights: Value, bias: Value, state: Value
    ) -> list[Shape]:
        batch, _ = ranked(x, "x", "batch", "depth")
        _units(x, batch, weights, recurrent_weights, bias, state)
        return [state.shape, state.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, *others: str) -> Example:
        shape = draw_batch(draw), draw_depth(draw)
        return cls._drawn(draw), [draw_signal(draw, shape), *_draw_cell(draw, weights, *shape)]


@builtin("UNIDIRECTIONAL_SEQUENCE_RNN")
class UnidirectionalSequenceRnn(_RnnBase):
    """RNN over every step of a sequence."""

    time_major: bool = False

    def infer(
        self, x: Value, weights: Value, recurrent_weights: Value, bias: Value, state: Value
    ) -> list[Shape]:
        units = _units(x, batch_of(x, self.time_major), weights, recurrent_weights, bias, state)
        return [(*x.shape[:2], units), state.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, *others: str) -> Example:
        time_major, batch, depth = draw.boolean(), draw_batch(draw), draw_depth(draw)
        sequence = draw_signal(draw, (*draw_steps(draw, batch, time_major), depth))
        cell = _draw_cell(draw, weights, batch, depth)
        return cls._drawn(draw, time_major=time_major), [sequence, *cell]


@builtin("BIDIRECTIONAL_SEQUENCE_RNN")
class BidirectionalSequenceRnn(_RnnBase):
    """Two RNNs over a sequence, one forward and one backward.

    If `aux` has weights, it is a second input to both directions. If not, it replaces `x` in the
    backward direction.
    """

    time_major: bool = False
    merge_outputs: bool = False

    signatures = _signatures("f32 W W f32 f32 W W f32 f32 f32? W? W? -> f32*")
    state_operands = (4, 8)

    def infer(
        self,
        x: Value,
        fw_weights: Value,
        fw_recurrent_weights: Value,
        fw_bias: Value,
        fw_state: Value,
        bw_weights: Value,
        bw_recurrent_weights: Value,
        bw_bias: Value,
        bw_state: Value,
        aux: Value | None = None,
        fw_aux_weights: Value | None = None,
        bw_aux_weights: Value | None = None,
    ) -> list[Shape]:
        batch = batch_of(x, self.time_major)
        require(
            not (fw_aux_weights or bw_aux_weights) or (aux and fw_aux_weights and bw_aux_weights),
            "aux weights need an aux input, and both directions must have them",
        )
        aux_depth = ranked(aux, "aux", "x's first axis", "its second", "depth")[2] if aux else 0
        require_shape(aux, "aux", (*x.shape[:2], aux_depth))
        bw_x = aux if aux and not bw_aux_weights else x
        fw_units = _units(x, batch, fw_weights, fw_recurrent_weights, fw_bias, fw_state)
        bw_units = _units(bw_x, batch, bw_weights, bw_recurrent_weights, bw_bias, bw_state)
        require_shape(fw_aux_weights, "fw_aux_weights", (fw_units, aux_depth))
        require_shape(bw_aux_weights, "bw_aux_weights", (bw_units, aux_depth))
        results = both_directions(x, (fw_units, bw_units), self.merge_outputs)
        return [*results, fw_state.shape, bw_state.shape]

    @classmethod
    def example(cls, draw: Draw, x: str, weights: str, *others: str | None) -> Example:
        time_major = draw.boolean()
        batch, depth = draw_batch(draw), draw.extent(33)
        shape = (*draw_steps(draw, batch, time_major), depth)
        cells = [_draw_cell(draw, weights, batch, depth) for _ in range(2)]
        aux = [draw_signal(draw, shape)] if draw.boolean() else []
        if aux and draw.boolean():
            aux += [draw_weights(draw, weights, cell[0].shape) for cell in cells]
        options = cls._drawn(draw, time_major=time_major, merge_outputs=draw.boolean())
        return options, [draw_signal(draw, shape), *cells[0], *cells[1], *aux]


class _ExactUnlessOverflowing(Contract):
    """Integer SVDF. A unit's sum may not fit 32 bits: we saturate it, and LiteRT lets it wrap."""

    def allowed(self, probe: Probe) -> Sequence[Allowed]:
        (_, _, times, bias, _), (result, state) = probe.inputs, probe.reference
        memories = state.astype(np.int64).reshape(len(state), *times.shape)
        terms = (memories * times).reshape(*result.shape, probe.node.options.rank * times.shape[1])
        sums = terms.sum(-1) + (0 if bias is None else bias)
        return [Allowed(unspecified=sums != sums.astype(np.int32)), Allowed()]


@builtin("SVDF")
class Svdf(_RnnBase):
    """Append `feature_weights · x` to each filter's memory, then sum `time_weights` * memory.

    Each unit sums `rank` filters. The integer form ignores the zero point of an int16 state. It
    also ignores the activation, since converters express that in the result's quantization.
    """

    fused_activation_function: CellActivation = "NONE"
    rank: int = 1

    signatures = (
        *_signatures("f32 W W f32? f32 -> f32"),
        "qi8 qi8 qi16 i32? qi16 -> qi8",
        "qi8 qi8 qi8 i32? qi8 -> qi8",
    )

    def infer(
        self,
        x: Value,
        feature_weights: Value,
        time_weights: Value,
        bias: Value | None,
        state: Value,
    ) -> list[Shape]:
        batch, depth = ranked(x, "x", "batch", "depth")
        filters, memory = ranked(time_weights, "time_weights", "filters", "memory")
        require(memory > 0, f"time_weights is {time_weights!r}, but its last axis is empty")
        require(
            self.rank > 0 and filters % self.rank == 0,
            f"the rank is {self.rank}, but must be a positive divisor of the {filters} filters",
        )
        require_shape(feature_weights, "feature_weights", (filters, depth))
        require_shape(bias, "bias", (filters // self.rank,))
        require_shape(state, "state", (batch, filters * memory))
        return [(batch, filters // self.rank), state.shape]

    def contract(self, node: Node) -> Contract:
        return _ExactUnlessOverflowing() if node.dtype == "qint8" else super().contract(node)

    @classmethod
    def example(
        cls, draw: Draw, x: str, feature: str, time: str, bias: str | None, state: str
    ) -> Example:
        batch, depth, units = draw_batch(draw), draw_depth(draw), draw_units(draw)
        rank, memory = draw.choice((1, 2, 3, 4), usual=(1, 1, 2)), draw.length(17, longest=300)
        features = draw_weights(draw, feature, (units * rank, depth))
        times = draw_weights(draw, "qint8" if time == "qint16" else time, (units * rank, memory))
        history = (batch, times.size)
        if x == "float32":
            offsets = draw_weights(draw, x, (units,)) if bias else None
            signals = draw_signal(draw, (batch, depth)), draw_signal(draw, history)
            return cls._drawn(draw, rank=rank), [signals[0], features, times, offsets, signals[1]]
        # Keep int16 weights small, as converters do, so that sums fit in 32 bits.
        times = Value.of(time, times.shape, times.quantization, times.data)
        codes = draw.tensor(x, (batch, depth), constant=False)
        scale = codes.scale / (64 if state == "qint16" else 1)
        kept = Quantization.of(scale, draw.zero_point(state))
        return cls(rank=rank, fused_activation_function="RELU"), [
            codes,
            features,
            times,
            draw_bias(draw, units, scale * times.scale) if bias else None,
            draw.tensor(state, history, quantization=kept, constant=False),
        ]


@builtin("GRU")
class Gru(Op):
    """A gated recurrent unit over a sequence, starting from `state`, which it does not update.

    Weights hold the update, reset and candidate gates, in that order. The reset gate applies after
    the product with the state, as in Keras. The result is the last step's, or every step's.
    """

    fused_activation_function: CellActivation = "NONE"
    return_sequences: bool = False
    time_major: bool = True

    signatures = ("f32 f32 f32? f32 f32? f32 -> f32",)
    accuracy = Propagated(magnitude=1)
    oracle = "PyTorch"

    def infer(
        self,
        x: Value,
        hidden_weights: Value,
        hidden_bias: Value | None,
        input_weights: Value,
        input_bias: Value | None,
        state: Value,
    ) -> list[Shape]:
        require(
            self.fused_activation_function in ("NONE", "TANH"),
            f"its activation is {self.fused_activation_function}, but a GRU's is always tanh",
        )
        batch, units = ranked(state, "state", "batch", "units")
        ranked(x, "x", "time", "batch", "depth")
        axis = self.time_axis(x, state)
        require(x.shape[1 - axis] == batch, f"x is {x!r}, but the state's batch is {batch}")
        require(x.shape[axis] > 0, f"x is {x!r}, which has no steps")
        require_shape(hidden_weights, "hidden_weights", (3 * units, units))
        require_shape(input_weights, "input_weights", (3 * units, x.shape[2]))
        require_shape(hidden_bias, "hidden_bias", (3 * units,))
        require_shape(input_bias, "input_bias", (3 * units,))
        steps = x.shape[axis] if self.return_sequences else 1
        return [(batch, steps, units) if axis else (steps, batch, units)]

    def time_axis(self, x: Value, state: Value) -> int:
        """The time axis of x. Circle's compiler may omit `time_major`, so the shapes count too."""
        return 0 if self.time_major or x.shape[0] != state.shape[0] else 1

    @classmethod
    def example(cls, draw: Draw, x: str, *others: str | None) -> Example:
        time_major, batch = draw.boolean(), draw_batch(draw)
        depth, units = draw_depth(draw), draw.extent(33)
        shapes = (3 * units, units), (3 * units,), (3 * units, depth), (3 * units,)
        return cls(return_sequences=draw.boolean(), time_major=time_major), [
            draw_signal(draw, (*draw_steps(draw, batch, time_major), depth)),
            *(
                draw_weights(draw, k, s) if k else None
                for k, s in zip(others, shapes, strict=False)
            ),
            draw_signal(draw, (batch, units)),
        ]
