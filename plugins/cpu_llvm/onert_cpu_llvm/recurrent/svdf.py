"""SVDF. Each filter keeps its last few outputs, and computes a weighted sum of them over time."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
from onert_cpu_llvm.recurrent.product import GateProduct, as_floats
from onert_cpu_llvm.recurrent.scan import Direction, Recurrence, row_bytes


@dataclass(frozen=True)
class _SvdfStep:
    features: GateProduct
    memory: int
    units: int
    activation: str
    to_state: Requantizer | None = None
    to_result: Requantizer | None = None
    """Both requantizers are None for floats."""

    @property
    def cycles(self) -> float:
        return self.features.cycles + self.features.units * (2 + self.memory / 4)

    @property
    def scratch(self) -> int:
        return 2 * row_bytes(self.features.units) + self.features.staging_bytes

    def emit(
        self,
        x: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        (state,), lanes, row = states, self.features.lanes, row_bytes(self.features.units)
        newest, sums = scratch.cast(state.element), (scratch + row).cast(constants["bias"].element)
        for first, (total,) in self.features.emit(x, constants["features"], scratch + 2 * row):
            response = self.to_state(total) if self.to_state else total
            (newest + first).store(resized(response, state.element))
        self._shift_in(state, newest)

        terms = self.features.units // self.units * self.memory
        with loop(self.units) as unit:
            memories, weights = state + unit * terms, constants["times"] + unit * terms
            sums[unit] = self._time_filter(memories, weights, terms, constants["bias"][unit])
        result = scratch.cast(I8 if self.to_result else F32)
        with loop(0, self.units, lanes) as unit:
            total = (sums + unit).load(lanes)
            total = self.to_result(total) if self.to_result else activated(self.activation, total)
            (result + unit).store(resized(total, result.element))
        return result

    def _shift_in(self, state: Pointer, newest: Pointer) -> None:
        """Shift the whole state by one element, and append each filter's newest output."""
        lanes = current_target().vector_bytes // state.element.size
        with loop(0, self.features.units * self.memory, lanes) as start:
            (state + start).store((state + start + 1).load(lanes))
        with loop(self.features.units) as each:
            state[each * self.memory + (self.memory - 1)] = newest[each]

    def _time_filter(self, memories: Pointer, weights: Pointer, terms: int, bias: Expr) -> Expr:
        """One unit's weighted sum over time. An integer sum saturates."""
        lanes = choose_lanes(current_target(), terms)
        total = Var(const(0, (I64 if self.to_state else F32).vector(lanes)))
        for start, count in chunks(terms, lanes):
            values, factors = ((p + start).load(lanes, count) for p in (memories, weights))
            if self.to_state:
                values, factors = values.to(I32) - self.to_state.zero_point, factors.to(I32)
            total.value += (values * factors).to(total.value.type.element)
        result = reduce_lanes(total.value, operator.add) + bias.to(total.value.type.element)
        return clamp(result, -(2**31), 2**31 - 1).to(I32) if self.to_state else result


@lowers("SVDF", dtypes=["float32", "hybrid", "qint8"])
class Svdf(Recurrence):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.require_constant(*node.inputs[1:4])

    def directions(self, lanes: int) -> list[Direction]:
        (x, features, times, bias, state), out = self.node.inputs, self.node.outputs[0]
        product = GateProduct.of(self.node, [features], lanes, x.zero_point or 0)
        units, is_integer = out.shape[1], self.node.dtype == "qint8"
        requantizers = []
        if is_integer:  # LiteRT ignores the zero point of an int16 state
            zero_point = state.zero_point if state.dtype == np.int8 else 0
            requantizers = [
                Requantizer.of(x.scale, features.scale, state.scale, zero_point),
                Requantizer.of(state.scale, times.scale, out.scale, out.zero_point),
            ]
        constants = {
            "features": product.packed([features]),
            "times": times.data if is_integer else as_floats(times),
            "bias": bias.data if bias else np.zeros(units, np.int32 if is_integer else np.float32),
        }
        activation = self.node.options.fused_activation_function
        step = _SvdfStep(product, times.shape[1], units, activation, *requantizers)
        return [Direction(step, x, units, [state], constants)]
