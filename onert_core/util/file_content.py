"""Bring the bytes of a model file into memory. Every reader gets them from here."""

import os
from pathlib import Path

import numpy as np

from onert_core.dtypes import Array, read_only
from onert_core.util.errors import ModelError

_SPARE_BYTES = 4096  # vector kernels that use a constant in place may read past its end


def file_content(path: Path, limit: int | None = None) -> Array:
    """Return a read-only copy of a file's bytes, or of its first `limit` bytes.

    The file is copied and not mapped. With a mapping, saving over the file would change the
    weights of an open model, and truncating the file would kill the process.
    """
    try:
        if path.exists() and not path.is_file():
            raise ModelError("this is not a regular file.")
        with path.open("rb") as file:
            before = os.fstat(file.fileno())
            size = before.st_size if limit is None else min(limit, before.st_size)
            content = np.zeros(size + _SPARE_BYTES, np.uint8)[:size]
            copied = file.readinto(content.data)
            after = os.fstat(file.fileno())
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelError(f"cannot open it: {reason}. Check the path.") from None
    except MemoryError:
        raise ModelError("there is not enough memory to read this file.") from None
    if (copied, before.st_size, before.st_mtime_ns) != (size, after.st_size, after.st_mtime_ns):
        raise ModelError("the file changed while it was being read. Open it again.")
    return read_only(content)
