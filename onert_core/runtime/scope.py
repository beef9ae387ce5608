"""`oc.use`: settings for a block of code, local to its thread or task."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from onert_core import config
from onert_core.config.check import Check
from onert_core.config.source import SettingsSource
from onert_core.plugin.backend import Backend
from onert_core.util.recent import Recent

_PLANS_PER_SCOPE = 1024


class Scope:
    """A set of settings, with a cache of the eager calls that were prepared for them."""

    def __init__(self, settings: config.Settings) -> None:
        self.settings = settings
        self.plans = Recent[Any](_PLANS_PER_SCOPE)


active: ContextVar[Scope | None] = ContextVar("scope", default=None)
_scope_of = lru_cache(maxsize=16)(Scope)


@cache
def outermost() -> Scope:
    """The scope outside any `oc.use`. It reads the environment and the config file only once."""
    return _scope_of(config.resolve())


@contextmanager
def use(
    backends: Sequence[str | Backend] | str | None = None,
    select: Mapping[str, str | Backend] | None = None,
    check: str | Backend | Check | bool | None = None,
    threads: int | None = None,
    *,
    isolate: Sequence[str] | None = None,
    numerics: Mapping[str, Mapping[str, Mapping[str, Any]]] | None = None,
) -> Iterator[None]:
    """Apply settings to the eager calls in a block, and to the Runners made in it.

    `numerics` holds declarations by backend and key, as `[numerics.NAME]` does in a config file.

    >>> import onert_core as oc
    >>> from onert_core.demo import MODEL
    >>> with oc.use(backends=["cpu_numpy"]):
    ...     oc.Runner(MODEL).placement[0].backend
    'cpu_numpy'
    """
    given = {"backends": backends, "select": select, "check": check, "threads": threads}
    layer = SettingsSource.of(given | {"isolate": isolate, "numerics": numerics}, "oc.use")
    scope = _scope_of(config.resolve(layer))
    layers_token = config.enclosing.set((layer, *config.enclosing.get()))
    scope_token = active.set(scope)
    try:
        yield
    finally:
        active.reset(scope_token)
        config.enclosing.reset(layers_token)
