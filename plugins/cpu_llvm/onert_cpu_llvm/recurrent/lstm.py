"""LSTMs of one step or of a sequence, with float, hybrid or integer arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.emit import Pointer, current_target
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.recurrent.cells import FloatCell, IntegerCell, gate_scales
from onert_cpu_llvm.recurrent.product import (
    GateMatrix,
    GateProduct,
    as_floats,
    float32_ratio,
    gate_matrix,
    stored,
)
from onert_cpu_llvm.recurrent.scan import Direction, Recurrence, row_bytes, row_count
from onert_cpu_llvm.recurrent.units import gate_pitch, stacked, unit_vectors
from onert_cpu_llvm.target import Target


@dataclass(frozen=True)
class _LstmStep:
    gates: tuple[str, ...]
    """The gates' names. If there is no "input" gate, its value is 1 minus the forget gate."""
    cell: FloatCell | IntegerCell
    cells: int
    of_state: GateProduct
    of_hidden: GateProduct | None

    @property
    def cycles(self) -> float:
        return sum(product.cycles for product in self._products) + 10 * self.cells

    @property
    def scratch(self) -> int:
        staging = max(product.staging_bytes for product in self._products)
        return row_bytes(self.of_state.channels) + row_bytes(self.cells) + staging

    def emit(
        self,
        terms: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        (output, cell), cells, row = states, self.cells, scratch.cast(terms.element)
        spare = scratch + row_bytes(self.of_state.channels)
        staging = spare + row_bytes(cells)
        for first, (total,) in self.of_state.emit([output], constants["state"], staging):
            (row + first).store(self.cell.add_recurrent((terms + first).load(total.lanes), total))
        sums = {name: self._of_gate(row, gate) for gate, name in enumerate(self.gates)}

        # The output gate comes last, since its peephole sees the new cell state.
        for name in self.gates[:-1]:
            self._finish_gate(name, sums[name], cell, constants)
        for unit, lanes in unit_vectors(cells):
            gates = {name: (sums[name] + unit).load(lanes) for name in self.gates[:-1]}
            updated = self.cell.next_cell(gates, (cell + unit).load(lanes), constants)
            (cell + unit).store(resized(updated, cell.element))
        self._finish_gate("output", sums["output"], cell, constants)
        hidden = spare.cast(output.element) if self.of_hidden else output
        for unit, lanes in unit_vectors(cells):
            gate_sum, kept = ((row + unit).load(lanes) for row in (sums["output"], cell))
            (hidden + unit).store(
                resized(self.cell.hidden(gate_sum, kept, constants), hidden.element)
            )

        if self.of_hidden:
            for unit, (total,) in self.of_hidden.emit([hidden], constants["projection"], staging):
                (output + unit).store(resized(self.cell.projected(total), output.element))
        return output

    def _finish_gate(
        self, name: str, sums: Pointer, cell: Pointer, constants: Mapping[str, Pointer]
    ) -> None:
        gate, cells = self.gates.index(name), self.cells
        if "peepholes" in constants and name != "cell":
            rows = sums, self._of_gate(constants["peepholes"], gate), cell
            for unit, lanes in unit_vectors(cells):
                total, weights, kept = ((row + unit).load(lanes) for row in rows)
                (sums + unit).store(self.cell.add_peephole(gate, total, weights, kept, unit))
        if self.cell.norms:
            weights_row, bias_row = (self._of_gate(constants[n], gate) for n in ("norms", "biases"))
            self.cell.norms[gate].emit(sums, cells, weights_row, bias_row)

    def _of_gate(self, row: Pointer, gate: int) -> Pointer:
        return row + gate * gate_pitch(current_target(), self.cells)

    @property
    def _products(self) -> list[GateProduct]:
        return [product for product in (self.of_state, self.of_hidden) if product]


@lowers("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", dtypes=["float32", "hybrid", "qint8"])
@lowers("BIDIRECTIONAL_SEQUENCE_LSTM", dtypes=["float32", "hybrid"])
class Lstm(Recurrence):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if getattr(node.options, "kernel_type", None) == "BASIC":
            raise Decline("it uses the BASIC kernel")
        self._layers = node.options.layers(node.inputs)
        for layer in self._layers:
            if layer.gates["forget"].aux or layer.gates["forget"].recurrent.rank == 1:
                raise Decline("it has auxiliary weights or diagonal recurrent weights")
            by_gate = (operand for gate in layer.gates.values() for operand in gate)
            self.require_constant(*by_gate, layer.projection, layer.projection_bias)

    def directions(self, target: Target) -> list[Direction]:
        return [self._direction(layer, target) for layer in self._layers]

    def _direction(self, layer: Any, target: Target) -> Direction:
        node, each, state = self.node, layer.each, layer.output_state
        cell = (IntegerCell if node.dtype == "qint8" else FloatCell).of(node, layer)
        biases = [bias.data for bias in each.bias]
        # With layer norm, the bias comes after it.
        early = [] if cell.norms else biases
        of_input = self._gates(target, layer, each.weights, layer.x, early, row_count(layer.x))
        of_state = self._gates(target, layer, each.recurrent, state, [], 1)
        constants = {"state": of_state.data, **cell.tables()}
        if any(each.peephole):
            constants["peepholes"] = stacked(target, self._numbers(each.peephole))
        if cell.norms:
            constants["norms"] = stacked(target, self._numbers(each.norm))
            constants["biases"] = stacked(target, biases)
        of_hidden = None
        if layer.projection:
            of_hidden, constants["projection"] = self._projection(target, layer, cell)
        cells = each.weights[0].shape[0]
        step = _LstmStep(tuple(layer.gates), cell, cells, of_state.product, of_hidden)
        states = [state, layer.cell_state]
        return Direction(step, layer.x, of_input, of_state.product.depth, states, constants)

    def _gates(
        self,
        target: Target,
        layer: Any,
        weights: Sequence[Value],
        x: Any,
        biases: Sequence[Array],
        rows: int,
    ) -> GateMatrix:
        ratios = []
        if self.node.dtype == "qint8":
            pairs = zip(weights, gate_scales(self.node, layer), strict=True)
            ratios = [float32_ratio(each.scale, x.scale, scale) for each, scale in pairs]
        return gate_matrix(
            self.node,
            target,
            weights,
            biases=biases,
            ratios=ratios,
            zero_point=x.zero_point,
            rows=rows,
        )

    def _projection(self, target: Target, layer: Any, cell: FloatCell | IntegerCell) -> GateMatrix:
        weights = [layer.projection]
        biases = [layer.projection_bias.data] if layer.projection_bias else []
        if isinstance(cell, FloatCell):
            return gate_matrix(self.node, target, weights, biases=biases)
        scales = layer.projection.scale, self.node.intermediates[4].scale, layer.output_state.scale
        ratios, zero_point = [float32_ratio(*scales)], cell.to_hidden.zero_point
        return gate_matrix(
            self.node, target, weights, biases=biases, ratios=ratios, zero_point=zero_point
        )

    def _numbers(self, vectors: Sequence[Value | None]) -> list[Array]:
        """Each gate's vector in the cell's number type. A gate without one gets zeros."""
        is_integer = self.node.dtype == "qint8"
        arrays = {v: stored(v) if is_integer else as_floats(v) for v in vectors if v}
        zeros = np.zeros_like(next(iter(arrays.values())))
        return [arrays[vector] if vector else zeros for vector in vectors]
