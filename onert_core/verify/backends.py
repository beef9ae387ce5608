"""Find the backends that a comparison runs, given their names."""

from collections.abc import Sequence

from onert_core import config
from onert_core.config.numerics import Numerics
from onert_core.config.source import SettingsSource
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.plugin.definition import DEFINITION, definition
from onert_core.plugin.remote import RemoteBackend
from onert_core.runtime.backends import resolve
from onert_core.runtime.declared import exactly, redeclared, with_declarations
from onert_core.runtime.isolation import proxy
from onert_core.util.errors import ConfigError


def resolve_backends(
    backends: Sequence[str | Backend],
    reference: str | Backend,
    isolate: bool | Sequence[str],
    timeout: float | None,
    exact: bool = False,
    numerics: Numerics | None = None,
) -> tuple[list[Backend], Backend]:
    """Return the backends under test, without repeats, and the reference.

    With a timeout, every backend under test runs in a worker process. If the only one is also
    named as the reference, `cpu_numpy` is the reference. Each backend under test comes with all
    that is declared about it, and with `exact` it must equal the reference.
    """
    if timeout is not None and not 0 < timeout < 1e6:
        raise ConfigError(f"the timeout is a number of seconds above 0, not {timeout}.")
    isolated = None if isinstance(isolate, bool) else isolate or None
    settings = judging_settings(numerics, isolated)
    everyone = isolate is True or timeout is not None
    resolved = (_resolve(backend, settings, everyone, timeout) for backend in backends)
    under_test = list({one.name: with_declarations(one, settings) for one in resolved}.values())
    trusted = _resolve(reference, settings, False, None)
    if trusted.name == DEFINITION or [backend.name for backend in under_test] == [trusted.name]:
        trusted = definition()
    if exact:
        under_test = [redeclared(one, exactly(one.declarations, trusted)) for one in under_test]
    return under_test, trusted


def judging_settings(
    numerics: Numerics | None, isolate: Sequence[str] | None = None
) -> config.Settings:
    given = {"isolate": isolate, "numerics": numerics}
    return config.resolve(SettingsSource.of(given, "the arguments"))


def _resolve(
    backend: str | Backend, settings: config.Settings, isolate: bool, timeout: float | None
) -> Backend:
    if not isinstance(backend, str | Backend):
        raise ConfigError(f"expected one backend, as a name or an oc.Backend, not {backend!r}.")
    name = registry.current().find(backend).name if isinstance(backend, str) else backend.name
    resolved = resolve(backend, isolate or name in settings.isolate)
    if timeout is not None and isinstance(resolved, RemoteBackend):
        resolved = resolved.with_timeout(timeout)
    elif timeout is not None:
        resolved = proxy.isolate(name, timeout)
    if resolved.compiler:
        resolved.compiler.claims()  # raises now, and not on each op, if its runtime is missing
    return resolved
