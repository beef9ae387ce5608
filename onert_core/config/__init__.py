"""Settings, merged from their sources.

From strongest to weakest, those are: arguments, `oc.use` blocks, the environment, the config file,
and an nnpackage's config files.
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from onert_core.config import file, onert, targets
from onert_core.config.check import Check
from onert_core.config.numerics import NumericsTable
from onert_core.config.select import DEFAULT_ORDER, Rule, Selector
from onert_core.config.source import KEYS, SettingsSource
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.util import limits
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion

_PREFIX = "ONERT_CORE_"
CONFIG_VARIABLE = f"{_PREFIX}CONFIG"
BACKEND_VARIABLES = tuple(f"{_PREFIX}{name}" for name in ("CACHE_DIR", "CACHE_MIB", "GUARD", "ISA"))
"""Variables that the bundled backends read for themselves."""

enclosing: ContextVar[tuple[SettingsSource, ...]] = ContextVar("enclosing", default=())
"""The settings of the enclosing `oc.use` blocks, the innermost first."""


@dataclass(frozen=True)
class Settings:
    backends: tuple[str | Backend, ...] = DEFAULT_ORDER
    threads: int = 1
    check: Check | None = None
    isolate: tuple[str, ...] = ()
    max_loop_turns: int = limits.MAX_LOOP_TURNS
    rules: tuple[tuple[Rule, ...], ...] = ()
    numerics: tuple[NumericsTable, ...] = ()
    """The strongest comes first."""
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    ignored: tuple[str, ...] = field(default=(), compare=False)

    def selector(self) -> Selector:
        return Selector(self.backends, self.rules, self.isolate)


def resolve(
    arguments: SettingsSource | None = None, package: Mapping[str, Mapping[str, str]] | None = None
) -> Settings:
    """Merge all sources. `package` holds an nnpackage's config files; a later one is stronger."""
    package_files = reversed([*(package or {}).items()])
    return _merge(
        [
            arguments or SettingsSource(),
            *enclosing.get(),
            _from_environment(),
            onert.from_environment(),
            _from_file(),
            *(onert.from_file(lines, name) for name, lines in package_files),
        ]
    )


def config_path() -> Path | None:
    """The config file in effect: the one that was named, or else the nearest one."""
    if named := os.environ.get(CONFIG_VARIABLE):
        return Path(named).expanduser()
    try:
        return file.find(Path.cwd())
    except OSError:  # the working folder is gone
        return None


def configured_backends() -> Mapping[str, Backend | ConfigError]:
    """The `[backend.NAME]` tables in effect: each one's backend, or the error for using it."""
    return _backends_of(file.split(path)[1], path) if (path := config_path()) else {}


registry.configured_backends = configured_backends


def _backends_of(tables: Mapping[str, object], path: Path) -> Mapping[str, Backend | ConfigError]:
    return targets.read_backends(tables, path, was_named=bool(os.environ.get(CONFIG_VARIABLE)))


def _from_file() -> SettingsSource:
    if not (path := config_path()):
        return SettingsSource()
    settings, tables = file.split(path)
    refusals = [one for one in _backends_of(tables, path).values() if isinstance(one, ConfigError)]
    found = SettingsSource.of(settings, str(path))
    found.ignored += map(str, refusals)
    return found


def _from_environment() -> SettingsSource:
    found = SettingsSource()
    for variable, value in os.environ.items():
        key = variable[len(_PREFIX) :].lower()
        if not variable.upper().startswith(_PREFIX) or not value.strip():
            continue
        if key in KEYS:
            found.set(key, value, variable)
        elif variable not in (CONFIG_VARIABLE, *BACKEND_VARIABLES):
            known = [*(_PREFIX + key.upper() for key in KEYS), CONFIG_VARIABLE, *BACKEND_VARIABLES]
            found.ignored.append(f"{variable} is not a setting. {suggestion(variable, known)}")
            warnings.warn(found.ignored[-1], stacklevel=1)
    return found


def _merge(strongest_first: Sequence[SettingsSource]) -> Settings:
    weakest_first = strongest_first[::-1]
    return Settings(
        **{key: value for found in weakest_first for key, value in found.values.items()},
        rules=tuple(tuple(found.rules) for found in strongest_first if found.rules),
        numerics=tuple(table for found in strongest_first for table in found.numerics),
        sources={key: name for found in weakest_first for key, name in found.sources.items()},
        ignored=tuple(note for found in strongest_first for note in found.ignored),
    )
