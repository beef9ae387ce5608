"""The formats that come with onert-core. They register in the same way as a plugin's formats."""

import importlib.util
from collections.abc import Callable

from onert_core.formats import litertlm
from onert_core.formats.tflite import reader, schema
from onert_core.ir.graph import Model
from onert_core.plugin.hooks import hookimpl
from onert_core.plugin.model_format import ModelFile, ModelFormat
from onert_core.util.errors import ModelError, Unsupported

_ZIP_MAGIC = b"PK\x03\x04"
_ONNX_SECOND_FIELDS = b"\x12\x1a\x22\x28\x32\x3a\x42"


@hookimpl
def register_formats(register: Callable[[ModelFormat], None]) -> None:
    for dialect in schema.DIALECTS:
        register(_flatbuffer_format(dialect))
    register(ModelFormat("nnpackage", (".zip",), _is_package, _read_package))
    register(
        ModelFormat(
            "litertlm",
            (".litertlm",),
            recognizes=lambda file: file.head.startswith(litertlm.MAGIC),
            read=lambda file: litertlm.read_litertlm(file.content, file.name),
        )
    )
    register(ModelFormat("onnx", (".onnx",), _is_onnx, _read_onnx))


def _flatbuffer_format(dialect: schema.Dialect) -> ModelFormat:
    return ModelFormat(
        dialect.name,
        (f".{dialect.name}",),
        recognizes=lambda file: schema.find_dialect(file.head) is dialect,
        read=lambda file: reader.read_flatbuffer(file.content, file.name),
    )


def _is_package(file: ModelFile) -> bool:
    return file.is_folder or file.head.startswith(_ZIP_MAGIC)


def _read_package(file: ModelFile) -> Model:
    # Most programs open no package, so they should not have to import zipfile.
    from onert_core.formats.nnpackage.package import read_package

    return read_package(file)


def _is_onnx(file: ModelFile) -> bool:
    """ONNX has no magic number. It is a protobuf whose first field is a small version."""
    head = file.head
    return len(head) >= 8 and head[0] == 0x08 and head[2] in _ONNX_SECOND_FIELDS


def _read_onnx(file: ModelFile) -> Model:
    # Such a file would run here, and then fail on the device for which it is named.
    if file.path and (named := file.path.suffix.lower()[1:]) in (d.name for d in schema.DIALECTS):
        raise ModelError(
            f"it holds an ONNX model, but is named as a .{named} file. Rename it to end in .onnx."
        )
    if importlib.util.find_spec("onnx") is None:
        raise Unsupported("reading ONNX needs the onnx package: pip install 'onert-core[onnx]'.")
    from onert_core.formats.onnx.reader import read_onnx

    return read_onnx(file)
