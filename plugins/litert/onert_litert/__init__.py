"""Google's LiteRT as three backends, one for each of its kernel sets."""

from collections.abc import Callable
from importlib.util import find_spec

import onert_core as oc

# Isolated, because LiteRT aborts or corrupts its heap on some valid models.
_RESOLVERS = {
    oc.Backend("litert", "LiteRT with XNNPACK", isolated=True): "BUILTIN",
    oc.Backend("litert:optimized", "LiteRT's optimized kernels", isolated=True): (
        "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    ),
    oc.Backend("litert:reference", "LiteRT's reference kernels", isolated=True): "BUILTIN_REF",
}


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    for backend in _RESOLVERS:
        register(backend)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend not in _RESOLVERS:
        return
    if find_spec("ai_edge_litert") is None:
        raise oc.Unsupported("LiteRT is not installed: pip install 'onert-core[litert]'.")
    from onert_litert.compiler import LiteRT

    backend.compiler = LiteRT(_RESOLVERS[backend])
