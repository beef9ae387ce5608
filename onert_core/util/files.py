"""Reading and writing the user's files, so that a failure loses nothing."""

import errno
import io
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

import numpy as np

from onert_core.dtypes import STRING, Array, canonical, storage
from onert_core.util import limits
from onert_core.util.errors import Error, InputError
from onert_core.util.wording import printable

UNDECODABLE = "\ufffd"
"""What `decode_text` gives for bytes that are not text."""

# NumPy cannot save these arrays as they are. They are converted, and their name gets this suffix.
_STRINGS, _BFLOAT16 = "#strings", "#bfloat16"

_COMMON_MISTAKES = {
    r"^\s*```": "Remove the Markdown fence around the text.",
    r"^(<{7}|={7}|>{7})": "Resolve the merge conflict.",
    "[\u2018-\u201f]": "Use straight quotes in place of the curly ones.",
    "[\u00a0\u2000-\u200d\u202f\u3000\ufeff]": "It has an unusual space: type a plain one.",
    r'"[^"]*\\[^"\\]': "Write a path with /, since a backslash starts an escape.",
}


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a temporary file, which replaces `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        if is_stream(Path(path)):
            with Path(path).open("wb") as file:
                yield file
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            with suppress(OSError):  # A file that is replaced keeps its permissions.
                partial.chmod(target.stat().st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def require_writable(path: Path, *, is_folder: bool = False) -> None:
    """Raise if nothing can be written at `path`. The check leaves no file behind."""
    import tempfile

    try:
        if not is_folder and is_stream(path):
            return
        if not is_folder and path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        target = Path(os.path.realpath(path))
        folders = (target, *target.parents) if is_folder else target.parents
        tempfile.TemporaryFile(dir=next(filter(Path.exists, folders))).close()
    except OSError as error:
        raise _unwritable(path, error) from None


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM. Each line end becomes a newline."""
    import json

    return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace").read()


def syntax_problem(text: str, error: Exception, advice: str) -> str:
    """Describe a parser's error, with the line and its likely cause, or else with `advice`."""
    if not text.strip():
        return "the file is empty."
    lines, place = text.rstrip().split("\n"), re.search(r"line (\d+)", str(error))
    line = lines[min(int(place[1]), len(lines)) - 1] if place else lines[-1]
    cause = next((why for mark, why in _COMMON_MISTAKES.items() if re.search(mark, line)), advice)
    return f"{error}: `{printable(line.strip()[:80])}`. {cause}"


def write_npz(path: str | os.PathLike[str], arrays: Mapping[str, Array]) -> None:
    """Like `np.savez`, but any name is safe and no array is pickled."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            mark, stored = _storable(np.asarray(array))
            entry = zipfile.ZipInfo(f"{_member_name(name)}{mark}.npy")
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, stored, allow_pickle=False)


def read_npz(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of a file from `write_npz` or `np.savez`, in its order."""
    with reading(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_UNZIPPED_BYTES:
            raise ValueError(f"it unzips to over {limits.MAX_UNZIPPED_BYTES >> 30} GiB")
        arrays = {}
        for entry in archive.namelist():
            with archive.open(entry) as member:
                name, array = _restored(entry.removesuffix(".npy"), read_array(member))
            arrays[unquote(name)] = array
        return arrays


def read_array(file: IO[bytes]) -> Array:
    """The contents of an `.npy` file."""
    try:
        return canonical(np.lib.format.read_array(file, allow_pickle=False))
    except ValueError as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                "it holds pickled objects, which are never loaded. Save a plain array instead"
            ) from None
        raise


@contextmanager
def reading(path: str | os.PathLike[str], what: str) -> Iterator[None]:
    """Turn whatever a library raises on a missing or damaged file into an `InputError`."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(f"cannot read {path} as {what}: {reason}.") from None


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe or a device such as /dev/stdout, which is written in place."""
    return path.is_char_device() or path.is_fifo()


def _unwritable(path: str | os.PathLike[str], error: OSError) -> Error:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    advice = "Any earlier file is unchanged; free some space or choose" if full else "Choose"
    return Error(f"cannot write {path}: {error.strerror or error}. {advice} another path.")


def _member_name(name: str) -> str:
    """Escape `name` where unzipping it could write outside the folder or lose characters."""
    plain = "".join(c if c.isprintable() and c not in "%#\\" else quote(c) for c in name)
    is_outside = plain.startswith("/") or plain[1:2] == ":" or ".." in plain.split("/")
    return plain.replace("/", "%2F").replace(":", "%3A") if is_outside else plain


def _storable(array: Array) -> tuple[str, Array]:
    if array.dtype.name == "bfloat16":
        return _BFLOAT16, array.view(np.uint16)
    if array.dtype != STRING:
        return "", array
    if any(item.endswith(b"\0") for item in array.flat):  # NumPy drops trailing NULs
        terminated = np.array([item + b"." for item in array.flat], np.bytes_)
        return _STRINGS, terminated.reshape(array.shape)
    return "", array.astype(np.bytes_)


def _restored(name: str, array: Array) -> tuple[str, Array]:
    if name.endswith(_BFLOAT16):
        return name.removesuffix(_BFLOAT16), array.view(storage("bfloat16")[0])
    if name.endswith(_STRINGS):
        strings = np.array([item[:-1] for item in array.flat], STRING)
        return name.removesuffix(_STRINGS), strings.reshape(array.shape)
    return name, array
