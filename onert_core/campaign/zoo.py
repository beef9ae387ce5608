"""Find a campaign's models and input files, and pack them for the workers."""

import glob
import hashlib
import io
import os
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from onert_core.campaign.file import Campaign
from onert_core.formats import model_suffixes
from onert_core.formats.nnpackage.manifest import MANIFEST
from onert_core.inputs.kinds import kind_by_suffix
from onert_core.util.errors import ConfigError, InputError
from onert_core.util.files import reading
from onert_core.util.wording import printable


@dataclass(frozen=True)
class SourceFile:
    """A model or an input. Its `repr` depends on its name and content, but not on its path."""

    name: str
    path: Path = field(repr=False)
    digest: str = ""
    problem: str = ""
    """Why it cannot be read. It is empty for a readable file."""

    @classmethod
    def at(cls, path: Path, name: str) -> "SourceFile":
        name = printable(name)
        try:
            return cls(name, path, hashlib.sha256(_packed(path, name)).hexdigest())
        except InputError as error:
            return cls(name, path, problem=str(error))

    def content(self) -> bytes:
        if self.problem:
            return b""
        content = _packed(self.path, self.name)
        if hashlib.sha256(content).hexdigest() != self.digest:
            raise InputError(f"{self.path} changed during the campaign. Run the command again.")
        return content


@dataclass(frozen=True)
class Zoo:
    models: Sequence[SourceFile]
    own_inputs: dict[SourceFile, list[SourceFile]]
    """The files that are named after a model, or are in a folder named after it."""
    common_inputs: Sequence[SourceFile]
    """The others, which are tried on each model that has none of its own."""

    @classmethod
    def of(cls, campaign: Campaign) -> "Zoo":
        models = _models(campaign)
        by_stem = defaultdict(list)
        for model in models:
            for key in {model.path.name, model.path.stem}:
                by_stem[key].append(model)
        own: dict[SourceFile, list[SourceFile]] = {}
        common = []
        for file in _inputs(campaign):
            first, *below = PurePath(file.name).parts
            owners = by_stem[first if below else PurePath(first).stem]
            for model in owners:
                own.setdefault(model, []).append(file)
            if not owners:
                common.append(file)
        return cls(models, own, common)


def _models(campaign: Campaign) -> list[SourceFile]:
    base, found = campaign.file.parent, list[PurePath]()
    for pattern in campaign.models:
        literal = os.path.lexists(base / pattern)
        matches = [pattern] if literal else glob.glob(pattern, root_dir=base, recursive=True)  # noqa: PTH207
        # A pattern such as zoo/* also matches licence and label files.
        by_suffix = pattern.endswith("*") and not literal
        names = [
            name
            for match in sorted(matches)
            for name in _models_at(base, PurePath(match), by_suffix)
            if not _is_task_output(base / name, campaign)
        ]
        if not names:
            raise ConfigError(
                f'{campaign.file}, models: "{pattern}" matches no model. '
                f"Patterns start from {base.absolute()}."
            )
        found += names
    packages = {name for name in found if os.path.isdir(base / name)}  # noqa: PTH112
    once_each: dict[str, PurePath] = {}
    for name in (name for name in found if packages.isdisjoint(name.parents)):
        once_each.setdefault(os.path.realpath(base / name), name)
    return [SourceFile.at(base / name, name.as_posix()) for name in sorted(once_each.values())]


def _models_at(base: Path, name: PurePath, by_suffix: bool) -> Iterator[PurePath]:
    path = base / name
    if not os.path.isdir(path):  # noqa: PTH112  (Path.is_dir can raise PermissionError)
        if not by_suffix or path.suffix.lower() in model_suffixes():
            yield name
        return
    for file in _files_under(path):
        inner = name / file.relative_to(path)
        if inner.match(MANIFEST):
            yield inner.parent.parent
        elif file.suffix.lower() in model_suffixes():
            yield inner


def _inputs(campaign: Campaign) -> list[SourceFile]:
    folder = campaign.inputs
    if isinstance(folder, int):
        return []
    files = [
        SourceFile.at(file, file.relative_to(folder).as_posix())
        for file in _files_under(folder)
        if kind_by_suffix(file) and not _is_task_output(file, campaign)
    ]
    if not files:
        problem = "holds no arrays, pictures or sound" if folder.is_dir() else "is not a folder"
        raise ConfigError(
            f"{campaign.file}, inputs: {folder} {problem}. "
            "Name a folder of inputs, or a count of seeded ones: inputs = 3."
        )
    return files


def _files_under(folder: Path) -> list[Path]:
    """Hidden files are left out, such as the ._name files that macOS adds."""
    paths = (folder / name for name in glob.iglob("**", root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(path for path in paths if not os.path.isdir(path))  # noqa: PTH112


def _is_task_output(path: Path, campaign: Campaign) -> bool:
    """A campaign's own repros look like models and inputs, and must not be tested again."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(campaign.task_files))


def _packed(path: Path, name: str) -> bytes:
    """A file's bytes, or a zip of an nnpackage's folder. The zip holds no dates, so it repeats."""
    with reading(name, "a file"):
        if not path.is_dir():
            return _bytes_of(path)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for file in _files_under(path):
                member = file.relative_to(path).as_posix()
                if not file.resolve().is_relative_to(path.resolve()):
                    raise OSError(f"{member} is a link that leads out of the package")
                archive.writestr(zipfile.ZipInfo(member), _bytes_of(file))
        return packed.getvalue()


def _bytes_of(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise OSError("it is not a regular file")
    return path.read_bytes()
