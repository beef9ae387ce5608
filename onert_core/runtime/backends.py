"""Find the object that runs a backend's nodes, given the backend's name."""

from functools import cache

from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.plugin.remote import RemoteBackend
from onert_core.util.errors import ConfigError


def resolve(backend: str | Backend, isolate: bool = False) -> Backend:
    """The backend with its kernels loaded, or a proxy for it in a worker process."""
    if isinstance(backend, RemoteBackend):
        return backend
    if isinstance(backend, Backend):
        if isolate and registry.current().backends.get(backend.name.casefold()) is not backend:
            raise ConfigError(f"{backend.name} must be installed as a plugin to be isolated.")
        if not isolate:
            return backend
        backend = backend.name
    found = registry.current().find(backend)
    if isinstance(found, RemoteBackend):
        return found
    return _proxy(found.name) if isolate or found.isolated else registry.current().load(found)


@cache
def _proxy(name: str) -> Backend:
    from onert_core.runtime.isolation.proxy import isolate

    plugins = registry.current()
    plugins.warn_of_unknown_ops(plugins.find(name))  # the user cannot see a worker's warnings
    return isolate(name)
