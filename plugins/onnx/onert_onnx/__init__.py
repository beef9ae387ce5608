"""The runtimes that read ONNX as backends: Microsoft's ONNX Runtime and Intel's OpenVINO."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import onert_core as oc

# Isolated, because a native runtime may abort on a valid model.
_ONNX_RUNTIME = {
    oc.Backend("onnxruntime", "ONNX Runtime's CPU kernels", isolated=True): {},
    oc.Backend(
        "onnxruntime:x64quantprecision",
        "ONNX Runtime, with int8 kernels that do not saturate",
        isolated=True,
    ): {"session.x64quantprecision": "1"},
}
_OPENVINO = oc.Backend("openvino", "OpenVINO's CPU plugin", isolated=True)


@oc.hookimpl
def register_backends(register: Callable[[oc.Backend], None]) -> None:
    for backend in (*_ONNX_RUNTIME, _OPENVINO):
        register(backend)


@oc.hookimpl
def register_kernels(backend: oc.Backend) -> None:
    if backend in _ONNX_RUNTIME:
        _require("ONNX Runtime", "onnxruntime", extra="onnx")
        from onert_onnx import compiler, onnx_runtime

        load = partial(onnx_runtime.load, _ONNX_RUNTIME[backend])
        backend.compiler = compiler.OnnxCompiler("ONNX Runtime", load, check=load)
        # Its sigmoid is a rational function, which errs by up to 1.7e-7 even near zero.
        backend.declare("LOGISTIC:float32", max_error=2e-7)
    elif backend is _OPENVINO:
        _require("OpenVINO", "openvino", extra="openvino")
        from onert_onnx import compiler, open_vino

        backend.compiler = compiler.OnnxCompiler("OpenVINO", open_vino.load, open_vino.read)


def _require(runtime: str, module: str, extra: str) -> None:
    if find_spec(module) is None or find_spec("onnx") is None:
        raise oc.Unsupported(f"{runtime} is not installed: pip install 'onert-core[{extra}]'.")
