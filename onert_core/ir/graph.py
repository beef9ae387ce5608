"""Immutable values, nodes and graphs. They compare and hash by identity."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from onert_core.dtypes import Array, DType, Shape, kind_of, read_only, storage
from onert_core.ir.quantization import Quantization
from onert_core.util.wording import printable

UNKNOWN = -1
"""The extent of an axis that only running the op can tell."""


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
        """The element type as selection names it: `float32`, `int8`, `qint8` and so on."""
        return kind_of(self.dtype, self.bits, self.quantization is not None)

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
        """Equal for values in which the same stored numbers mean the same."""
        return self.kind, self.quantization and self.quantization.key

    def holding(self, data: Array) -> "Value":
        """A constant like this value."""
        return replace(self, shape=data.shape, data=read_only(data))

    def __repr__(self) -> str:
        return f"{self.kind}{list(self.shape)}"


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One use of an op.

    State is explicit: an op that updates some inputs in place in a model file, such as LSTM,
    here has their new contents as further outputs, after those of the file.
    """

    options: Any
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

    @property
    def op(self) -> str:
        return self.options.name

    @property
    def dtype(self) -> str:
        """The dtype by which backends claim this node, such as `qint8` or `hybrid`."""
        inputs = [value and value.kind for value in self.inputs]
        return self.options.dtype_for(inputs, [value.kind for value in self.outputs])

    def __str__(self) -> str:
        if self.index < 0:  # an eager call
            return self.op
        place = f"subgraph {self.subgraph}, " if self.subgraph else ""
        name = self.outputs[0].name if self.outputs else ""
        label = f' "{printable(name[-60:])}"' if name else ""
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
        """The graph of just these nodes.

        Its inputs are the non-constant values that they read and don't write. Its outputs are
        those that they write and that are `wanted`, or by default that they don't read.
        """
        written = dict.fromkeys(value for node in nodes for value in node.outputs)
        read = dict.fromkeys(value for node in nodes for value in node.inputs if value)
        inputs = [value for value in read if value not in written and value.data is None]
        if wanted is None:
            wanted = written.keys() - read.keys()
        return cls(tuple(nodes), tuple(inputs), tuple(v for v in written if v in wanted))

    def with_bodies(self) -> Iterator["Graph"]:
        """This graph and, once each, every graph that it can call."""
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
    """A way into a model: a graph, with the names that a signature gives its ends."""

    graph: Graph
    inputs: Mapping[str, Value]
    outputs: Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Model:
    main: Graph
    signatures: Mapping[str, Entry] = field(default_factory=dict)
    source: str = "the model"
    """What messages call it."""
    tensors: tuple[tuple[Value, ...], ...] = ()
    """Every tensor of the file, by subgraph and index."""
    settings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The `key=value` lines of an nnpackage's config files, by file."""
