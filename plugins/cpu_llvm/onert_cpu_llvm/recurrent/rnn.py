"""Plain RNNs, with float or hybrid arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onert_core import Decline, Node
from onert_cpu_llvm.emit import F32, Pointer
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.recurrent.cells import activated
from onert_cpu_llvm.recurrent.product import GateProduct
from onert_cpu_llvm.recurrent.scan import Direction, Recurrence, row_bytes


@dataclass(frozen=True)
class _RnnStep:
    of_input: GateProduct
    of_state: GateProduct
    activation: str

    @property
    def cycles(self) -> float:
        return self.of_input.cycles + self.of_state.cycles

    @property
    def scratch(self) -> int:
        staging = max(self.of_input.staging_bytes, self.of_state.staging_bytes)
        return row_bytes(self.of_input.units) + staging

    def emit(
        self,
        x: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        (state,), lanes, units = states, self.of_input.lanes, self.of_input.units
        sums, staging = scratch.cast(F32), scratch + row_bytes(units)
        for unit, (total,) in self.of_input.emit(x, constants["input"], staging):
            (sums + unit).store(total + (constants["bias"] + unit).load(lanes))
        for unit, (total,) in self.of_state.emit(state, constants["state"], staging):
            (sums + unit).store(activated(self.activation, (sums + unit).load(lanes) + total))
        state.copy_from(sums, units)
        return sums


@lowers(
    "RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN", dtypes=["float32", "hybrid"]
)
class Rnn(Recurrence):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.require_constant(*node.inputs[1:4], *node.inputs[5:8])
        if any(node.inputs[10:]):
            raise Decline("it has auxiliary weights")

    def directions(self, lanes: int) -> list[Direction]:
        x, *operands = self.node.inputs
        forward = self._direction(lanes, x, *operands[:4])
        if len(operands) == 4:
            return [forward]
        return [forward, self._direction(lanes, operands[8] or x, *operands[4:8])]

    def _direction(self, lanes: int, *operands: Any) -> Direction:
        x, weights, recurrent, bias, state = operands
        of_input, of_state = (GateProduct.of(self.node, [w], lanes) for w in (weights, recurrent))
        constants = {
            "input": of_input.packed([weights]),
            "state": of_state.packed([recurrent]),
            "bias": of_input.padded([bias.data]),
        }
        step = _RnnStep(of_input, of_state, self.node.options.fused_activation_function)
        return Direction(step, x, of_input.units, [state], constants)
