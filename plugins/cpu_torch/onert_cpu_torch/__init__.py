"""Every numeric op on PyTorch's own kernels, exact on integers too."""

import importlib.util
from collections.abc import Callable

import onert_core as oc
from onert_cpu_torch import kernels
from onert_cpu_torch.backend import backend as cpu_torch
from onert_cpu_torch.backend import declare_arithmetic, narrow_backends


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    for backend in (cpu_torch, *narrow_backends):
        register(backend)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend is not cpu_torch and backend not in narrow_backends:
        return
    if importlib.util.find_spec("torch") is None:
        raise oc.Unsupported('it needs PyTorch: install onert-core with the extra "torch".')
    kernels.load()
    if backend in narrow_backends:
        declare_arithmetic(backend)
