"""The disk cache of compiled programs. Any failure costs only a warning and a recompile."""

import contextlib
import hashlib
import json
import os
import struct
import tempfile
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import llvmlite
import platformdirs

from onert_cpu_llvm.program import CallList, Program, RoutineCall, aligned_bytes

FOLDER_VARIABLE = "ONERT_CORE_CACHE_DIR"
SIZE_VARIABLE = "ONERT_CORE_CACHE_MIB"
_DEFAULT_MIB = 1024

_MAGIC = b"onert-core llvm1"
_HEADER = struct.Struct("<16s32sQQ")  # magic, checksum, sizes of the constants and of the index
_SUFFIX = ".program"


class CacheWarning(UserWarning):
    """The compile cache could not be read or written."""


def cached(key: bytes, build: Callable[[], Program]) -> Program:
    """Load the program stored under `key`. If there is none, build it and store it."""
    name = hashlib.sha256(_generator_digest() + key).hexdigest()
    path = _folder() / f"{name}{_SUFFIX}"
    try:
        return _read(path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as error:
        _warn(f"ignoring {path} and compiling again: {_reason(error)}.")
    program = build()
    try:
        _write(path, program)
    except OSError as error:
        _warn(
            f"cannot store compiled code in {path.parent}: {_reason(error)}. "
            f"Models will be compiled each time, unless {FOLDER_VARIABLE} names another folder."
        )
    return program


def cached_code(key: bytes, build: Callable[[], bytes]) -> bytes:
    """Like `cached`, for a single object file."""
    nothing = CallList([], 0, 0, [])
    return cached(key, lambda: Program(nothing, aligned_bytes(0), [build()])).objects[0]


def _folder() -> Path:
    chosen = os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("onert-core")
    return Path(os.path.expanduser(chosen), "cpu_llvm")  # noqa: PTH111  (Path.expanduser can raise)


def _size_limit() -> int:
    text = os.environ.get(SIZE_VARIABLE, "").strip()
    if text and not text.isdecimal():
        _warn(f'{SIZE_VARIABLE} is "{text}", not a whole number; using {_DEFAULT_MIB}.')
    return (int(text) if text.isdecimal() else _DEFAULT_MIB) << 20


@cache
def _generator_digest() -> bytes:
    digest = hashlib.sha256(llvmlite.__version__.encode())
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


def _checksum(path: Path, *sections: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(path.name.encode())  # a renamed file must fail the check
    for section in sections:
        digest.update(section)
    return digest.digest()


def _read(path: Path) -> Program:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise ValueError("it is not a compiled program")
        _, checksum, constants_size, index_size = _HEADER.unpack(header)
        if constants_size + index_size > os.fstat(file.fileno()).st_size:
            raise ValueError("it is truncated")
        constants = aligned_bytes(constants_size)
        file.readinto(constants.data)
        index, code = file.read(index_size), file.read()
    if _checksum(path, header[-16:], constants.data, index, code) != checksum:
        raise ValueError("its checksum is wrong")
    with contextlib.suppress(OSError):
        os.utime(path)  # eviction goes by the time of last use
    (calls, *rest), spans = json.loads(index)
    schedule = CallList([RoutineCall(*call) for call in calls], *rest)
    return Program(schedule, constants, [code[start:stop] for start, stop in spans])


def _write(path: Path, program: Program) -> None:
    code, spans = b"", []
    for image in program.objects:
        spans.append((len(code), len(code) + len(image)))
        code += image
    index = json.dumps([program.schedule, spans]).encode()
    sizes = len(program.constants), len(index)
    sections = program.constants.data, index, code
    size = _HEADER.size + sum(map(len, sections))
    if size > _size_limit():
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _make_room(path.parent, size)
    checksum = _checksum(path, struct.pack("<QQ", *sizes), *sections)
    descriptor, draft = tempfile.mkstemp(f"{_SUFFIX}.part", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines([_HEADER.pack(_MAGIC, checksum, *sizes), *sections])
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


_room: dict[tuple[Path, int], int] = {}
"""For each folder and size limit, the bytes that we may write before we scan the folder again."""


def _make_room(folder: Path, size: int) -> None:
    """Delete the least recently used programs, and the partial files of killed processes."""
    limit = _size_limit()
    if _room.get((folder, limit), 0) < size:
        allowance = max(size, limit // 16)
        entries = []
        for path in folder.glob(f"*{_SUFFIX}*"):
            with contextlib.suppress(FileNotFoundError):  # another process deleted it
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in entries) + allowance - limit
        for _, freed, path in sorted(entries):
            if excess <= 0:
                break
            path.unlink(missing_ok=True)
            excess -= freed
        _room[folder, limit] = allowance
    _room[folder, limit] -= size


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _warn(message: str) -> None:
    warnings.warn(f"cpu_llvm: {message}", CacheWarning, stacklevel=2)
