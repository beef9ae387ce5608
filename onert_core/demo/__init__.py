"""What `onert-core demo` runs: a small quantized CNN, and a backend with a planted fault."""

from pathlib import Path

from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.plugin.backend import Backend, Kernel

MODEL = Path(__file__).with_name("cnn_int8.tflite")
"""Built by `scripts/build_demo_model.py`."""

faulty = Backend("faulty_example", "a deliberately wrong kernel")


@faulty.kernel("SQUARED_DIFFERENCE", dtypes=["int64"])
def squared_difference(node: Node) -> Kernel:
    def run(a: Array, b: Array) -> Array:
        return (a - a) ** 2  # the fault: it reads its first input twice

    return run
