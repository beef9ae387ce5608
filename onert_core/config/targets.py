"""`[backend.NAME]`: backends in C. Such a table runs code, so not every file may hold one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.util.errors import ConfigError, located

_PACKAGE_MANIFEST = "metadata/MANIFEST"


def read_backends(
    tables: Mapping[str, Any], path: Path, was_named: bool
) -> dict[str, Backend | ConfigError]:
    """Each table's backend, or the error for using it, by its name in lower case."""
    found: dict[str, Backend | ConfigError] = {}
    if tables and not was_named and (reason := _reason_to_distrust(path)):
        for name in tables:
            found[name.casefold()] = ConfigError(
                f"{path}, [backend.{name}] is not used, because {reason}. If you trust the file, "
                "name it with --config or ONERT_CORE_CONFIG."
            )
        return found
    for name, table in tables.items():
        with located(f"{path}, [backend.{name}]"):
            if name.casefold() in found:
                raise ConfigError("another table has this name. Remove one.")
            found[name.casefold()] = _backend(name, table, path.absolute().parent)
    return found


def _backend(name: str, table: Any, folder: Path) -> Backend:
    from onert_core.targets.backend import CBackend
    from onert_core.targets.settings import TargetSettings, check_name

    if not isinstance(table, Mapping):
        raise ConfigError("a table needs a name. Write [backend.my_dsp], and its keys below it.")
    check_name(name)
    if name.casefold() in (*registry.current().backends, "cpu"):
        raise ConfigError(f'the backend name "{name}" is taken. Choose another.')
    return CBackend(name, TargetSettings.of(table, folder))


def _reason_to_distrust(path: Path) -> str | None:
    """Why a file that was found by searching upward may not name a library or a command."""
    if {path.lstat().st_uid, path.stat().st_uid} != {os.geteuid()}:
        return "the file belongs to another user"
    if any(os.path.exists(folder / _PACKAGE_MANIFEST) for folder in path.parents):  # noqa: PTH110
        return "the file is part of an nnpackage"
    return None
