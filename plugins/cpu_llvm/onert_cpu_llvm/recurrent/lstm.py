"""LSTMs of one step or of a sequence, with float, hybrid or integer arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from onert_core import Array, Decline, Node, Value
from onert_cpu_llvm.elementwise.formula import resized
from onert_cpu_llvm.elementwise.walk import typed
from onert_cpu_llvm.emit import F32, I16, I32, U8, Expr, Index, Pointer, const, loop
from onert_cpu_llvm.layer import ALIGNMENT, Buffer, Layer, Lowering, Ref, Site, lowers
from onert_cpu_llvm.ops.views import permute, reshape
from onert_cpu_llvm.recurrent.cells import FloatCell, IntegerCell
from onert_cpu_llvm.recurrent.product import GateProduct


class _Constants(NamedTuple):
    input_weights: Pointer
    state_weights: Pointer
    biases: Pointer
    peepholes: Pointer
    tables: Pointer
    projection: Pointer
    projection_bias: Pointer


class _Scratch(NamedTuple):
    sums: Pointer
    cell: Pointer
    hidden: Pointer
    output: Pointer
    staging: Pointer


@dataclass(frozen=True)
class _Lstm(Layer):
    """Its pointers: x and the result as [batch, time, depth], both states before, both states
    after, and the `_Constants`.
    """

    x: Buffer
    result: Buffer
    gates: tuple[str, ...]
    cell: FloatCell | IntegerCell
    of_input: GateProduct
    of_state: GateProduct
    of_hidden: GateProduct | None
    has_peepholes: bool

    @property
    def work(self) -> int:
        return self.x.shape[0]

    @property
    def cycles(self) -> float:
        step = sum(product.cycles for product in self._products) + 10 * self.of_input.units
        return self.x.shape[0] * self.x.shape[1] * step

    @property
    def scratch(self) -> int:
        return 7 * self._row_bytes + max(product.staging_bytes for product in self._products)

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        x, result = typed(pointers, self.x, self.result)
        constants, areas = _Constants(*pointers[6:]), self._areas(scratch, x)
        states = (areas.output, self.result.shape[2]), (areas.cell, self.of_input.units)
        with loop(begin, end) as batch:
            last_cells = areas.cell + (self.of_input.padded_units - self.of_input.lanes)
            last_cells.store(const(0, areas.cell.element.vector(self.of_input.lanes)))
            for (area, size), before in zip(states, pointers[2:4], strict=True):
                area.copy_from(before.cast(area.element) + batch * size, size)
            with loop(self.x.shape[1]) as time:
                self._step(
                    x + batch * self.x.strides[0] + time * self.x.strides[1], constants, areas
                )
                out = result + batch * self.result.strides[0] + time * self.result.strides[1]
                out.copy_from(*states[0])
            for (area, size), after in zip(states, pointers[4:6], strict=True):
                (after.cast(area.element) + batch * size).copy_from(area, size)

    def _step(self, x: Pointer, constants: _Constants, areas: _Scratch) -> None:
        lanes, cells, sums = self.of_input.lanes, self.of_input.padded_units, areas.sums
        for unit, totals in self.of_input.emit(x, constants.input_weights, areas.staging):
            for gate, total in enumerate(totals):
                bias = (constants.biases.cast(sums.element) + gate * cells + unit).load(lanes)
                (sums + gate * cells + unit).store(self.cell.driven(gate, total + bias))
        for unit, totals in self.of_state.emit(
            areas.output, constants.state_weights, areas.staging
        ):
            for gate, total in enumerate(totals):
                place = sums + gate * cells + unit
                place.store(self.cell.fed_back(gate, place.load(lanes), total))

        def gate_sum(offset: Index, sees_cell: bool, cell: Expr) -> Expr:
            total = (sums + offset).load(lanes)
            if sees_cell:
                total += (constants.peepholes.cast(F32) + offset).load(lanes) * cell
            return total

        with loop(0, cells, lanes) as unit:
            gates = {
                name: partial(gate_sum, gate * cells + unit, self.has_peepholes and name != "cell")
                for gate, name in enumerate(self.gates)
            }
            results = self.cell.update(gates, (areas.cell + unit).load(lanes), constants.tables)
            for area, vector in zip((areas.hidden, areas.cell), results, strict=True):
                (area + unit).store(resized(vector, area.element))
        if self.of_hidden and isinstance(self.cell, FloatCell):
            for unit, totals in self.of_hidden.emit(
                areas.hidden, constants.projection, areas.staging
            ):
                bias = (constants.projection_bias.cast(F32) + unit).load(lanes)
                (areas.output + unit).store(self.cell.projected(totals[0] + bias))

    def _areas(self, scratch: Pointer, x: Pointer) -> _Scratch:
        sums, cell = (F32, F32) if x.element.is_float else (I32, I16)
        rows = (0, 4, 5 if self.of_hidden else 6, 6, 7)
        elements = zip(rows, (sums, cell, x.element, x.element, U8), strict=True)
        return _Scratch(*((scratch + row * self._row_bytes).cast(kind) for row, kind in elements))

    @property
    def _products(self) -> list[GateProduct]:
        return [product for product in (self.of_input, self.of_state, self.of_hidden) if product]

    @property
    def _row_bytes(self) -> int:
        return -(-4 * max(p.padded_units for p in self._products) // ALIGNMENT) * ALIGNMENT


@lowers("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", dtypes=["float32", "hybrid", "qint8"])
class Lstm(Lowering):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if getattr(node.options, "kernel_type", None) == "BASIC":
            raise Decline("it has the BASIC kernel")
        (self._operands,) = node.options.layers(node.inputs)
        forget, is_integer = self._operands.gates["forget"], node.dtype == "qint8"
        lacking = {
            "layer norm": forget.norm,
            "diagonal weights": forget.recurrent.rank == 1,
            "weights that are not constant": any(v and v.data is None for v in node.inputs[1:18]),
            "peepholes in integers": is_integer and forget.peephole,
            "a projection in integers": is_integer and self._operands.projection,
            "the activation SIGN_BIT": node.options.fused_activation_function == "SIGN_BIT",
            "an empty input": not self._operands.x.size,
        }
        if feature := next((name for name, present in lacking.items() if present), None):
            raise Decline(f"it has {feature}")

    def lower(self, site: Site) -> None:
        node, operands, each = self.node, self._operands, self._operands.each
        product = partial(GateProduct.of, node, lanes=site.target.lanes)
        of_input = product(each.weights, zero_point=operands.x.zero_point or 0)
        of_state = product(each.recurrent, zero_point=operands.output_state.zero_point or 0)
        of_hidden = operands.projection and product([operands.projection], zero_point=0)
        cell = (IntegerCell if node.dtype == "qint8" else FloatCell).of(node, operands)
        has_peepholes, nothing = bool(operands.gates["forget"].peephole), np.empty(0)
        constants = [
            of_input.packed(each.weights),
            of_state.packed(each.recurrent),
            of_input.padded([bias.data for bias in each.bias]),
            of_input.padded([_floats(v, of_input) for v in each.peephole])
            if has_peepholes
            else nothing,
            cell.tables(),
            of_hidden.packed([operands.projection]) if of_hidden else nothing,
            of_hidden.padded([_floats(operands.projection_bias, of_hidden)])
            if of_hidden
            else nothing,
        ]
        x, result = map(self._by_batch, (site.read(operands.x), site.write(node.outputs[0])))
        before = [site.read(value, packed=True, slack=False) for value in node.inputs[18:20]]
        after = [site.write(value, packed=True) for value in node.outputs[1:]]
        products = of_input, of_state, of_hidden
        layer = _Lstm(x.buffer, result.buffer, (*operands.gates,), cell, *products, has_peepholes)
        site.call(layer, x, result, *before, *after, *map(site.constant, constants))

    def _by_batch(self, ref: Ref) -> Ref:
        if self.node.op == "LSTM":
            return reshape(ref, (ref.buffer.shape[0], 1, ref.buffer.shape[1]))
        return permute(ref, (1, 0, 2)) if self.node.options.time_major else ref


def _floats(value: Value | None, product: GateProduct) -> Array:
    """A vector with a float for each of the product's units."""
    if value is None or value.data is None:
        return np.zeros(product.units, np.float32)
    return value.data.view(np.int8) * np.float32(value.scale) if value.quantization else value.data
