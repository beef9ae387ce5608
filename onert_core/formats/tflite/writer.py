"""Write a graph as a `.tflite` or `.circle` file."""

from typing import Any

import flatbuffers
import numpy as np

from onert_core.dtypes import plain_kind
from onert_core.formats.tflite import buffers, options, schema, sparsity
from onert_core.formats.tflite.op_layout import listed_inputs
from onert_core.ir.graph import Graph, Node, Value
from onert_core.spec.op import Op
from onert_core.util.errors import Unsupported

_BUFFER_ALIGNMENT = 16
_LAST_DEPRECATED_CODE = 127


def write_flatbuffer(graph: Graph, dialect: schema.Dialect) -> bytes:
    return _ModelWriter(graph, dialect).pack()


def circle_ops(graph: Graph) -> set[str]:
    """The graph's ops that only the Circle format defines."""
    ops = {node.op for part in graph.with_bodies() for node in part.nodes}
    return {op for op in ops if schema.codes("BuiltinOperator").get(op, 0) < 0}


class _AlignedBuffer:
    """Native runtimes read a buffer in place, but the generated class does not align it."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def Pack(self, builder: Any) -> int:
        table = schema.module("Buffer")
        builder.Prep(_BUFFER_ALIGNMENT, len(self._data))
        vector = builder.CreateByteVector(self._data)
        table.Start(builder)
        table.AddData(builder, vector)
        return table.End(builder)


class _ModelWriter:
    def __init__(self, main: Graph, dialect: schema.Dialect) -> None:
        self.dialect = dialect
        self.graph_indices = {graph: index for index, graph in enumerate(main.with_bodies())}
        self._buffers = [schema.new("Buffer")]
        self._codes: dict[tuple[str, int], int] = {}

    def add_buffer(self, data: bytes) -> int:
        self._buffers.append(_AlignedBuffer(data))
        return len(self._buffers) - 1

    def code_index(self, node: Node) -> int:
        key = node.options.name, node.version or node.options.version
        return self._codes.setdefault(key, len(self._codes))

    def pack(self) -> bytes:
        subgraphs = [_GraphWriter(self).write(graph) for graph in self.graph_indices]
        model = schema.new(
            "Model",
            version=schema.SCHEMA_VERSION,
            description="onert-core",
            operatorCodes=[_operator_code(name, version) for name, version in self._codes],
            subgraphs=subgraphs,
            buffers=self._buffers,
        )
        builder = flatbuffers.Builder(1024)
        builder.Finish(model.Pack(builder), file_identifier=self.dialect.identifier)
        return bytes(builder.Output())


def _operator_code(name: str, version: int) -> Any:
    codes = schema.codes("BuiltinOperator")
    code = codes.get(name, codes["CUSTOM"])
    return schema.new(
        "OperatorCode",
        builtinCode=code,
        deprecatedBuiltinCode=min(code, _LAST_DEPRECATED_CODE),  # onert reads only this field.
        customCode=None if name in codes else name,
        version=version,
    )


class _GraphWriter:
    def __init__(self, model: _ModelWriter) -> None:
        self._model = model
        self._tensors: list[Any] = []
        self._indices: dict[Value, int] = {}

    def write(self, graph: Graph) -> Any:
        inputs = [self._index(value) for value in graph.inputs]
        operators = [self._operator(node) for node in graph.nodes]
        outputs = [self._index(value) for value in graph.outputs]
        return schema.new(
            "SubGraph",
            name=graph.name or "main",
            tensors=self._tensors,
            inputs=inputs,
            outputs=outputs,
            operators=operators,
        )

    def _operator(self, node: Node) -> Any:
        inputs = [-1 if value is None else self._index(value) for value in node.inputs]
        states = [inputs[i] for i in node.options.state_operands if node.inputs[i]]
        results = node.outputs[: len(node.outputs) - len(states)]
        for index, updated in zip(states, node.outputs[len(results) :], strict=True):
            if self._tensors[index].buffer:
                raise Unsupported(f"{node}: a file cannot give a state tensor initial values.")
            self._tensors[index].isVariable = True
            self._indices[updated] = index
        if node.op == "DENSIFY":
            self._tensors[inputs[0]].sparsity = sparsity.all_dense(node.inputs[0].shape)
        return schema.new(
            "Operator",
            opcodeIndex=self._model.code_index(node),
            inputs=inputs[: listed_inputs(node)],
            outputs=[self._index(value) for value in results],
            intermediates=[self._index(value) for value in node.intermediates] or None,
            **self._options(node),
        )

    def _options(self, node: Node) -> dict[str, Any]:
        chosen = self._renumbered(node)
        if chosen.name in schema.codes("BuiltinOperator"):
            return dict(options.write_options(chosen, self._model.dialect))
        raw = chosen.to_custom()
        return {"customOptions": np.frombuffer(raw, np.uint8)} if raw else {}

    def _renumbered(self, node: Node) -> Op:
        """Return the node's options, with the index that each body has in the new file."""
        indices = (self._model.graph_indices[body] for body in node.bodies)
        changes = {}
        for key in node.options.body_options:
            old = getattr(node.options, key)
            changes[key] = [next(indices) for _ in old] if isinstance(old, tuple) else next(indices)
        return node.options.replace(**changes) if changes else node.options

    def _index(self, value: Value) -> int:
        if value not in self._indices:
            quantization = self._quantization(value)
            self._indices[value] = len(self._tensors)
            tensor = schema.new(
                "Tensor",
                name=value.name or f"tensor{len(self._tensors)}",
                type=self._model.dialect.type_code(plain_kind(value.kind).upper()),
                shape=[1 if extent < 0 else extent for extent in value.shape],
                shapeSignature=_shape_signature(value),
                hasRank=True,
                quantization=quantization,
                buffer=0 if value.data is None else self._model.add_buffer(buffers.encode(value)),
            )
            self._tensors.append(tensor)
        return self._indices[value]

    def _quantization(self, value: Value) -> Any:
        if (parameters := value.quantization) is None:
            return None
        if parameters.block_size is None:
            return schema.new(
                "QuantizationParameters",
                scale=np.atleast_1d(parameters.scale).astype(np.float32),
                zeroPoint=np.atleast_1d(parameters.zero_point).astype(np.int64),
                quantizedDimension=parameters.axis or 0,
            )
        scales, zero_points = parameters.scale, parameters.zero_point
        kind = "float16" if np.array_equal(scales.astype(np.float16), scales) else "float32"
        details = schema.new(
            "BlockwiseQuantization", blockSize=parameters.block_size, zeroPoints=-1
        )
        details.scales = self._index(Value.of(kind, scales.shape, data=scales))
        if zero_points.any():
            details.zeroPoints = self._index(Value.of("int32", scales.shape, data=zero_points))
        code = self._model.dialect.quantization_details["blockwise"]
        return schema.new("QuantizationParameters", detailsType=code, details=details)


def _shape_signature(value: Value) -> list[int] | None:
    signature = value.shape_signature or value.shape
    return list(signature) if -1 in signature and len(signature) == value.rank else None
