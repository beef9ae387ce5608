"""Samsung's onert, with its CPU kernels, as a backend."""

from collections.abc import Callable
from importlib.util import find_spec

import onert_core as oc

# Isolated, because onert crashes on some valid models.
_ONERT = oc.Backend("onert", "Samsung's onert with its CPU kernels", isolated=True)


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    register(_ONERT)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend is not _ONERT:
        return
    if find_spec("onert") is None:
        raise oc.Unsupported(
            "onert is not installed: pip install 'onert-core[onert]' (Linux, Python 3.12 or older)."
        )
    from onert_onert.compiler import Onert

    backend.compiler = Onert()
