"""Find the declarations by which a device's results are judged."""

from dataclasses import replace

from onert_core import config
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend
from onert_core.runtime.backends import resolve
from onert_core.runtime.declared import DUMP, with_declarations
from onert_core.runtime.judges import Judges
from onert_core.util.errors import ConfigError
from onert_core.util.wording import suggestion


def judges_of(name: str) -> Judges:
    """`name` is that of a `[numerics.NAME]` table, which needs no backend, or of a backend."""
    settings = config.resolve()
    tables = {table.backend.casefold() for table in settings.numerics}
    installed = registry.current().backends
    if name.casefold() in installed:
        backend = resolve(name, name in settings.isolate)
    elif name.casefold() in (*tables, DUMP):
        backend = Backend(name)
    else:
        raise ConfigError(
            f'no backend and no [numerics] table of the config file is called "{name}". '
            + suggestion(name, sorted({*tables, *installed, DUMP}))
        )
    # Other tables may be for other devices that have no backend, and would be refused.
    own = tuple(t for t in settings.numerics if t.backend.casefold() == name.casefold())
    return Judges(with_declarations(backend, replace(settings, numerics=own)).declarations)
