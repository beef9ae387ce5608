"""How to reach a target: the keys of `[backend.NAME]`, which `oc.c_backend` takes too."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onert_core.util.errors import ConfigError
from onert_core.util.tables import Readers, read_flag, read_table

_WAYS = ("library", "command", "serial")
_ONLY_FOR_SERIAL = ("baud", "reset")


@dataclass(frozen=True)
class TargetSettings:
    folder: Path
    """Commands run here, and paths are relative to it."""
    library: Path | None = None
    command: tuple[str, ...] = ()
    serial: Path | None = None
    baud: int = 115200
    reset: tuple[str, ...] = ()
    symbols: Path | None = None
    timeout: float = 10.0
    memory_checks: bool = True
    echo: bool = False

    @classmethod
    def of(cls, table: Mapping[str, Any], folder: Path) -> "TargetSettings":
        values: dict[str, Any] = {
            key: folder / value if isinstance(value, Path) else value
            for key, value in read_table(table, _READERS).items()
        }
        if sum(way in values for way in _WAYS) != 1:
            raise ConfigError('give exactly one of "library", "command" and "serial".')
        for key in _ONLY_FOR_SERIAL:
            if key in values and "serial" not in values:
                raise ConfigError(f'"{key}" has no effect without "serial". Remove it.')
        return cls(folder, **values)

    def __str__(self) -> str:
        if self.command:
            return f"the command {self.command[0]}"
        return f"the library {self.library}" if self.library else f"the port {self.serial}"


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise ConfigError(
            f'"{name}" cannot name a backend. Start with a letter, and use letters, digits, '
            "underscores and hyphens."
        )


def _is_text(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and "\0" not in str(value)


def _path(value: Any) -> Path:
    if not _is_text(value) or not str(value).strip():
        raise ConfigError(f"expected a path in quotes, not {value!r}.")
    return Path(os.path.expanduser(value))  # noqa: PTH111  (Path raises for an unknown user)


def _command(value: Any) -> tuple[str, ...]:
    """A single text is split as a shell would split it, but no shell runs it."""
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        words = None
    if not isinstance(words, list | tuple) or not words or not all(map(_is_text, words)):
        raise ConfigError(f'expected a program and its arguments, as ["a", "-b"], not {value!r}.')
    return tuple(map(str, words))


def _number(most: float, kind: type = float) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) not in (int, kind) or not 0 < value < most:
            whole = "whole " if kind is int else ""
            raise ConfigError(f"expected a {whole}number above 0, below {most:,}, not {value!r}.")
        return kind(value)

    return read


_READERS: Readers = {
    "library": _path,
    "command": _command,
    "serial": _path,
    "baud": _number(10**9, int),
    "reset": _command,
    "symbols": _path,
    "timeout": _number(10**6),
    "memory_checks": read_flag,
    "echo": read_flag,
}
