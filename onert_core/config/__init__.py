"""Settings. Arguments beat `oc.use`, then the environment, the config file and an nnpackage's."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from onert_core.config import file, onert
from onert_core.config.select import DEFAULT_ORDER, Rule, Selector
from onert_core.config.source import KEYS, SettingsSource
from onert_core.judge.check import Check
from onert_core.plugin.backend import Backend
from onert_core.util import limits
from onert_core.util.wording import suggestion

_PREFIX = "ONERT_CORE_"
CONFIG_VARIABLE = f"{_PREFIX}CONFIG"
BACKEND_VARIABLES = tuple(f"{_PREFIX}{name}" for name in ("CACHE_DIR", "CACHE_MIB", "GUARD", "ISA"))
"""Variables that the bundled backends read for themselves."""

enclosing: ContextVar[tuple[SettingsSource, ...]] = ContextVar("enclosing", default=())
"""The layers of the enclosing `oc.use` blocks, the innermost first."""


@dataclass(frozen=True)
class Settings:
    backends: tuple[str | Backend, ...] = DEFAULT_ORDER
    threads: int = 1
    check: Check | None = None
    isolate: tuple[str, ...] = ()
    max_loop_turns: int = limits.MAX_LOOP_TURNS
    rules: tuple[tuple[Rule, ...], ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    ignored: tuple[str, ...] = field(default=(), compare=False)

    def selector(self) -> Selector:
        return Selector(self.backends, self.rules, self.isolate)


def resolve(
    arguments: SettingsSource | None = None, package: Mapping[str, Mapping[str, str]] | None = None
) -> Settings:
    """`package` holds the lines of an nnpackage's config files, of which the last counts most."""
    package_files = reversed([*(package or {}).items()])
    return _merge(
        [
            arguments or SettingsSource(),
            *enclosing.get(),
            _from_environment(),
            onert.from_environment(),
            file.read(path) if (path := config_path()) else SettingsSource(),
            *(onert.from_file(lines, name) for name, lines in package_files),
        ]
    )


def config_path() -> Path | None:
    if named := os.environ.get(CONFIG_VARIABLE):
        return Path(named).expanduser()
    try:
        return file.find(Path.cwd())
    except OSError:  # the working folder is gone
        return None


def _from_environment() -> SettingsSource:
    layer = SettingsSource()
    for variable, value in os.environ.items():
        key = variable[len(_PREFIX) :].lower()
        if not variable.upper().startswith(_PREFIX) or not value.strip():
            continue
        if key in KEYS:
            layer.set(key, value, variable)
        elif variable not in (CONFIG_VARIABLE, *BACKEND_VARIABLES):
            known = [*(_PREFIX + key.upper() for key in KEYS), CONFIG_VARIABLE, *BACKEND_VARIABLES]
            layer.ignored.append(f"{variable} is no setting. {suggestion(variable, known)}")
            warnings.warn(layer.ignored[-1], stacklevel=1)
    return layer


def _merge(layers: Sequence[SettingsSource]) -> Settings:
    return Settings(
        **{key: value for layer in reversed(layers) for key, value in layer.values.items()},
        rules=tuple(tuple(layer.rules) for layer in layers if layer.rules),
        sources={key: name for layer in reversed(layers) for key, name in layer.sources.items()},
        ignored=tuple(note for layer in layers for note in layer.ignored),
    )
