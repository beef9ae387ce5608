"""`vectors.json`: the cases of a folder, and a checksum of each file that was written there."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

import xxhash

from onert_core.util import versions
from onert_core.util.errors import InputError
from onert_core.util.files import decode_text, reading
from onert_core.util.json_file import write_json

MANIFEST = "vectors.json"
RESULT_NAME = re.compile(r"output\d+\.(bin|hex)")

_PLAIN_NAME = re.compile(r"[a-z0-9_]+(\.[a-z]+)?")
_TEXT_SUFFIXES = (".hex", ".h", ".json", ".txt")


@dataclass
class CaseEntry:
    op: str
    dtype: str
    key: list[int]
    """The op's `Node.key` in the model. For a generated case, 0 and the case's number."""
    name: str
    """The name of the op's first result in the model, or else that of the case's folder."""
    origin: str = ""
    """The composite in whose body the op lies, if any."""
    folder: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """The checksum of each file in `folder`."""
    skipped: str = ""
    """Why the op has no folder."""


@dataclass
class Manifest:
    source: str
    """The model's file name, or the patterns of the ops."""
    file_format: str
    backend: str
    """Whose declarations gave the legal ranges."""
    samples: int
    notes: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """The checksum of each file beside the manifest."""
    cases: list[CaseEntry] = field(default_factory=list)

    @property
    def written(self) -> list[CaseEntry]:
        return [case for case in self.cases if not case.skipped]

    @property
    def checksums(self) -> dict[Path, str]:
        """The checksum of every file, by its path within the folder of vectors."""
        found = {Path(name): digest for name, digest in self.files.items()}
        for case in self.written:
            found |= {Path(case.folder, name): digest for name, digest in case.files.items()}
        return found

    def write(self, folder: Path) -> None:
        contents = asdict(self)
        write_json(
            folder / MANIFEST, contents | {"cases": iter(contents["cases"])}, versions.VECTORS
        )

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{path} is missing. Give the folder that `vectors -o` wrote.")
        with reading(path, "a list of vectors"):
            contents = json.loads(decode_text(path.read_bytes()))
            versions.check_format(contents.pop("format", None), versions.VECTORS, path)
            cases = [CaseEntry(**case) for case in contents.pop("cases", ())]
            manifest = cls(**contents, cases=cases)
            manifest._validate()
        return manifest

    def _validate(self) -> None:
        texts = [self.source, self.backend, *self.notes]
        numbers, names = [self.samples], [*self.files.keys()]
        for case in self.cases:
            texts += [case.op, case.dtype, case.name, case.origin, case.skipped]
            numbers += case.key
        for case in self.written:
            names += [case.folder, *case.files.keys()]
        if {*map(type, texts)} != {str} or {*map(type, numbers)} != {int}:
            raise ValueError("a field has the wrong type")
        if any(not case.key or len(case.key) % 2 for case in self.cases):
            raise ValueError("a key is not pairs of a subgraph and an index")
        for name in names:  # These files may be removed, so none may lie outside the folder.
            if not _PLAIN_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not a plain file name")


def checksum(path: Path) -> str:
    """For a text file, line ends do not count, since version control may change them."""
    with reading(path, "a file of a vector"):
        content = path.read_bytes()
    is_text = path.suffix in _TEXT_SUFFIXES
    return xxhash.xxh3_64_hexdigest(content.replace(b"\r\n", b"\n") if is_text else content)


def checksums(folder: Path) -> dict[str, str]:
    return {path.name: checksum(path) for path in sorted(folder.iterdir()) if path.is_file()}


def results_in(folder: Path) -> list[Path]:
    """The results in all subfolders, whether or not the manifest lists those."""
    return sorted(path for path in folder.glob("*/output*") if RESULT_NAME.fullmatch(path.name))
