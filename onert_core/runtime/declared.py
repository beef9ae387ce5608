"""Give a backend that is to be judged all that is declared about it."""

import copy

from onert_core import config
from onert_core.numerics import Declarations
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, names_in_use
from onert_core.runtime.isolation.proxy import declarations_of
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion

DUMP = "dump"
"""What reports and `[numerics.NAME]` call captured tensors, in place of a backend's name."""


def with_declarations(backend: Backend, settings: config.Settings) -> Backend:
    """The backend, or a copy that also has the declarations of its worker and the settings."""
    _check_names(settings)
    own = declarations_of(backend)
    name = backend.name.casefold()
    tables = [table.declarations for table in settings.numerics if table.backend.casefold() == name]
    return redeclared(backend, own.overridden_by(tables))


def redeclared(backend: Backend, declarations: Declarations) -> Backend:
    if list(declarations) == list(backend.declarations):
        return backend
    twin = copy.copy(backend)
    twin.declarations = declarations
    return twin


def _check_names(settings: config.Settings) -> None:
    known = {*registry.current().backends, DUMP, *names_in_use}
    for table in settings.numerics:
        if table.backend.casefold() not in known:
            raise ConfigError(
                f"{table.source}, [numerics.{table.backend}]: no backend is called "
                f'"{table.backend}". {suggestion(table.backend, sorted(known))}'
            )
