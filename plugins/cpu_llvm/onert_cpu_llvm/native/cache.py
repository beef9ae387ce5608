"""The files of the disk cache. Any failure costs only a warning and a recompile.

Files are read and checked, and never mapped. So nothing that happens to one can affect a model
that is open.
"""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import llvmlite
import numpy as np
from xxhash import xxh3_128, xxh3_128_digest, xxh3_128_hexdigest

from onert_core.spec import source_folders
from onert_cpu_llvm.buffer import ceil_div

FOLDER_VARIABLE = "ONERT_CORE_CACHE_DIR"
SIZE_VARIABLE = "ONERT_CORE_CACHE_MIB"
_DEFAULT_MIB = 4096

_MAGIC = b"onert-core llvm2"
_CHECKSUM_BYTES = 16
_SUFFIXES = (".code", ".program", ".weights", ".part")
_COUNTER_SUFFIX = ".written"
_BLOCK_BYTES = 4096  # even the smallest file takes this much of the disk


class CacheWarning(UserWarning):
    """The compile cache could not be read or written."""


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """The bytes that are stored under `key`. If there are none, build them and store them."""
    if (content := read(key)) is None:
        write(key, content := build())
    return content


def read(key: str, suffix: str = ".code") -> bytes | None:
    path = _path(key, suffix)
    with reading(path):
        stored = path.read_bytes()
        content = stored[len(_MAGIC) + _CHECKSUM_BYTES :]
        if not stored.startswith(_header(path, content)):
            raise ValueError("its checksum is wrong")
        return content
    return None


def write(key: str, content: bytes, suffix: str = ".code") -> None:
    path = _path(key, suffix)
    store(path, _header(path, content) + content)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Leave the block if the file is missing or damaged. Otherwise note that it was used."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as error:
        warn(f"ignoring {path} and compiling again: {_reason(error)}.")
    else:
        touch(path)


def touch(path: Path) -> bool:
    """Note that a file was used, since eviction goes by that time. False if that failed."""
    try:
        os.utime(path)
    except OSError:
        return False
    return True


def store(path: Path, content: bytes | memoryview) -> None:
    """Write under another name and then rename, so that processes may share the folder."""
    if len(content) > size_limit():
        return
    draft = path.with_name(f"{os.urandom(8).hex()}.part")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_room(path.parent, len(content))
        try:
            with open(draft, "xb", opener=_create_private) as file:
                file.write(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        warn(
            f"cannot store compiled code in {path.parent}: {_reason(error)}. "
            f"Models will be compiled each time, unless {FOLDER_VARIABLE} names another folder."
        )


def folder() -> Path:
    if not (chosen := os.environ.get(FOLDER_VARIABLE)):
        import platformdirs

        chosen = platformdirs.user_cache_dir("onert-core")
    return Path(os.path.expanduser(chosen), "cpu_llvm")  # noqa: PTH111  (Path.expanduser can raise)


def size_limit() -> int:
    text = os.environ.get(SIZE_VARIABLE, "").strip()
    if text and not text.isdecimal():
        warn(f'{SIZE_VARIABLE} is "{text}", not a whole number; using {_DEFAULT_MIB}.')
    return (int(text) if text.isdecimal() else _DEFAULT_MIB) << 20


def warn(message: str) -> None:
    warnings.warn(f"cpu_llvm: {message}", CacheWarning, stacklevel=1)


def _path(key: str, suffix: str) -> Path:
    return folder() / (xxh3_128_hexdigest(_generator_digest() + key.encode()) + suffix)


def _header(path: Path, content: bytes) -> bytes:
    # The name is included so that a renamed file fails the check.
    return _MAGIC + xxh3_128_digest(path.name.encode() + content)


def _create_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@cache
def _generator_digest() -> bytes:
    """A hash of the code that makes programs: this backend, and the graphs and specs it reads."""
    digest = xxh3_128(f"{llvmlite.__version__} {np.__version__}".encode())
    for root in (Path(__file__).parent.parent, *source_folders()):
        for parent, folders, names in os.walk(root):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for name in sorted(name for name in names if name.endswith(".py")):
                with open(f"{parent}/{name}", "rb", buffering=0) as source:  # noqa: PTH123  (faster)
                    digest.update(source.read())
    return digest.digest()


def _make_room(folder: Path, size: int) -> None:
    """Scan the folder only after a sixteenth of the limit was written. It may hold many files.

    To count that for all processes, each appends one byte to a file for each block that it writes.
    """
    limit, blocks = size_limit(), _blocks(size)
    name = f"{limit}{_COUNTER_SUFFIX}"
    with open(f"{folder}/{name}", "ab", buffering=0, opener=_create_private) as counter:
        counter.write(bytes(blocks))
        is_new = counter.tell() <= blocks
        if is_new or counter.tell() * _BLOCK_BYTES > limit // 16:
            _evict(folder, limit - max(size, limit // 16), name)
            counter.truncate(blocks)


def _evict(folder: Path, kept_bytes: int, own_counter: str) -> None:
    """Delete the least recently used files, among them the partial files of killed processes."""
    entries = []
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):  # another process deleted it
            if entry.name.endswith(_SUFFIXES):
                status = entry.stat()
                size = _blocks(status.st_size) * _BLOCK_BYTES
                entries.append((status.st_mtime_ns, size, entry.name))
            elif entry.name.endswith(_COUNTER_SUFFIX) and entry.name != own_counter:
                (folder / entry.name).unlink()  # it is for another limit, and misses our writes
    excess = sum(size for _, size, _ in entries) - kept_bytes
    for _, freed, name in sorted(entries):
        if excess <= 0:
            break
        (folder / name).unlink(missing_ok=True)
        excess -= freed


def _blocks(size: int) -> int:
    return max(ceil_div(size, _BLOCK_BYTES), 1)


def capacity() -> int:
    """The bytes that stay in the cache. It frees a sixteenth of its size at a time."""
    return size_limit() * 15 // 16


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
