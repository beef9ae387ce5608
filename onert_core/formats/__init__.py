"""Read, validate and write model files."""

import os
from pathlib import Path
from typing import TypeAlias

import numpy as np

from onert_core.errors import ModelError, located
from onert_core.formats.single import file_content, read_single
from onert_core.formats.writer import native_format, write_model
from onert_core.graph import Model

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
            from onert_core.formats import nnpackage

            return nnpackage.read_folder(Path(source), source)
        else:
            content = file_content(Path(source))
        if content[:4].tobytes() == _ZIP_MAGIC:
            from onert_core.formats import nnpackage

            return nnpackage.read_zip(content, source)
        return read_single(content, source)
