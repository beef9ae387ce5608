"""`onert-core backends`, `ops` and `config`: what is installed and how it is set."""

import os
from collections.abc import Iterable, Iterator

from onert_core import config
from onert_core.cli.common import Backends, ConfigFile, print_table
from onert_core.config.check import Check
from onert_core.config.source import KEYS, backend_list
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.runtime.backends import resolve
from onert_core.spec.op import Op, signatures_by_dtype
from onert_core.util.errors import Error
from onert_core.util.wording import counted, printable


def backends(config_file: ConfigFile = None) -> None:
    """List the installed backends, and the plugins that are broken."""
    plugins = registry.current()
    rows, problems = [], []
    configured = config.configured_backends()
    for key, backend in {**plugins.backends, **configured}.items():
        if isinstance(backend, Error):
            problems.append(str(backend))
            continue
        origin = config.config_path() if key in configured else _origin(plugins.providers[key])
        try:
            status = _status(backend)
        except Error as error:
            status = "unavailable"
            problems.append(f"{backend.name}: {error if key in configured else error.reason}")
        rows.append((backend.name, status, origin, backend.description))
    print_table(("backend", "status", "from", "description"), rows)
    problems += [f"broken: the plugin {item.plugin}: {item.reason}" for item in plugins.broken]
    if problems:
        print("", *map(printable, problems), sep="\n")


def ops(backends: Backends = None, config_file: ConfigFile = None) -> None:
    """List each op's dtypes, or those that some backends claim."""
    specs = registry.all_specs().values()
    if not backends:
        chosen = [resolve(name) for name in config.resolve().backends]
        rows = [
            (spec.name, " ".join(signatures_by_dtype(spec)), _claiming_backends(spec, chosen))
            if not spec.run_by_core
            else (spec.name, "", "core")
            for spec in specs
        ]
        print_table(("op", "dtypes", "backends"), rows)
        return
    chosen = [resolve(name) for name in backend_list(backends)]
    claims = [[spec.name, *(" ".join(_claimed(spec, b)) for b in chosen)] for spec in specs]
    print_table(("op", *(b.name for b in chosen)), [row for row in claims if any(row[1:])])


def settings(config_file: ConfigFile = None) -> None:
    """Print each setting with its source."""
    resolved = config.resolve()
    print(printable(f"config file: {config.config_path() or 'none found'}"))
    print_table(("setting", "value", "source"), _setting_rows(resolved))
    for note in resolved.ignored:
        print(printable(f"ignored: {note}"))


def _setting_rows(resolved: config.Settings) -> Iterator[tuple[str, str, str]]:
    for key in (key for key in KEYS if key not in ("select", "numerics")):
        yield key, _shown(getattr(resolved, key)), resolved.sources.get(key, "default")
    for rule in resolved.selector().rules:
        yield f'select "{rule.pattern}"', _shown(rule.backends), rule.source
    for backend in config.configured_backends().values():
        if isinstance(backend, Backend):
            yield f"backend.{backend.name}", backend.description, str(config.config_path())
    for table in resolved.numerics:
        for declaration in table.declarations:
            yield f"numerics.{table.backend}", declaration.as_toml(), table.source
    for variable in (name for name in config.BACKEND_VARIABLES if os.environ.get(name)):
        yield variable.removeprefix("ONERT_CORE_").lower(), os.environ[variable], variable


def _shown(value: object) -> str:
    if isinstance(value, Check):
        return f"{value.backend} (sample {value.sample:g}, on_mismatch {value.on_mismatch})"
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"


def _origin(plugin: registry.Plugin) -> str:
    return f"{plugin.distribution} {plugin.version}"


def _status(backend: Backend) -> str:
    usable = resolve(backend.name)
    count = sum(bool(_claimed(spec, usable)) for spec in registry.all_specs().values())
    return counted(count, "op") + (", isolated" if backend.isolated else "")


def _claimed(spec: type[Op], backend: Backend) -> list[str]:
    dtypes = () if spec.run_by_core else signatures_by_dtype(spec)
    return [dtype for dtype in dtypes if backend.claims(spec.name, dtype)]


def _claiming_backends(spec: type[Op], chosen: Iterable[Backend]) -> str:
    return " ".join(backend.name for backend in chosen if _claimed(spec, backend))
