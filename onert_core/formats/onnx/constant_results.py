"""Remember the results of ONNX nodes that give only small constants, as arithmetic on shapes does.

Each layer of a transformer repeats those nodes, and each new input shape needs them all again.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from onert_core.formats.onnx.body import SMALL_BYTES, Body
from onert_core.formats.onnx.source import SourceNode, Subgraph
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.util.recent import Recent

_Convert: TypeAlias = Callable[[SourceNode, Body, Sequence[Symbol]], list[Symbol]]

_known = Recent[list[Value]](1024)


def convert_or_recall(
    convert: _Convert, source: SourceNode, body: Body, arguments: Sequence[Symbol]
) -> list[Symbol]:
    """Call `convert`, unless an equal node has turned equal arguments into constants."""
    key = _key(source, arguments)
    if not (known := _known.get(key)):
        results = convert(source, body, arguments)
        if not key or any(x.data is None or x.data.nbytes > SMALL_BYTES for x in results):
            return results
        # A view could keep a whole model in memory, so the data are copied.
        copies = [body.constant(x.known().copy(), x.kind, x.value.quantization) for x in results]
        known = _known.remember(key, [x.value for x in copies])
    return [Symbol(body, value) for value in known]


def _key(source: SourceNode, arguments: Sequence[Symbol]) -> Hashable:
    """All that a converter can read, or None if some of it is costly to compare."""
    operands = []
    for x in arguments:
        if x.value.quantization or (x.data is not None and x.data.nbytes > SMALL_BYTES):
            return None
        operands.append((x.kind, x.shape, x.data is not None and x.data.tobytes()))
    if source.function or any(isinstance(a, Value | Subgraph) for a in source.attributes.values()):
        return None
    given = [tuple(map(bool, names)) for names in (source.proto.input, source.proto.output)]
    settings = repr(source.attributes), source.signed_codes  # As text, 0.0 and -0.0 differ.
    return source.op_id, source.opset, source.result_kinds, *settings, *given, *operands
