"""The declarations of the built-in ops, one module per family. No kernels live here."""

import importlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

from onert_core.spec.op import Op
from onert_core.specs.families import FAMILIES

_S = TypeVar("_S", bound=type[Op])
_declared: dict[str, type[Op]] = {}


def builtin(name: str) -> Callable[[_S], _S]:
    """Declare an op under its name in the schema, or under its custom code."""

    def declare(spec: _S) -> _S:
        spec.name = name
        _declared[name] = spec
        return spec

    return declare


@cache
def builtin_spec(name: str) -> type[Op]:
    """The op of a name in `FAMILIES`. A model needs few families, so only this one is imported."""
    importlib.import_module(f"{__name__}.{FAMILIES[name]}")
    return _declared.get(name) or builtin_specs()[name]


@cache
def builtin_specs() -> Mapping[str, type[Op]]:
    import pkgutil

    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")
    return dict(sorted(_declared.items()))
