"""The backend that these files were written for. Its MAXIMUM is one too high."""

import numpy as np

import onert_core as oc

ERROR = 1
backend = oc.Backend("npu")
backend.kernel("MAXIMUM", dtypes=["float32"])(lambda node: lambda a, b: np.maximum(a, b) + ERROR)


@oc.hookimpl
def register_backends(register):
    register(backend)
