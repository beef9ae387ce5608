"""TensorFlow Lite for Microcontrollers, with its reference kernels, as a backend."""

from collections.abc import Callable
from importlib.util import find_spec

import onert_core as oc

# Isolated, because TFLite Micro aborts on many models that its kernels were not written for.
_MICRO = oc.Backend("tflite_micro", "TFLite Micro's reference kernels", isolated=True)


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    register(_MICRO)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend is not _MICRO:
        return
    if find_spec("tflite_micro") is None:
        raise oc.Unsupported(
            "TFLite Micro is not installed: pip install 'onert-core[micro]' (x86-64 Linux)."
        )
    from onert_tflite_micro.compiler import Micro

    backend.compiler = Micro()
