"""LSTMs of one step or of a sequence, with float, hybrid or integer arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.emit import Pointer, loop
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.numerics.convert import resized
from onert_cpu_llvm.recurrent.cells import FloatCell, IntegerCell
from onert_cpu_llvm.recurrent.product import GateProduct, as_floats, stored
from onert_cpu_llvm.recurrent.scan import Direction, Recurrence, row_bytes

_ROWS = 5  # scratch rows for the sums of four gates and for the hidden values


@dataclass(frozen=True)
class _LstmStep:
    gates: tuple[str, ...]
    """The gates' names. If there is no "input" gate, its value is 1 minus the forget gate."""
    cell: FloatCell | IntegerCell
    of_input: GateProduct
    of_state: GateProduct
    of_hidden: GateProduct | None

    @property
    def cycles(self) -> float:
        return sum(product.cycles for product in self._products) + 10 * self.of_input.units

    @property
    def scratch(self) -> int:
        staging = max(product.staging_bytes for product in self._products)
        return _ROWS * row_bytes(self.of_input.units) + staging

    def emit(
        self,
        x: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        (output, cell), lanes, cells = states, self.of_input.lanes, self.of_input.units
        *rows, spare, staging = (scratch + n * row_bytes(cells) for n in range(_ROWS + 1))
        biases = constants["biases"]
        sums = {name: row.cast(biases.element) for name, row in zip(self.gates, rows, strict=False)}

        for unit, totals in self.of_input.emit(x, constants["input"], staging):
            for gate, (row, total) in enumerate(zip(sums.values(), totals, strict=True)):
                if not self.cell.norms:  # with layer norm, the bias comes after it
                    total += (self._of_gate(biases, gate) + unit).load(lanes)
                (row + unit).store(self.cell.input_term(gate, total))
        for unit, totals in self.of_state.emit(output, constants["state"], staging):
            for gate, (row, total) in enumerate(zip(sums.values(), totals, strict=True)):
                (row + unit).store(self.cell.add_recurrent(gate, (row + unit).load(lanes), total))

        # The output gate comes last, since its peephole sees the new cell state.
        for name in self.gates[:-1]:
            self._finish_gate(name, sums[name], cell, constants)
        with loop(0, cells, lanes) as unit:
            gates = {name: (sums[name] + unit).load(lanes) for name in self.gates[:-1]}
            updated = self.cell.next_cell(gates, (cell + unit).load(lanes), constants)
            (cell + unit).store(resized(updated, cell.element))
        self._finish_gate("output", sums["output"], cell, constants)
        hidden = spare.cast(output.element) if self.of_hidden else output
        with loop(0, cells, lanes) as unit:
            gate_sum, kept = ((row + unit).load(lanes) for row in (sums["output"], cell))
            (hidden + unit).store(
                resized(self.cell.hidden(gate_sum, kept, constants), hidden.element)
            )

        if self.of_hidden:
            for unit, (total,) in self.of_hidden.emit(hidden, constants["projection"], staging):
                total += (constants["projection_bias"] + unit).load(lanes)
                (output + unit).store(resized(self.cell.projected(total), output.element))
        return output

    def _finish_gate(
        self, name: str, sums: Pointer, cell: Pointer, constants: Mapping[str, Pointer]
    ) -> None:
        gate, lanes, cells = self.gates.index(name), self.of_input.lanes, self.of_input.units
        if "peepholes" in constants and name != "cell":
            rows = sums, self._of_gate(constants["peepholes"], gate), cell
            with loop(0, cells, lanes) as unit:
                total, weights, kept = ((row + unit).load(lanes) for row in rows)
                (sums + unit).store(self.cell.add_peephole(gate, total, weights, kept, unit))
        if self.cell.norms:
            weights_row, bias_row = (self._of_gate(constants[n], gate) for n in ("norms", "biases"))
            self.cell.norms[gate].emit(sums, cells, weights_row, bias_row)

    def _of_gate(self, stacked: Pointer, gate: int) -> Pointer:
        return stacked + gate * self.of_input.padded_units

    @property
    def _products(self) -> list[GateProduct]:
        return [product for product in (self.of_input, self.of_state, self.of_hidden) if product]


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

    def directions(self, lanes: int) -> list[Direction]:
        return [self._direction(layer, lanes) for layer in self._layers]

    def _direction(self, layer: Any, lanes: int) -> Direction:
        node, each, state = self.node, layer.each, layer.output_state
        cell = (IntegerCell if node.dtype == "qint8" else FloatCell).of(node, layer)
        of_input = GateProduct.of(node, each.weights, lanes, layer.x.zero_point or 0)
        of_state = GateProduct.of(node, each.recurrent, lanes, state.zero_point or 0)
        constants = {
            "input": of_input.packed(each.weights),
            "state": of_state.packed(each.recurrent),
            "biases": of_input.padded([bias.data for bias in each.bias]),
            **cell.tables(),
        }
        for name, vectors in (("peepholes", each.peephole), ("norms", each.norm)):
            if any(vectors):
                constants[name] = of_input.padded(self._numbers(vectors))

        of_hidden = None
        if layer.projection:
            zero_point = cell.to_hidden.zero_point if isinstance(cell, IntegerCell) else 0
            of_hidden = GateProduct.of(node, [layer.projection], lanes, zero_point)
            no_bias = np.zeros(of_hidden.units, constants["biases"].dtype)
            bias = layer.projection_bias.data if layer.projection_bias else no_bias
            constants["projection"] = of_hidden.packed([layer.projection])
            constants["projection_bias"] = of_hidden.padded([bias])
        step = _LstmStep(tuple(layer.gates), cell, of_input, of_state, of_hidden)
        return Direction(step, layer.x, of_state.depth, [state, layer.cell_state], constants)

    def _numbers(self, vectors: Sequence[Value | None]) -> list[Array]:
        """Each gate's vector in the cell's number type. A gate without one gets zeros."""
        is_integer = self.node.dtype == "qint8"
        arrays = {v: stored(v) if is_integer else as_floats(v) for v in vectors if v}
        zeros = np.zeros_like(next(iter(arrays.values())))
        return [arrays[vector] if vector else zeros for vector in vectors]
