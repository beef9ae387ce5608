"""Plain RNNs, with float or hybrid arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onert_core import Decline, Node
from onert_cpu_llvm.emit import F32, Pointer
from onert_cpu_llvm.lowering import lowers
from onert_cpu_llvm.recurrent.cells import activated
from onert_cpu_llvm.recurrent.product import GateProduct, gate_matrix
from onert_cpu_llvm.recurrent.scan import Direction, Recurrence, row_bytes, row_count
from onert_cpu_llvm.target import Target


@dataclass(frozen=True)
class _RnnStep:
    of_state: GateProduct
    activation: str

    @property
    def cycles(self) -> float:
        return self.of_state.cycles

    @property
    def scratch(self) -> int:
        return row_bytes(self.of_state.channels) + self.of_state.staging_bytes

    def emit(
        self,
        terms: Pointer,
        states: Sequence[Pointer],
        constants: Mapping[str, Pointer],
        scratch: Pointer,
    ) -> Pointer:
        (state,), product = states, self.of_state
        sums, staging = scratch.cast(F32), scratch + row_bytes(product.channels)
        for unit, (total,) in product.emit([state], constants["state"], staging):
            (sums + unit).store(
                activated(self.activation, (terms + unit).load(total.lanes) + total)
            )
        state.copy_from(sums, product.depth)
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

    def directions(self, target: Target) -> list[Direction]:
        x, *operands = self.node.inputs
        forward = self._direction(target, x, *operands[:4])
        if len(operands) == 4:
            return [forward]
        return [forward, self._direction(target, operands[8] or x, *operands[4:8])]

    def _direction(self, target: Target, *operands: Any) -> Direction:
        x, weights, recurrent, bias, state = operands
        of_input = gate_matrix(self.node, target, [weights], biases=[bias.data], rows=row_count(x))
        of_state = gate_matrix(self.node, target, [recurrent])
        step = _RnnStep(of_state.product, self.node.options.fused_activation_function)
        return Direction(step, x, of_input, weights.shape[0], [state], {"state": of_state.data})
