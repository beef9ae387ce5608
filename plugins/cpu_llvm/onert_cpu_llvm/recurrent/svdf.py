"""SVDF. Each filter keeps its last few outputs, and computes a weighted sum of them over time."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onert_core import Node
from onert_cpu_llvm.dense.tiling import choose_lanes
from onert_cpu_llvm.emit import (
    F32,
    I8,
    I32,
    I64,
    Expr,
    Pointer,
    Var,
    chunks,
    clamp,
    const,
    current_target,
    loop,
    reduce_lanes,
)
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.recurrent.cells import Requantizer, activated
from onert_cpu_llvm.recurrent.product import as_floats, float32_ratio, gate_matrix
from onert_cpu_llvm.recurrent.scan import Direction, Recurrence, row_bytes, row_count
from onert_cpu_llvm.target import Target


@dataclass(frozen=True)
class _SvdfStep:
    filters: int
    memory: int
    units: int
    activation: str
    state_zero_point: int = 0
    to_result: Requantizer | None = None
    """None for floats."""

    @property
    def cycles(self) -> float:
        return self.filters * (2 + self.memory / 4)

    @property
    def scratch(self) -> int:
        return 2 * row_bytes(self.filters)

    def emit(
        self,
        terms: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        (state,), lanes, row = states, current_target().lanes, row_bytes(self.filters)
        newest, sums = scratch.cast(state.element), (scratch + row).cast(constants["bias"].element)
        with loop(0, self.filters, lanes) as first:
            response = (terms + first).load(lanes)
            if self.to_result:
                response += self.state_zero_point
            (newest + first).store(resized(response, state.element))
        self._shift_in(state, newest)

        length = self.filters // self.units * self.memory
        with loop(self.units) as unit:
            memories, weights = state + unit * length, constants["times"] + unit * length
            sums[unit] = self._time_filter(memories, weights, length, constants["bias"][unit])
        result = scratch.cast(I8 if self.to_result else F32)
        with loop(0, self.units, lanes) as unit:
            total = (sums + unit).load(lanes)
            total = self.to_result(total) if self.to_result else activated(self.activation, total)
            (result + unit).store(resized(total, result.element))
        return result

    def _shift_in(self, state: Pointer, newest: Pointer) -> None:
        """Shift the whole state by one element, and append each filter's newest output."""
        lanes = current_target().vector_bytes // state.element.size
        with loop(0, self.filters * self.memory, lanes) as start:
            (state + start).store((state + start + 1).load(lanes))
        with loop(self.filters) as each:
            state[each * self.memory + (self.memory - 1)] = newest[each]

    def _time_filter(self, memories: Pointer, weights: Pointer, terms: int, bias: Expr) -> Expr:
        """One unit's weighted sum over time. An integer sum saturates."""
        lanes = choose_lanes(current_target(), terms)
        total = Var(const(0, (I64 if self.to_result else F32).vector(lanes)))
        for start, count in chunks(terms, lanes):
            values, factors = ((p + start).load(lanes, count) for p in (memories, weights))
            if self.to_result:
                values, factors = values.to(I32) - self.state_zero_point, factors.to(I32)
            total.value += (values * factors).to(total.value.type.element)
        result = reduce_lanes(total.value, operator.add) + bias.to(total.value.type.element)
        return clamp(result, -(2**31), 2**31 - 1).to(I32) if self.to_result else result


@lowers("SVDF", dtypes=["float32", "hybrid", "qint8"])
class Svdf(Recurrence):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.require_constant(*node.inputs[1:4])

    def directions(self, target: Target) -> list[Direction]:
        (x, features, times, bias, state), out = self.node.inputs, self.node.outputs[0]
        units, is_integer = out.shape[1], self.node.dtype == "qint8"
        activation = self.node.options.fused_activation_function
        step, ratios = _SvdfStep(features.shape[0], times.shape[1], units, activation), []
        if is_integer:  # LiteRT ignores the zero point of an int16 state
            step = replace(
                step,
                state_zero_point=state.zero_point if state.dtype == np.int8 else 0,
                to_result=Requantizer.of(state.scale, times.scale, out.scale, out.zero_point),
            )
            ratios = [float32_ratio(x.scale, features.scale, state.scale)]
        of_input = gate_matrix(
            self.node, target, [features], ratios=ratios, zero_point=x.zero_point, rows=row_count(x)
        )
        constants = {
            "times": times.data if is_integer else as_floats(times),
            "bias": bias.data if bias else np.zeros(units, np.int32 if is_integer else np.float32),
        }
        return [Direction(step, x, of_input, units, [state], constants)]
