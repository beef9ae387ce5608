"""`oc.c_backend`: a backend whose kernels are in C."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from onert_core.plugin.backend import Backend
from onert_core.plugin.remote import RemoteBackend
from onert_core.targets.compiler import TargetCompiler
from onert_core.targets.settings import TargetSettings, check_name
from onert_core.targets.target import Target
from onert_core.util.errors import located

_SERVERS_BYTES = 2048  # What the server takes for a node's description and its guard bytes.


def c_backend(
    name: str,
    *,
    library: str | os.PathLike[str] | None = None,
    command: Sequence[str | os.PathLike[str]] | None = None,
    serial: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Backend:
    """Make a backend of the C kernels in a shared library, behind a command, or on a serial port.

    Give one of the three. `settings` are the other keys of `[backend.NAME]`, such as `timeout`.
    The target starts when it is first needed.

    >>> import onert_core as oc
    >>> oc.c_backend("my_dsp", library="build/libkernels.so", timeout=2)
    Backend('my_dsp')
    """
    check_name(name)
    ways = {"library": library, "command": command, "serial": serial}
    table = {key: value for key, value in ways.items() if value is not None} | settings
    with located(f"the backend {name}"):
        return CBackend(name, TargetSettings.of(table, Path.cwd()))


class CBackend(RemoteBackend):
    def __init__(self, name: str, settings: TargetSettings) -> None:
        super().__init__(name, f"C kernels, reached through {settings}")
        self.timeout = settings.timeout
        self._target = _shared_target(settings)
        self.compiler = TargetCompiler(self, self._target)

    @property
    def max_case_bytes(self) -> int:  # type: ignore[override]
        """Three quarters of the memory, to leave room for scratch. A port limits it to 1 s."""
        memory, settings = (
            self._target.known_hello(self.timeout).memory_bytes,
            self._target.settings,
        )
        most = max(memory * 3 // 4 - _SERVERS_BYTES, memory // 4)
        return min(most, settings.baud // 10) if settings.serial else most

    def __copy__(self) -> Self:
        """A copy may get another timeout or other declarations, which its compiler must see."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), compiler=TargetCompiler(twin, self._target))
        return twin


@cache
def _shared_target(settings: TargetSettings) -> Target:
    """A port can be opened only once, so equal settings share one connection."""
    return Target(settings)
