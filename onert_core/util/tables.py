"""Read a table of settings, with a reader for the value of each key."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from onert_core.util.errors import ConfigError, located
from onert_core.util.wording import suggestion

Readers: TypeAlias = Mapping[str, Callable[[Any], Any]]
"""For each key, a function that checks its value and returns that in its final form."""


def plain_key(typed: str) -> str:
    """A key may be typed in any letter case, and with hyphens in place of underscores."""
    return typed.strip().lower().replace("-", "_")


def read_table(table: Mapping[str, Any], readers: Readers) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for typed, value in table.items():
        key = plain_key(typed)
        if key not in readers:
            raise ConfigError(f'no key is called "{typed}". {suggestion(typed, readers)}')
        if key in values:
            raise ConfigError(f'"{key}" is set twice. Remove one.')
        with located(typed):
            values[key] = readers[key](value)
    return values


def read_flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ConfigError(f"expected true or false, not {value!r}.")
    return value
