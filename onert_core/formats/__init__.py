"""Read, validate and write model files."""

import os
from pathlib import Path
from typing import TypeAlias

from onert_core.formats.identify import not_a_model
from onert_core.formats.writing import native_format, write_model
from onert_core.ir.graph import Model
from onert_core.plugin import registry
from onert_core.plugin.model_format import ModelFile, ModelFormat
from onert_core.util.collector import collector_paused
from onert_core.util.errors import ModelError, located

__all__ = [
    "Model",
    "ModelFile",
    "ModelFormat",
    "ModelSource",
    "model_suffixes",
    "native_format",
    "read_model",
    "write_model",
]

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Model


def read_model(model: ModelSource) -> Model:
    """Open a model in any registered format. Give it as a path or as bytes.

    >>> from onert_core.demo import MODEL
    >>> read_model(MODEL).main.inputs[0].kind
    'qint8'
    """
    if isinstance(model, Model):
        return model
    if isinstance(model, str | os.PathLike):
        file = ModelFile(Path(model), os.fspath(model))
    elif isinstance(model, bytes | bytearray | memoryview):
        file = ModelFile(bytes(model))
    else:
        raise ModelError(f"a model is a path or bytes, not a {type(model).__name__}.")
    with located(file.name), collector_paused():
        return _find_format(file).read(file)


def model_suffixes() -> set[str]:
    """Return the usual file name suffixes of all registered formats."""
    return {suffix for known in registry.current().formats.values() for suffix in known.suffixes}


def _find_format(file: ModelFile) -> ModelFormat:
    """The content decides. The suffix only chooses between formats that both recognize it."""
    formats = registry.current().formats
    if matching := [known for known in formats.values() if known.recognizes(file)]:
        suffix = file.path.suffix.lower() if file.path else None
        return next((known for known in matching if suffix in known.suffixes), matching[0])
    raise not_a_model(file.head, formats)
