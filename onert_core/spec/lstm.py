"""An LSTM's two dozen operands, sorted by gate, as `node.options.layers` gives them."""

from typing import Any, NamedTuple


class LstmGate(NamedTuple):
    """One gate's operands: their `Value`s or their arrays, with None for an omitted one."""

    weights: Any
    recurrent: Any
    peephole: Any
    bias: Any
    norm: Any
    aux: Any


class LstmLayer(NamedTuple):
    """One direction's operands: their `Value`s or their arrays, with None for an omitted one."""

    x: Any
    aux: Any
    gates: dict[str, LstmGate]
    """Input, forget, cell and output. If "input" is absent, it is 1 - the forget gate (CIFG)."""
    projection: Any
    projection_bias: Any
    output_state: Any
    cell_state: Any

    @property
    def each(self) -> LstmGate:
        """Each operand as a tuple over the gates: `each.bias` holds the bias of every gate."""
        return LstmGate(*zip(*self.gates.values(), strict=True))

    def states(self) -> list[Any]:
        """The arrays of the output state and the cell state, reshaped to one row per sequence."""
        cells = len(self.gates["forget"].weights)
        width = cells if self.projection is None else len(self.projection)
        return [self.output_state.reshape(-1, width), self.cell_state.reshape(-1, cells)]
