"""Open one `.tflite` or `.circle` file."""

import mmap
from pathlib import Path

import numpy as np

from onert_core.dtypes import Array
from onert_core.formats import identify
from onert_core.formats.tflite.reader import read_flatbuffer
from onert_core.ir.graph import Model
from onert_core.util.errors import ModelError

# A small file is copied, so that overwriting it cannot harm a model that is open.
_LEAST_MAPPED_BYTES = 16 << 20


def file_content(path: Path) -> Array:
    try:
        if path.exists() and not path.is_file():
            raise ModelError("this is not a regular file.")
        with path.open("rb") as file:
            if path.stat().st_size < _LEAST_MAPPED_BYTES:
                return np.frombuffer(file.read(), np.uint8)
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelError(f"cannot open it: {reason}. Check the path.") from None


def read_single(content: Array, source: str) -> Model:
    head = content[: identify.HEAD_BYTES].tobytes()
    if dialect := identify.find_dialect(head):
        return read_flatbuffer(content, dialect, source)
    raise identify.not_a_model(head)
