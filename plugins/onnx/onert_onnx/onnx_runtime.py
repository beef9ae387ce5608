"""Run a model in ONNX Runtime, with its default graph optimisations."""

import os
from collections.abc import Mapping

from onert_core import Compiled, Hints

_LOG_ONLY_FATAL_ERRORS = 4  # Other errors are raised too.


def load(settings: Mapping[str, str], model: bytes, hints: Hints) -> Compiled:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read when the library starts.
    import onnxruntime

    config = onnxruntime.SessionOptions()
    config.intra_op_num_threads = hints.threads
    config.log_severity_level = _LOG_ONLY_FATAL_ERRORS
    for key, value in settings.items():
        config.add_session_config_entry(key, value)
    session = onnxruntime.InferenceSession(
        model, config, ["CPUExecutionProvider"], enable_fallback=False
    )
    names = [tensor.name for tensor in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))
