"""Read and validate an `.onnx` file."""

from collections.abc import MutableSequence
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from onert_core.formats.onnx.composite import OnnxComposite
from onert_core.formats.onnx.graphs import FileContext, GraphReader, opsets_of
from onert_core.formats.onnx.quantized.groups import fold_groups
from onert_core.formats.onnx.tensors import TensorReader
from onert_core.ir.graph import Model
from onert_core.ir.metadata import InputMetadata
from onert_core.plugin.model_format import ModelFile
from onert_core.spec.nodes import within_limits
from onert_core.spec.op import require
from onert_core.util.errors import ModelError

_MOST_BYTES = 2**31 - 1  # protobuf's own limit
_DAMAGED = "the file is cut off or damaged: {}. Copy or download it again"


def read_onnx(file: ModelFile) -> Model:
    proto = _parse(file)
    tensors = TensorReader(file.path)
    context = FileContext(OnnxComposite, tensors, proto.functions)
    reader = GraphReader(context, opsets_of(proto.opset_import))
    main = reader.read(proto.graph).graph
    if proto.training_info:
        context.missing["training graphs"] += len(proto.training_info)
    context.refuse_what_is_missing()
    for value in main.inputs:
        within_limits(value)
    main, typed = fold_groups(main)
    return Model(
        main,
        source=file.name,
        tensors=(tuple(typed.get(value, value) for value in reader.values.values()),),
        input_metadata=dict.fromkeys(main.inputs, InputMetadata(channels_first=True)),
    )


def _parse(file: ModelFile) -> onnx.ModelProto:
    size = file.path.stat().st_size if file.path else file.content.size
    require(
        size <= _MOST_BYTES,
        f"it has {size:,} bytes, but an ONNX file holds at most 2 GiB. "
        "Save the model with its weights as external data",
    )
    try:
        proto = onnx.ModelProto.FromString(file.content.data)
    except DecodeError:
        raise ModelError(
            _DAMAGED.format(f"its {size:,} bytes are not a whole model") + "."
        ) from None
    require(proto.HasField("graph"), _DAMAGED.format("it has no graph"))
    require(proto.opset_import, _DAMAGED.format("it names no opset"))
    require(proto.graph.output, "its graph has no output, so there is nothing to run")
    _decode_names(proto)
    return proto


def _decode_names(message: Any) -> None:
    """Protobuf gives a name that is not UTF-8 as bytes. Make it text, with escapes."""
    fields: list[tuple[Any, Any]]
    if isinstance(message, onnx.TensorProto):  # ListFields would copy its data.
        fields = [(message.DESCRIPTOR.fields_by_name["name"], message.name)]
    else:
        fields = message.ListFields()
    for field, value in fields:
        if field.type == field.TYPE_MESSAGE:
            for inner in value if isinstance(value, MutableSequence) else [value]:
                _decode_names(inner)
        elif field.type == field.TYPE_STRING:
            if isinstance(value, bytes):
                setattr(message, field.name, _text(value))
            elif isinstance(value, MutableSequence) and bytes in map(type, value):
                value[:] = map(_text, [*value])


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")
