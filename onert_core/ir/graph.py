"""Immutable values, nodes and graphs. They compare and hash by identity."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from onert_core.dtypes import Array, DType, Shape, kind_of, read_only, storage
from onert_core.ir.metadata import InputMetadata
from onert_core.ir.op_id import OpId
from onert_core.ir.origin import Origin
from onert_core.ir.quantization import Quantization
from onert_core.util.names import name_tail

if TYPE_CHECKING:
    from onert_core.spec.op import Op

UNKNOWN = -1
"""The extent of an axis that is not known until the op has run."""


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """A tensor's description and, if it is a constant, its read-only `data`."""

    shape: Shape
    dtype: DType
    quantization: Quantization | None = None
    data: Array | None = None
    name: str = ""
    index: int = -1
    """Its position among the tensors of its subgraph in the model file, if it has one."""
    bits: int | None = None
    """2 or 4 for integers that a file packs. Here they are held one per byte."""
    shape_signature: Shape | None = None
    """The shape with -1 on each axis that may be resized, if there is any."""

    @classmethod
    def of(
        cls,
        kind: str,
        shape: Sequence[int],
        quantization: Quantization | None = None,
        data: Array | None = None,
        name: str = "",
    ) -> "Value":
        dtype, bits = storage(kind)
        if data is not None:
            data = read_only(data.astype(dtype, order="C", copy=False).reshape(shape))
        return cls(tuple(map(int, shape)), dtype, quantization, data, name, bits=bits)

    @property
    def kind(self) -> str:
        """The name of the element type: `float32`, `int8`, `qint8` and so on."""
        return kind_of(self.dtype, self.bits, self.quantization is not None)

    @property
    def is_constant(self) -> bool:
        """Whether it has `data`. Asking this never unpacks 2-bit or 4-bit values."""
        return self.data is not None

    @property
    def packed_data(self) -> Array | None:
        """The file's bytes of a 2-bit or 4-bit constant, low bits first, if they are at hand."""
        return None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> Any:
        """A float, an array when per channel, or None when not quantized."""
        return self.quantization and self.quantization.scale

    @property
    def zero_point(self) -> Any:
        """An int, an array when per channel, or None when not quantized."""
        return self.quantization and self.quantization.zero_point

    @property
    def encoding(self) -> tuple[object, ...]:
        """The kind and quantization. If these are equal, equal codes mean equal numbers."""
        return self.kind, self.quantization and self.quantization.key

    def holding(self, data: Array) -> "Value":
        """Return a constant with this value's type and name, and with `data` as its contents."""
        return replace(self, shape=data.shape, data=read_only(data))

    def __repr__(self) -> str:
        return f"{self.kind}{list(self.shape)}"


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One use of an op.

    No node changes its inputs. In a model file, an op such as LSTM updates its state in place.
    Here the new state is an extra output, after the outputs that the file lists.
    """

    options: "Op"
    """An instance of the op's spec, whose fields are the options."""
    inputs: tuple[Any, ...]
    """A `Value` for each operand of the spec, or None for an omitted one."""
    outputs: tuple[Value, ...]
    index: int = 0
    subgraph: int = 0
    bodies: tuple["Graph", ...] = ()
    """The graphs that the options name, in the order of the spec's `body_options`."""
    intermediates: tuple[Value, ...] = ()
    """The quantization of an integer LSTM's inner results."""
    version: int | None = None
    """The op's version in the model file, if the file gives one."""
    name: str = ""
    """The node's own name, in a format whose nodes have names."""
    origin: Origin | None = None
    """The composite in whose body it lies, if any."""

    @property
    def key(self) -> tuple[int, ...]:
        """Its subgraph and index, then those of its origin. Specialising a node keeps its key."""
        return (self.subgraph, self.index, *(self.origin.key if self.origin else ()))

    @property
    def is_composite(self) -> bool:
        """Whether it is a named op with a body, which a backend may take whole."""
        return self.options.is_composite

    @property
    def op_names(self) -> tuple[str, ...]:
        """`op`, and for a composite also the name of all its kind: `STABLEHLO_COMPOSITE`."""
        return (self.op, self.options.name) if self.is_composite else (self.op,)

    @property
    def op(self) -> str:
        """The op's full name, such as `CONV_2D` or `odml.rms_norm`."""
        return self.options.op_id.full_name

    @property
    def op_id(self) -> OpId:
        """The op's domain, name and version."""
        declared = self.options.op_id
        if self.is_composite:  # The node's version is that of the op which carries the composite.
            return declared
        return declared._replace(version=self.version or declared.version)

    @property
    def dtype(self) -> str:
        """The dtype by which backends claim this node, such as `qint8` or `hybrid`."""
        inputs = [value and value.kind for value in self.inputs]
        return self.options.dtype_for(inputs, [value.kind for value in self.outputs])

    def __str__(self) -> str:
        if self.index < 0:  # An eager call has no place in a graph.
            return self.op
        place = f"subgraph {self.subgraph}, " if self.subgraph else ""
        if self.origin:
            place = f"{self.origin.label} at {place}"
        name = self.name or (self.outputs[0].name if self.outputs else "")
        label = f' "{name_tail(name)}"' if name else ""
        return f"{place}op {self.index} ({self.op}{label})"

    def __repr__(self) -> str:
        return f"<{self.options!r} {list(self.inputs)} -> {list(self.outputs)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes in an order in which they can run. Each value is written once."""

    nodes: tuple[Node, ...]
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    name: str = ""
    state: tuple[tuple[Value, Value], ...] = ()
    """For each variable tensor, its value before a run and after it."""

    @classmethod
    def cut(cls, nodes: Sequence[Node], wanted: Collection[Value] | None = None) -> "Graph":
        """Make a graph of only these nodes.

        Its inputs are the non-constant values that the nodes read but do not write. Its outputs
        are the `wanted` values that they write. By default these are the ones that no node reads.
        """
        written = dict.fromkeys(value for node in nodes for value in node.outputs)
        read = dict.fromkeys(value for node in nodes for value in node.inputs if value)
        inputs = [value for value in read if value not in written and not value.is_constant]
        if wanted is None:
            wanted = written.keys() - read.keys()
        return cls(tuple(nodes), tuple(inputs), tuple(v for v in written if v in wanted))

    def with_bodies(self) -> Iterator["Graph"]:
        """Yield this graph, and then each graph that it can call, without repeats."""
        seen, pending = {self}, [self]
        while pending:
            graph = pending.pop(0)
            yield graph
            for body in (body for node in graph.nodes for body in node.bodies):
                if body not in seen:
                    seen.add(body)
                    pending.append(body)


@dataclass(frozen=True, eq=False)
class Entry:
    """One signature of a model: a graph, with names for its inputs and outputs."""

    graph: Graph
    inputs: Mapping[str, Value]
    outputs: Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Model:
    """A model as it was read from a file, in any format."""

    main: Graph
    signatures: Mapping[str, Entry] = field(default_factory=dict)
    source: str = "the model"
    """The model's name in messages, which is usually its path."""
    tensors: tuple[tuple[Value, ...], ...] = ()
    """Every tensor of the file, by subgraph and index."""
    settings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The `key=value` lines of an nnpackage's config files, by file."""
    content: Array | None = None
    """The bytes of the `.tflite` or `.circle` file, if the model is one such file."""
    input_metadata: Mapping[Value, InputMetadata] = field(default_factory=dict)

    def metadata_of(self, inputs: Sequence[Value]) -> list[InputMetadata]:
        """What the model says about preparing each of these inputs of one of its graphs."""
        return [self.input_metadata.get(value, InputMetadata()) for value in inputs]
