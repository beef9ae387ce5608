"""List the entry points of the installed distributions.

`importlib.metadata` takes longer to import and to search than a small model takes to start. So the
usual installation, with `.dist-info` and `.egg-info` folders on `sys.path`, is read directly.
"""

import importlib
import os
import re
import sys
from collections.abc import Iterator
from functools import reduce
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

_UNKNOWN = "?"


class EntryPoint(NamedTuple):
    name: str
    value: str
    """A module, perhaps followed by `:attribute` and by `[extras]`."""
    distribution: str
    version: str

    def load(self) -> object:
        module, _, attributes = self.value.partition("[")[0].partition(":")
        names = filter(None, attributes.strip().split("."))
        return reduce(getattr, names, importlib.import_module(module.strip()))


def entry_points(group: str) -> list[EntryPoint]:
    """If a distribution is installed twice, only the first one on `sys.path` counts."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_distributions")]
    if finders != [PathFinder] or any(map(_is_archive_or_egg, sys.path)):
        return _ask_importlib(group)
    return [entry for folder in _metadata_folders() for entry in _read_folder(folder, group)]


def _is_archive_or_egg(location: str) -> bool:
    return Path(location).suffix.lower() == ".egg" or os.path.isfile(location)  # noqa: PTH113  (never raises)


def _ask_importlib(group: str) -> list[EntryPoint]:
    from importlib import metadata

    found = []
    for entry in metadata.entry_points(group=group):
        about = entry.dist.metadata if entry.dist else {"Name": _UNKNOWN, "Version": _UNKNOWN}
        found.append(EntryPoint(entry.name, entry.value, about["Name"], about["Version"]))
    return found


def _metadata_folders() -> Iterator[str]:
    seen = set()
    for location in sys.path:
        try:
            names = os.listdir(location or ".")  # noqa: PTH208  (faster)
        except OSError:
            continue
        for name in names:
            stem, _, suffix = name.lower().rpartition(".")
            if suffix in ("dist-info", "egg-info"):
                distribution = re.sub(r"[_.]+", "_", stem.partition("-")[0])
                if distribution not in seen:
                    seen.add(distribution)
                    yield os.path.join(location, name)  # noqa: PTH118  (faster)


def _read_folder(folder: str, group: str) -> Iterator[EntryPoint]:
    listing, section, headers = _text(f"{folder}/entry_points.txt"), "", ""
    if group in listing:
        headers = _text(f"{folder}/METADATA") or _text(f"{folder}/PKG-INFO")
        for line in map(str.strip, listing.splitlines()):
            if line.startswith("[") and line.endswith("]"):
                section = line.strip("[]")
            elif section == group and line and not line.startswith("#"):
                name, _, value = map(str.strip, line.partition("="))
                yield EntryPoint(name, value, _header(headers, "Name"), _header(headers, "Version"))


def _header(headers: str, field: str) -> str:
    found = re.search(rf"^{field}:(.*)", headers, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else _UNKNOWN


def _text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (faster)
            return file.read().decode(errors="replace")
    except OSError:
        return ""
