"""The formats that come with onert-core. They register in the same way as a plugin's formats."""

from collections.abc import Callable

from onert_core.formats import litertlm
from onert_core.formats.tflite import reader, schema
from onert_core.ir.graph import Model
from onert_core.plugin.hooks import hookimpl
from onert_core.plugin.model_format import ModelFile, ModelFormat

_ZIP_MAGIC = b"PK\x03\x04"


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
