"""The reference backend: every op in vectorised NumPy, bit-exact with LiteRT's reference.

A float32 kernel computes in the dtype of its operands. The judge relies on that: it calls the
same kernel with float64 operands to find an op's real value.
"""

from collections.abc import Callable

import onert_core as oc
from onert_cpu_numpy import kernels
from onert_cpu_numpy.backend import backend as cpu_numpy
from onert_cpu_numpy.profiles import PROFILES, declare_rules


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    for backend in (cpu_numpy, *PROFILES):
        register(backend)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend is cpu_numpy:
        kernels.load()
    elif backend in PROFILES:
        declare_rules(backend)
        oc.emulate(backend, into=backend)
    elif backend.name.startswith("emulate:"):
        oc.emulate(backend.name.removeprefix("emulate:"), into=backend)
