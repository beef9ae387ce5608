"""Run a model on OpenVINO's CPU plugin."""

import sys
from functools import cache
from typing import Any

import onnx

from onert_core import Compiled, Hints


def read(model: bytes, hints: Hints) -> Any:
    return _core().read_model(model)


def load(model: bytes, hints: Hints) -> Compiled:
    settings = {
        "INFERENCE_NUM_THREADS": hints.threads,
        # By default, it computes in bfloat16 or float16 on the processors that have them, and
        # quantizes the activations that meet packed weights.
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    compiled = _core().compile_model(read(model, hints), "CPU", settings)
    request = compiled.create_infer_request()
    # It drops an input that nothing reads, and may rename one that is passed straight through.
    names = [tensor.name for tensor in onnx.load_from_string(model).graph.input]
    ports = [port.get_names() for port in compiled.inputs]
    fed = [next(n for n, name in enumerate(names) if name in port) for port in ports]
    return lambda *arrays: request.infer([arrays[n] for n in fed]).to_tuple()


@cache
def _core() -> Any:
    """Importing OpenVINO reports the import to Intel, unless its telemetry package is missing."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino.Core()
