"""One ONNX node as the file has it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import onnx

from onert_core.ir.graph import Graph
from onert_core.ir.op_id import OpId

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False, repr=False)
class Subgraph:
    """A branch, the body of a loop, or the nodes of a function."""

    graph: Graph
    """Its last inputs are the values that it reads from the graphs around it."""
    captured: tuple[str, ...]
    """The names of those values."""


@dataclass(frozen=True, eq=False, repr=False)
class SourceNode:
    """Its composite's inputs are the operands that are not omitted, and then `captured`.

    The composite's outputs are the results that have a name.
    """

    proto: onnx.NodeProto
    opsets: Mapping[str, int]
    """The version of each domain where the node stands. The default domain is `ai.onnx`."""
    op_id: OpId
    """Its version is the opset in which the op last changed."""
    attributes: Mapping[str, Any]
    """With ONNX's defaults filled in. A tensor is a `Value`, and a graph is a `Subgraph`."""
    result_kinds: tuple[str, ...]
    """One for each entry of `proto.output`."""
    body_number: int
    """The subgraph number of the ops in its body."""
    function: Subgraph | None = None
    """The nodes that it calls, if its op is a function that the model defines."""
    captured: tuple[str, ...] = ()
    """The names of the outer values that its subgraphs read."""
    signed_codes: bool = False
    """Whether to compute on int8 in place of uint8, because the model has int8 weights."""

    @property
    def opset(self) -> int:
        return self.opsets[self.op_id.domain]

    def operands(self, inputs: Iterable[_T]) -> list[_T | None]:
        """The composite's inputs as ONNX lists them: None where omitted, and none captured."""
        given = iter(inputs)
        return [next(given) if name else None for name in self.proto.input]

    def __repr__(self) -> str:
        return self.op_id.full_name


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """A float op, with DequantizeLinear nodes before it and QuantizeLinear nodes after it."""

    sources: tuple[SourceNode, ...]
    """In an order in which they can run. A Relu or a Clip may follow the float op."""
    inputs: tuple[str, ...]
    """The name of each input of its composite. Scales and zero points are among them."""
    outputs: tuple[str, ...]

    def __repr__(self) -> str:
        return " ".join(source.op_id.name for source in self.sources)
