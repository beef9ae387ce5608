"""Read and validate a `.tflite` or `.circle` flatbuffer."""

import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats.tflite import options, schema
from onert_core.formats.tflite.op_layout import options_table
from onert_core.formats.tflite.tensors import TensorReader, describe, outside
from onert_core.ir.graph import Entry, Graph, Model, Node, Value
from onert_core.plugin import registry
from onert_core.spec.nodes import check_types, pad_operands
from onert_core.spec.op import NeedsData, Op, require
from onert_core.util import limits
from onert_core.util.errors import ModelError, Unsupported, located
from onert_core.util.wording import printable

# What the generated accessors raise when an offset or a length points nowhere.
_DAMAGE = (struct.error, ValueError, TypeError, LookupError, OverflowError, AttributeError)


def read_flatbuffer(content: Array, dialect: schema.Dialect, source: str) -> Model:
    """`content` holds the file's bytes. Constants are views of it."""
    try:
        return _ModelReader(content, dialect).read(source)
    except _DAMAGE as error:
        raise ModelError(
            f"the file is cut off or damaged: its tables point outside its {content.size:,} "
            "bytes. Copy or download it again."
        ) from error


class _ModelReader:
    def __init__(self, content: Array, dialect: schema.Dialect) -> None:
        self.content = content
        self.dialect = dialect
        self.root = schema.module("Model").Model.GetRootAs(content.data)
        self._most_tables = content.size // 4
        self.codes = [self._op_code(code) for code in self.tables(self.root, "OperatorCodes")]
        self._subgraphs = list(self.tables(self.root, "Subgraphs"))
        self._graphs: dict[int, Graph] = {}
        self._tensors: dict[int, tuple[Value, ...]] = {}
        self._depths: dict[Graph, int] = {}
        self._open: list[int] = []

    def read(self, source: str) -> Model:
        require(self._subgraphs, "it has no subgraph, so there is nothing to run")
        self._refuse_missing_ops()
        main = self.graph(0)
        signatures = dict(map(self._signature, self.tables(self.root, "SignatureDefs")))
        tensors = tuple(self._tensors.get(i, ()) for i in range(len(self._subgraphs)))
        return Model(main, signatures, source, tensors)

    def count(self, parent: Any, field: str) -> int:
        """A vector's length. Each entry takes 4 bytes, which bounds the work a file can ask."""
        length: int = getattr(parent, f"{field}Length")()
        if length > self._most_tables:
            raise ValueError(field)
        return length

    def tables(self, parent: Any, field: str) -> Iterator[Any]:
        return map(getattr(parent, field), range(self.count(parent, field)))

    def graph(self, index: int) -> Graph:
        count = len(self._subgraphs)
        require(0 <= index < count, f"it names subgraph {index}, but the file has {count}")
        require(index not in self._open, f"subgraph {index} calls itself; recursion cannot be run")
        too_deep = f"subgraphs nest deeper than the limit of {limits.MAX_NESTING}"
        require(len(self._open) <= limits.MAX_NESTING, too_deep)
        if index not in self._graphs:
            self._open.append(index)
            reader = _GraphReader(self, self._subgraphs[index], index)
            graph = self._graphs[index] = reader.read()
            self._tensors[index] = reader.tensors
            self._open.pop()
            below = (self._depths[body] + 1 for node in graph.nodes for body in node.bodies)
            self._depths[graph] = max(below, default=0)
            require(self._depths[graph] <= limits.MAX_NESTING, too_deep)
        return self._graphs[index]

    def _op_code(self, code: Any) -> tuple[str, bool, int]:
        """An op's name, whether it is custom, and its version."""
        number = code.BuiltinCode() or code.DeprecatedBuiltinCode()
        name = schema.names("BuiltinOperator").get(number, f"builtin code {number}")
        custom = name == "CUSTOM"
        return schema.text(code.CustomCode()) if custom else name, custom, code.Version()

    def _refuse_missing_ops(self) -> None:
        missing = {i for i, (name, _, _) in enumerate(self.codes) if not registry.has_spec(name)}
        if not missing:
            return
        used = (op.OpcodeIndex() for g in self._subgraphs for op in self.tables(g, "Operators"))
        counts = Counter(printable(self.codes[index][0]) for index in used if index in missing)
        if not counts:
            return
        listed = ", ".join(f"{name} ({count}x)" for name, count in counts.items())
        advice = "A plugin can add an op with the register_ops hook: see docs/plugins.md."
        if any(name.startswith("Flex") for name in counts):
            advice += " Flex ops are TensorFlow's: converting without SELECT_TF_OPS avoids them."
        if any(name.startswith("builtin code") for name in counts):
            advice += " An unknown builtin code means a newer converter, or a damaged file."
        raise Unsupported(f"it needs ops that no installed plugin declares: {listed}. {advice}")

    def _signature(self, signature: Any) -> tuple[str, Entry]:
        key = schema.text(signature.SignatureKey())
        with located(f'signature "{printable(key)}"'):
            graph = self.graph(signature.SubgraphIndex())

            def named(field: str, values: tuple[Value, ...]) -> dict[str, Value]:
                by_index = {value.index: value for value in values}
                ends = {
                    schema.text(e.Name()): e.TensorIndex() for e in self.tables(signature, field)
                }
                require(
                    by_index.keys() >= set(ends.values()),
                    f"it names a tensor that is not among its subgraph's {field.lower()}",
                )
                return {name: by_index[index] for name, index in ends.items()}

            return key, Entry(graph, named("Inputs", graph.inputs), named("Outputs", graph.outputs))


class _GraphReader:
    def __init__(self, model: _ModelReader, subgraph: Any, index: int) -> None:
        self._model = model
        self._subgraph = subgraph
        self._index = index
        reader = TensorReader(model.content, model.root, subgraph, model.dialect)
        self.tensors = tuple(map(reader.read, range(model.count(subgraph, "Tensors"))))
        self._variables = reader.variables
        self._current: dict[int, Value] = {}
        """The latest value of each tensor that can be read at this point."""

    def read(self) -> Graph:
        fed = schema.integers(self._subgraph.InputsAsNumpy())
        with located(f"the inputs of subgraph {self._index}"):
            inputs = tuple(replace(self._declared(index), data=None) for index in fed)
            require(len(set(fed)) == len(fed), "a tensor is listed twice")
        initial = {index: self.tensors[index] for index in sorted(self._variables - set(fed))}
        self._current = dict(zip(fed, inputs, strict=True)) | initial

        operators = self._model.tables(self._subgraph, "Operators")
        nodes = tuple(self._node(operator, index) for index, operator in enumerate(operators))
        with located(f"the outputs of subgraph {self._index}"):
            outputs = tuple(map(self._read, schema.integers(self._subgraph.OutputsAsNumpy())))
        state = tuple((value, self._current[index]) for index, value in initial.items())
        return Graph(nodes, inputs, outputs, schema.text(self._subgraph.Name()), state)

    def _node(self, operator: Any, index: int) -> Node:
        place = f"subgraph {self._index}, op {index}" if self._index else f"op {index}"
        codes, code = self._model.codes, operator.OpcodeIndex()
        require(code < len(codes), f"{place} names op code {code}, but the file lists {len(codes)}")
        name, custom, version = codes[code]
        spec = registry.find_spec(name)
        with located(f"{place} ({spec.name})"):
            chosen = self._options(spec, operator, custom)
            read = schema.integers(operator.InputsAsNumpy())
            inputs = pad_operands(spec, [None if i == -1 else self._read(i) for i in read])
            outputs = [self._write(i) for i in schema.integers(operator.OutputsAsNumpy())]
            outputs += [self._update(v) for i in chosen.state_operands if (v := inputs[i])]
            inner = tuple(map(self._declared, schema.integers(operator.IntermediatesAsNumpy())))
            bodies = tuple(map(self._model.graph, _body_indices(chosen)))
            version = None if custom else version
            node = Node(chosen, inputs, tuple(outputs), index, self._index, bodies, inner, version)
            check_types(node)
            node = chosen.completed(node)
            if not custom and options.lacks_table(spec, operator):
                _check_defaults_suffice(node)
        return node

    def _options(self, spec: type[Op], operator: Any, custom: bool) -> Op:
        if not custom:
            return options.read_options(spec, operator, self._model.dialect)
        if (offset := operator.LargeCustomOptionsOffset()) > 1:
            raw = outside(self._model.content, offset, operator.LargeCustomOptionsSize()).tobytes()
        else:
            raw = (
                operator.CustomOptionsAsNumpy().tobytes() if operator.CustomOptionsLength() else b""
            )
        try:
            return spec.from_custom(raw)
        except (*_DAMAGE, RecursionError, AssertionError) as error:
            raise ModelError("its custom options are damaged, or are no flexbuffer map.") from error

    def _declared(self, index: int) -> Value:
        count = len(self.tensors)
        require(
            0 <= index < count, f"it names tensor {index}, but the subgraph has {count} tensors"
        )
        return self.tensors[index]

    def _read(self, index: int) -> Value:
        value = self._current.get(index) or self._declared(index)
        if index in self._current or value.data is not None:
            return value
        if value.size == 0:  # an empty constant has no buffer
            return value.holding(np.empty(value.shape, value.dtype))
        tensor = describe(index, value.name)
        for writer, operator in enumerate(self._model.tables(self._subgraph, "Operators")):
            require(
                index not in schema.integers(operator.OutputsAsNumpy()),
                f"it reads {tensor}, which op {writer} only writes later: "
                "the ops form a cycle or are out of order",
            )
        raise ModelError(f"it reads {tensor}, which is no input, has no data and is never written.")

    def _write(self, index: int) -> Value:
        value = self._declared(index)
        # A tensor that is written again gets a new value, so that each is written once.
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


def _check_defaults_suffice(node: Node) -> None:
    try:
        node.options.infer(*node.inputs)
    except NeedsData:
        pass
    except ModelError as error:
        if not any(value and value.shape_signature for value in node.inputs):
            table = options_table(node.options.name)
            raise ModelError(f"its options table ({table}) is missing: {error}") from None
