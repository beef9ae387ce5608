"""Give a backend that is to be judged all that is declared about it."""

import copy

from onert_core import config
from onert_core.numerics import Declaration, Declarations
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, names_in_use
from onert_core.runtime.backends import resolve
from onert_core.runtime.isolation.proxy import declarations_of
from onert_core.spec.pattern import Pattern
from onert_core.util.errors import ConfigError, located

DUMP = "dump"
"""What reports and `[numerics.NAME]` call captured tensors, in place of a backend's name."""
EXACT = "--exact"
"""The source of the declaration that `exact=True` makes."""


def with_declarations(backend: Backend, settings: config.Settings) -> Backend:
    """The backend, or a copy that also has the declarations of its worker and the settings."""
    _check_names(settings)
    own = declarations_of(backend)
    name = backend.name.casefold()
    tables = [table.declarations for table in settings.numerics if table.backend.casefold() == name]
    declarations = own.overridden_by(tables)
    check_goldens(declarations, backend.name)
    return redeclared(backend, declarations)


def exactly(declarations: Declarations, golden: Backend) -> Declarations:
    """What `--exact` means: every node must equal `golden`, whatever else is declared."""
    required = Declaration(Pattern(), (("equals", golden),), EXACT)
    return declarations.overridden_by([[required]])


def check_goldens(declarations: Declarations, name: str) -> None:
    """Raise now, and not on each op, if a backend that `equals` names cannot be used."""
    for declaration in declarations:
        if (golden := dict(declaration.keywords).get("equals")) is None:
            continue
        with located(f"{declaration.source or f'the declarations of {name}'}, equals"):
            found = resolve(golden)
            if found.name.casefold() == name.casefold():
                raise ConfigError(f"{name} always equals itself. Name another backend.")
            if found.compiler:
                found.compiler.claims()


def redeclared(backend: Backend, declarations: Declarations) -> Backend:
    if list(declarations) == list(backend.declarations):
        return backend
    twin = copy.copy(backend)
    twin.declarations = declarations
    return twin


def _check_names(settings: config.Settings) -> None:
    for table in settings.numerics:
        if table.backend.casefold() not in (DUMP, *names_in_use):
            with located(f"{table.source}, [numerics.{table.backend}]"):
                registry.current().find(table.backend)
