"""Name layers in the form in which quantizers take the layers to leave in float."""

import json
import re
from collections.abc import Sequence

from onert_core.ir.graph import Model, Node
from onert_core.verify.compare.findings import FloatLayers

_FOR_TFLITE, _FOR_ONNX = "ai-edge-quantizer", "onnxruntime"


def quantizer_of(model: Model) -> str:
    is_onnx = any(node.op_id.domain == "ai.onnx" for node in model.main.nodes)
    return _FOR_ONNX if is_onnx else _FOR_TFLITE


def quantizer_name(node: Node) -> str:
    """ONNX Runtime goes by a node's name. ai-edge-quantizer goes by the names of its results."""
    return node.name or "".join(f"{value.name};" for value in node.outputs if value.name)


def exclusion_file(layers: FloatLayers) -> str:
    """JSON for ONNX Runtime's `nodes_to_exclude`, or to append to an ai-edge-quantizer recipe."""
    entries: Sequence[object] = layers.names
    if layers.quantizer == _FOR_TFLITE:
        entries = [
            {"regex": f"^{re.escape(name)}$", "operation": "*", "algorithm_key": "no_quantize"}
            for name in layers.names
        ]
    return json.dumps(entries, indent=1) + "\n"
