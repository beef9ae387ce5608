"""Read and validate the ops of one subgraph."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.tflite import fields, options, schema
from onert_core.formats.tflite.op_layout import options_table
from onert_core.formats.tflite.table import DAMAGE, Table
from onert_core.formats.tflite.tensors import Constants, TensorReader, describe, outside
from onert_core.ir.graph import Graph, Node, Value
from onert_core.plugin import registry
from onert_core.spec.nodes import check_types, pad_operands
from onert_core.spec.op import NeedsData, Op, require
from onert_core.util.errors import Error, ModelError, located

_OMITTED = -1


class ModelContext(Protocol):
    """What the reader of a subgraph needs from the reader of the whole file."""

    content: Array
    dialect: schema.Dialect
    constants: Constants
    options: options.OptionsReader
    codes: list[tuple[str, bool, int | None]]

    def graph(self, index: int) -> Graph: ...


class GraphReader:
    def __init__(self, model: ModelContext, subgraph: Table, index: int) -> None:
        self._model = model
        self._subgraph = subgraph
        self._index = index
        stored = subgraph.tables(fields.SubGraph.TENSORS)
        self._reader = TensorReader(model.constants, stored, model.dialect)
        self._unreadable: dict[int, Error] = {}
        """The error for each tensor that cannot be read. It is raised if the tensor is used."""
        self.tensors = list(map(self._tensor, range(len(stored))))
        self._variables = self._reader.variables
        self._nodes: list[Node] = []
        self._shapes_hold = index == 0
        """False if a declared shape may be wrong. Another subgraph's shapes follow its caller."""
        self._current: dict[int, Value] = {}
        """The latest value of each tensor that can be read at this point."""

    def read(self) -> Graph:
        fed = [i for i in self._subgraph.integers(fields.SubGraph.INPUTS) if i != _OMITTED]
        with located(f"the inputs of subgraph {self._index}"):
            inputs = tuple(replace(self._declared(index), data=None) for index in fed)
            require(len(set(fed)) == len(fed), "a tensor is listed twice")
        initial = {index: self._declared(index) for index in sorted(self._variables - set(fed))}
        self._current = dict(zip(fed, inputs, strict=True)) | initial

        operators = self._subgraph.tables(fields.SubGraph.OPERATORS)
        for index, operator in enumerate(operators):
            self._nodes.append(self._node(operator, index))
        with located(f"the outputs of subgraph {self._index}"):
            outputs = tuple(map(self._read, self._subgraph.integers(fields.SubGraph.OUTPUTS)))
        state = tuple((value, self._current[index]) for index, value in initial.items())
        name = self._subgraph.text(fields.SubGraph.NAME)
        return Graph(tuple(self._nodes), inputs, outputs, name, state)

    def _node(self, operator: Table, index: int) -> Node:
        place = f"subgraph {self._index}, op {index}" if self._index else f"op {index}"
        codes, code = self._model.codes, operator.number(fields.Operator.OPCODE_INDEX, "I")
        if code >= len(codes):
            raise ModelError(f"{place} names op code {code}, but the file lists {len(codes)}.")
        name, custom, version = codes[code]
        read = list(operator.integers(fields.Operator.INPUTS))
        while read[-1:] == [_OMITTED]:  # A file may list more omitted inputs than the op has.
            read.pop()
        if name == "PAD" and len(read) == 3:  # LiteRT has one kernel for both ops.
            name, version = "PADV2", None
        spec = registry.find_spec(name)
        with located(f"{place} ({spec.name})"):
            chosen = self._options(spec, operator, custom)
            inputs = pad_operands(spec, [None if i == _OMITTED else self._read(i) for i in read])
            outputs = [self._write(i) for i in operator.integers(fields.Operator.OUTPUTS)]
            outputs += [self._update(v) for i in chosen.state_operands if (v := inputs[i])]
            inner = tuple(map(self._declared, operator.integers(fields.Operator.INTERMEDIATES)))
            bodies = tuple(map(self._model.graph, _body_indices(chosen)))
            version = None if custom else version
            node = Node(chosen, inputs, tuple(outputs), index, self._index, bodies, inner, version)
            check_types(node)
            node = chosen.completed(node)
            if self._shapes_hold and not custom and options.lacks_table(spec, operator):
                self._check_zero_options(node)
        return node

    def _check_zero_options(self, node: Node) -> None:
        """Name the missing options table, if it is the reason why a node is invalid.

        The reason could also be a wrong declared shape. That is no fault, because the planner
        works out the shapes again.
        """
        try:
            node.options.infer(*node.inputs)
        except NeedsData:
            pass
        except ModelError as error:
            resizable = any(value and value.shape_signature for value in node.inputs)
            self._shapes_hold = not resizable and all(map(_has_declared_shapes, self._nodes))
            if self._shapes_hold:
                table = options_table(node.options.name)
                raise ModelError(f"its options table ({table}) is missing: {error}") from None

    def _options(self, spec: type[Op], operator: Table, custom: bool) -> Op:
        if not custom:
            return self._model.options.read(spec, operator)
        if (offset := operator.number(fields.Operator.LARGE_CUSTOM_OPTIONS_OFFSET, "Q")) > 1:
            size = operator.number(fields.Operator.LARGE_CUSTOM_OPTIONS_SIZE, "Q")
            raw = outside(self._model.content, offset, size).tobytes()
        else:
            raw = operator.array(fields.Operator.CUSTOM_OPTIONS).tobytes()
        try:
            return spec.from_custom(raw)
        except (*DAMAGE, RecursionError, AssertionError) as error:
            raise ModelError("its custom options are damaged or not a flexbuffer map.") from error

    def _tensor(self, index: int) -> Value:
        try:
            return self._reader.read(index)
        except Error as error:
            self._unreadable[index] = error
            return self._reader.placeholder(index)

    def _declared(self, index: int) -> Value:
        count = len(self.tensors)
        if not 0 <= index < count:
            raise ModelError(f"it names tensor {index}, but the subgraph has {count} tensors.")
        if index in self._unreadable:
            raise self._unreadable[index]
        return self.tensors[index]

    def _read(self, index: int) -> Value:
        value = self._current.get(index) or self._declared(index)
        if index in self._current or value.is_constant:
            return value
        if value.size == 0:  # an empty constant has no buffer
            return value.holding(np.empty(value.shape, value.dtype))
        tensor = describe(index, value.name)
        for writer, operator in enumerate(self._subgraph.tables(fields.SubGraph.OPERATORS)):
            require(
                index not in operator.integers(fields.Operator.OUTPUTS),
                f"it reads {tensor}, which op {writer} only writes later: "
                "the ops form a cycle or are out of order",
            )
        raise ModelError(
            f"it reads {tensor}, which is not an input or a constant, and is never written."
        )

    def _write(self, index: int) -> Value:
        if self._unreadable.pop(index, None):
            # The fault may be in the declared shape, which the op replaces with its own.
            self.tensors[index] = self._reader.read(index, ignore_shape=True)
        value = self._declared(index)
        # A file may write one tensor twice. Each write then gets a value of its own.
        if index in self._current or value.data is not None:
            value = replace(value, data=None)
        self._current[index] = value
        return value

    def _update(self, state: Value) -> Value:
        updated = replace(state, data=None)
        if state.index in self._variables:
            self._current[state.index] = updated
        return updated


def _body_indices(chosen: Op) -> list[int]:
    named = (getattr(chosen, key) for key in chosen.body_options)
    return [index for value in named for index in (value if isinstance(value, tuple) else [value])]


def _has_declared_shapes(node: Node) -> bool:
    """Whether the shapes that the file declares for a node's results are the real ones."""
    try:
        return list(node.options.infer(*node.inputs)) == [value.shape for value in node.outputs]
    except (NeedsData, ModelError):
        return False
