"""The hooks that a plugin may implement. They only register things."""

from collections.abc import Callable

import pluggy

from onert_core.plugin.backend import Backend
from onert_core.plugin.model_format import ModelFormat
from onert_core.spec.op import Op

GROUP = "onert_core"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def register_backends(register: Callable[[Backend], None]) -> None:
    """Call `register` with each backend. Do not make slow imports here."""


@hookspec
def register_kernels(backend: Backend) -> None:
    """Add kernels or a compiler to any backend, when it is first used.

    Raise `Unsupported`, saying what to install, if the backend cannot work on this machine.
    """


@hookspec
def register_ops(register: Callable[[type[Op]], None]) -> None:
    """Call `register` with the spec of each custom op."""


@hookspec
def register_formats(register: Callable[[ModelFormat], None]) -> None:
    """Call `register` with each model format. Make slow imports in the format's `read`."""
