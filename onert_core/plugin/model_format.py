"""The plugin API for model formats."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.ir.graph import Model
from onert_core.util.file_content import file_content
from onert_core.util.locks import cached_property

_HEAD_BYTES = 256


class ModelFile:
    """What a user gave as a model: a file, a folder or bytes. It is read only when needed."""

    def __init__(self, given: Path | bytes, name: str = "the model") -> None:
        self._given = given
        self.name = name
        """The model's name in messages."""
        self.path = given if isinstance(given, Path) else None
        """The file or the folder. It is None if the user gave bytes."""
        # Path.is_dir would raise an error on a name that is too long.
        self.is_folder = self.path is not None and os.path.isdir(self.path)  # noqa: PTH112

    @cached_property
    def head(self) -> bytes:
        """The first 256 bytes. A folder has none."""
        return b"" if self.is_folder else self._read(_HEAD_BYTES).tobytes()

    @cached_property
    def content(self) -> Array:
        """All the bytes, as a read-only array. Later changes to the file do not affect it."""
        return self._read(None)

    def _read(self, limit: int | None) -> Array:
        if isinstance(self._given, Path):
            return file_content(self._given, limit)
        return np.frombuffer(self._given, np.uint8)[:limit]


@dataclass(frozen=True)
class ModelFormat:
    """A reader for one kind of model file."""

    name: str
    suffixes: tuple[str, ...]
    """The usual ends of the file names, in lower case, such as `(".onnx",)`."""
    recognizes: Callable[[ModelFile], bool]
    """Tells whether a file has this format. It should be quick, and look only at `head`."""
    read: Callable[[ModelFile], Model]
    """Checks the file and returns its model. It raises `ModelError` or `Unsupported`."""
