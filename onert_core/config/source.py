"""The settings that one source gives, checked and in their final form."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from onert_core.config.check import Check
from onert_core.config.numerics import NumericsTable, read_tables
from onert_core.config.select import DEFAULT_ORDER, Rule, parse_key
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import ConfigError, located
from onert_core.util.tables import Readers, plain_key
from onert_core.util.wording import suggestion

MAX_THREADS = 256
_OFF = ("", "none", "off", "false")


@dataclass
class SettingsSource:
    values: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    """For each key of `values`, the file or variable that set it."""
    rules: list[Rule] = field(default_factory=list)
    numerics: list[NumericsTable] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """What the source holds that has no effect, and why."""

    @classmethod
    def of(cls, settings: Mapping[str, Any], source: str) -> "SettingsSource":
        found = cls()
        for key, value in settings.items():
            if value is not None:
                found.set(key, value, source)
        return found

    def set(self, key: str, value: Any, source: str) -> None:
        name = plain_key(key)
        if name not in KEYS:
            raise ConfigError(f'{source}: no setting is called "{key}". {suggestion(key, KEYS)}')
        if name in self.values:
            raise ConfigError(f'{source}: "{name}" is set twice. Remove one.')
        if name == "numerics":
            self.numerics += read_tables(value, source)
            return
        if name == "select":
            with located(f"{source}, [select]"):
                self.rules += _rules(value, source)
            return
        with located(f"{source}, {key}"):
            self.values[name], self.sources[name] = _READERS[name](value), source


def backend_list(value: Any) -> tuple[str | Backend, ...]:
    backends = _backends(value)
    if not backends:
        raise ConfigError(f"the list is empty. The default is {', '.join(DEFAULT_ORDER)}.")
    return backends


def split_list(text: str) -> list[str]:
    return [item for item in re.split(r"[,;\s\"'\[\]]+", text) if item]


def _backends(value: Any) -> tuple[str | Backend, ...]:
    items = [value] if isinstance(value, str | Backend) else value
    if not isinstance(items, list | tuple) or not all(isinstance(i, str | Backend) for i in items):
        raise ConfigError(f'expected names such as ["cpu_llvm", "cpu_numpy"], not {value!r}.')
    found: list[str | Backend] = []
    for item in items:
        if isinstance(item, Backend):
            found.append(item)
            continue
        for name in split_list(item):
            found += (
                DEFAULT_ORDER if name.lower() == "cpu" else [registry.current().find(name).name]
            )
    return tuple(dict.fromkeys(found))


def _rules(value: Any, source: str) -> list[Rule]:
    if isinstance(value, str):
        value = [item for item in re.split(r"[,;]", value) if item.strip()]
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        if malformed := [item for item in value if "=" not in item]:
            raise ConfigError(f'"{malformed[0]}" is not a rule. Write KEY=NAME: CONV_2D=cpu_torch.')
        value = dict(item.split("=", 1) for item in value)
    if not isinstance(value, Mapping):
        raise ConfigError(f'expected rules such as "CONV_2D" = "cpu_torch", not {value!r}.')
    rules: dict[Pattern, Rule] = {}
    for key, names in value.items():
        if str(key).lower() in KEYS:
            raise ConfigError(f'"{key}" is a setting, not an op. Move it above [select].')
        pattern = parse_key(str(key))
        with located(f'"{key}"'):
            rule = Rule(pattern, backend_list(names), source, str(key))
        if rules.setdefault(pattern, rule) != rule:
            raise ConfigError(f'two rules give "{pattern}" different backends. Remove one.')
    return list(rules.values())


def _count(value: Any, most: int) -> int:
    try:
        number = int(value) if not isinstance(value, bool) and float(value).is_integer() else 0
    except (TypeError, ValueError, OverflowError):
        number = 0
    if not 1 <= number <= most:
        raise ConfigError(f"expected a whole number from 1 to {most:,}, not {value!r}.")
    return number


def _check(value: Any) -> Check | None:
    if value is False or (isinstance(value, str) and value.strip().lower() in _OFF):
        return None
    if isinstance(value, Check):
        fields = vars(value).copy()
    elif isinstance(value, Mapping):
        fields = {plain_key(str(key)): item for key, item in value.items()}
    else:
        fields = {"backend": "cpu_numpy" if value is True else value}
    for key in fields.keys() - vars(Check()).keys():
        raise ConfigError(f'it has no key "{key}". {suggestion(key, vars(Check()))}')
    if "backend" in fields:
        fields["backend"], *others = backend_list(fields["backend"])
        if others:
            raise ConfigError("name one backend to check against.")
    return Check(**fields)


def _isolated(value: Any) -> tuple[str, ...]:
    return tuple(item if isinstance(item, str) else item.name for item in _backends(value))


_READERS: Readers = {
    "backends": backend_list,
    "threads": lambda value: _count(value, MAX_THREADS),
    "check": _check,
    "isolate": _isolated,
    "max_loop_turns": lambda value: _count(value, 10**15),
}
KEYS = (*_READERS, "select", "numerics")
