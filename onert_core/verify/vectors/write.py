"""Write a folder of vectors, without losing any file that is already there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from onert_core import c_abi
from onert_core.util.errors import Decline, Error, InputError, Unsupported
from onert_core.util.files import require_writable
from onert_core.util.wording import printable
from onert_core.verify.calls import RecordedCall, blank_finding
from onert_core.verify.repro import folder_name
from onert_core.verify.vectors.c_header import index_header
from onert_core.verify.vectors.case_files import FileFormat, check_writable, write_case
from onert_core.verify.vectors.declared import judges_of
from onert_core.verify.vectors.manifest import (
    MANIFEST,
    CaseEntry,
    Manifest,
    checksum,
    checksums,
    results_in,
)
from onert_core.verify.vectors.vector import Vector

_ADVICE = "Move it away, or give -o another folder."


class VectorWriter:
    """Writes each call that it is given as a case in `folder`, and lists it in `manifest`."""

    def __init__(self, folder: Path, manifest: Manifest, file_format: FileFormat) -> None:
        self._folder, self._manifest, self._file_format = folder, manifest, file_format
        self._judges = judges_of(manifest.backend)
        self._count = 0

    def add(self, call: RecordedCall) -> None:
        node, about = call.node, blank_finding(call.node)
        name = folder_name(f"{self._count:04}", node.op[:40], node.dtype)
        entry = CaseEntry(node.op, node.dtype, list(node.key), about.name or name, about.origin)
        try:
            check_writable(node)
            judge = self._judges(node, call.inputs, call.outputs)
            expected = self._judges.required(lambda *_: call.outputs)(node, call.inputs)
            vector = Vector.of(judge, expected)
            write_case(self._folder / name, vector, call.outputs, self._file_format)
        except (Decline, Unsupported) as reason:
            entry.skipped = str(reason)
        else:
            entry.folder, entry.files = name, checksums(self._folder / name)
            self._count += 1
        self._manifest.cases.append(entry)


@contextmanager
def writing_vectors(folder: Path, manifest: Manifest, kind: FileFormat) -> Iterator[VectorWriter]:
    """Give a writer. Its cases replace earlier vectors in `folder` only once all are complete."""
    require_writable(folder, is_folder=True)
    replaced = _replaceable_files(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder) as temporary:
            staged = Path(temporary)
            yield VectorWriter(staged, manifest, kind)
            _write_index(staged, manifest)
            _move_in(staged, folder, manifest, replaced)
    except OSError as error:
        raise Error(f"cannot write {folder}: {error.strerror or error}.") from None


def _replaceable_files(folder: Path) -> set[Path]:
    """The files of earlier vectors that nobody has changed. Raises if there are results."""
    if results := results_in(folder):
        raise InputError(
            f"{folder} holds results, such as {results[0]}, which would not fit new vectors. "
            "Remove them, or give -o another folder."
        )
    if not os.path.lexists(folder / MANIFEST):
        return set()
    earlier = Manifest.read(folder).checksums
    if link := next(
        (p.parent for p in earlier if p.parent.name and (folder / p.parent).is_symlink()), None
    ):
        raise InputError(f"{folder / link} is a link to another folder. {_ADVICE}")
    return {path for path, digest in earlier.items() if _has_checksum(folder / path, digest)}


def _has_checksum(path: Path, digest: str) -> bool:
    return path.is_file() and not path.is_symlink() and checksum(path) == digest


def _write_index(staged: Path, manifest: Manifest) -> None:
    folders = [case.folder for case in manifest.written]
    if not folders:
        reason = next((case.skipped for case in manifest.cases), "no op was run")
        raise Unsupported(f"there is no vector to write: {printable(reason).rstrip('.')}.")
    (staged / "cases.txt").write_text("".join(f"{name}\n" for name in folders), newline="\n")
    if manifest.file_format == "c":
        shutil.copyfile(c_abi.HEADER, staged / c_abi.HEADER.name)
        (staged / "vectors.h").write_text(index_header(folders), newline="\n")
    manifest.files = checksums(staged)


def _move_in(staged: Path, folder: Path, manifest: Manifest, replaced: set[Path]) -> None:
    new = manifest.checksums
    for path, digest in new.items():
        target = folder / path
        is_ours = path in replaced or _has_checksum(target, digest)
        if os.path.lexists(target) and not is_ours:
            raise InputError(f"{target} is not a file as `vectors` wrote it. {_ADVICE}")
        if os.path.lexists(target.parent) and not target.parent.is_dir():
            raise InputError(f"{target.parent} is not a folder. {_ADVICE}")
    for path in replaced:
        (folder / path).unlink()
    for case in {path.parent for path in replaced if path.parent.name}:
        with suppress(OSError):  # It stays if the user has put other files there.
            (folder / case).rmdir()
    # The manifest comes first, so that the next run can replace an interrupted one.
    manifest.write(folder)
    for path in new:
        (folder / path).parent.mkdir(exist_ok=True)
        (staged / path).replace(folder / path)
