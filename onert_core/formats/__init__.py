"""Read, validate and write model files."""

import os
from pathlib import Path
from typing import TypeAlias

import numpy as np

from onert_core.formats.tflite.single import file_content, read_single
from onert_core.formats.tflite.writer import native_format, write_model
from onert_core.ir.graph import Model
from onert_core.util.errors import ModelError, located

__all__ = ["ModelSource", "native_format", "read_model", "write_model"]

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Model

_ZIP_MAGIC = b"PK\x03\x04"


def read_model(model: ModelSource) -> Model:
    """Open a `.tflite` or `.circle` file or an nnpackage, given by path or as bytes."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike | bytes | bytearray | memoryview):
        raise ModelError(f"a model is a path or bytes, not a {type(model).__name__}.")
    source = os.fspath(model) if isinstance(model, str | os.PathLike) else "the model"
    with located(source):
        if not isinstance(model, str | os.PathLike):
            content = np.frombuffer(bytes(model), np.uint8)
        elif os.path.isdir(source):  # noqa: PTH112  (Path.is_dir raises on an overlong name)
            from onert_core.formats.nnpackage import package

            return package.read_folder(Path(source), source)
        else:
            content = file_content(Path(source))
        if content[:4].tobytes() == _ZIP_MAGIC:
            from onert_core.formats.nnpackage import package

            return package.read_zip(content, source)
        return read_single(content, source)
