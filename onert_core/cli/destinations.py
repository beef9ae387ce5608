"""Check the files that a command will write, before it starts its work."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from onert_core import config
from onert_core.util.errors import InputError
from onert_core.util.files import is_stream, require_writable

_SUFFIXES = {
    "npz": (".npz",),
    "JSON": (".json",),
    "HTML": (".html", ".htm"),
    "XML": (".xml", ".junit"),
    "TOML": (".toml",),
}
_SUFFIXES_OF_NO_FORMAT = ("", ".out", ".tmp")


def check_destinations(
    written: Sequence[tuple[Path | None, str]],
    read: Iterable[Path | None],
    repro: Path | None = None,
) -> None:
    """Refuse a file that the command reads, that is misnamed, or that cannot be written.

    `written` pairs each path with its format. `read` holds files and folders. `repro` is the
    folder for repros.
    """
    sources = list(read)
    files = [(path, kind) for path, kind in written if path and not path.is_char_device()]
    check_not_read([path for path, _ in files], sources, "Write to another file.")
    taken = set()
    for path, file_format in files:
        if _identity(path) in taken:
            raise InputError(f"{path} is also written by this command. Write to another file.")
        require_writable(path)
        suffixes = _SUFFIXES[file_format]
        if path.suffix.lower() not in (*suffixes, *_SUFFIXES_OF_NO_FORMAT) and not is_stream(path):
            raise InputError(
                f"{path} would hold {file_format}, which is not what {path.suffix} names. "
                f"Call it {path.with_suffix(suffixes[0])}."
            )
        taken.add(_identity(path))
    if repro:
        require_writable(repro, is_folder=True)
        _check_repros_are_not_read(repro, _files(sources))


def check_not_read(written: Sequence[Path], read: Iterable[Path | None], advice: str) -> None:
    """Refuse to write a file that is in `read` or in a folder of it, or is the config file."""
    sources = set(map(_identity, _files(read)))
    for path in written:
        if _identity(path) in sources:
            raise InputError(f"{path} is also read by this command. {advice}")


def _check_repros_are_not_read(repro: Path, sources: Iterable[Path]) -> None:
    """A new repro replaces an older one of the same name."""
    for source in sources:
        folder = Path(os.path.realpath(source)).parent
        if _identity(folder.parent) == _identity(repro) and (folder / "repro.json").exists():
            raise InputError(
                f"{source} is read by this command, and a new repro in {repro} could replace it. "
                "Give --repro another folder."
            )


def _files(read: Iterable[Path | None]) -> Iterator[Path]:
    """These paths and the config file. For a folder, such as an nnpackage, each file in it too."""
    for path in filter(None, (*read, config.config_path())):
        yield path
        for folder, _, names in os.walk(path):
            yield from (Path(folder, name) for name in names)


def _identity(path: Path) -> object:
    """A value that is equal for two paths of one file, whatever their links and letter case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
