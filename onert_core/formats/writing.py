"""Write a graph as a model file, in the format that suits it."""

import importlib.util

from onert_core.formats.onnx.names import EVERY_OP
from onert_core.formats.tflite import schema, writer
from onert_core.ir.graph import Graph
from onert_core.util.errors import Unsupported
from onert_core.util.wording import suggestion


def native_format(graph: Graph) -> str:
    """Return `"onnx"` or `"circle"` if only that format has one of its ops, or else `"tflite"`.

    >>> from onert_core.formats import read_model
    >>> from onert_core.demo import MODEL
    >>> native_format(read_model(MODEL).main)
    'tflite'
    """
    if any(EVERY_OP in node.op_names for node in graph.nodes):
        return "onnx"
    return "circle" if writer.circle_ops(graph) else "tflite"


def write_model(graph: Graph, format: str | None = None) -> bytes:
    """Return the bytes of a `"tflite"`, `"circle"` or `"onnx"` file; by default, the native format.

    It raises `Unsupported` if the format cannot hold the graph.

    >>> from onert_core.formats import read_model
    >>> from onert_core.demo import MODEL
    >>> write_model(read_model(MODEL).main, "circle")[4:8]
    b'CIR0'
    """
    dialects, native = {dialect.name: dialect for dialect in schema.DIALECTS}, native_format(graph)
    format = format or native
    if format == "onnx":
        return _write_onnx(graph)
    if format not in dialects:
        known = [*dialects, "onnx"]
        raise Unsupported(f'no format is called "{format}". {suggestion(format, known)}')
    if native == "onnx":
        raise Unsupported("only an .onnx file can hold ONNX nodes.")
    if format == "tflite" and (foreign := writer.circle_ops(graph)):
        raise Unsupported(f"only a .circle file can hold {', '.join(sorted(foreign))}.")
    return writer.write_flatbuffer(graph, dialects[format])


def _write_onnx(graph: Graph) -> bytes:
    if importlib.util.find_spec("onnx") is None:
        raise Unsupported("writing ONNX needs the onnx package: pip install 'onert-core[onnx]'.")
    from onert_core.formats.onnx.writing.model import write_onnx

    return write_onnx(graph)
