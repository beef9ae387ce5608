"""Small models with signatures and state, built with LiteRT's own schema classes."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def table(kind, /, **fields):
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


def tensor(shape, kind="FLOAT32", data=None, **fields):
    """A -1 in `shape` marks an axis that may be resized."""
    sizes, signature = [abs(size) for size in shape], list(shape) if -1 in shape else None
    kind = getattr(schema.TensorType, kind)
    return table("Tensor", shape=sizes, shapeSignature=signature, type=kind, data=data, **fields)


def model(*subgraphs):
    """Each subgraph is (tensors, ops, inputs, outputs), and gets the signature `s0`, `s1`, ...

    An op is (name, inputs, outputs), and may have an options table as a fourth item.
    """
    root = table("Model", version=3, buffers=[table("Buffer")])
    root.operatorCodes, root.subgraphs, root.signatureDefs = [], [], []
    for number, (tensors, ops, inputs, outputs) in enumerate(subgraphs):
        for index, each in enumerate(tensors):
            each.name = f"t{index}"
            if each.data is not None:
                each.buffer = len(root.buffers)
                root.buffers.append(table("Buffer", data=each.data.ravel().view(np.uint8)))
        operators = [_operator(root, *op) for op in ops]
        graph = table("SubGraph", tensors=tensors, operators=operators)
        graph.inputs, graph.outputs = inputs, outputs
        signature = table("SignatureDef", signatureKey=f"s{number}", subgraphIndex=number)
        signature.inputs = [table("TensorMap", name=f"x{i}", tensorIndex=i) for i in inputs]
        signature.outputs = [table("TensorMap", name=f"y{i}", tensorIndex=i) for i in outputs]
        root.subgraphs.append(graph)
        root.signatureDefs.append(signature)
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _operator(root, name, inputs, outputs, options=None):
    code = getattr(schema.BuiltinOperator, name)
    made = table("Operator", opcodeIndex=len(root.operatorCodes), inputs=inputs, outputs=outputs)
    root.operatorCodes.append(
        table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127))
    )
    if options:
        made.builtinOptions = options
        made.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
    return made


def chain():
    """abs(-x), reshaped to the shape of x. Tensors 1 to 3 are inner results."""
    tensors = [tensor([1, -1]) for _ in range(3)] + [tensor([2], "INT32"), tensor([1, -1])]
    ops = [
        ("NEG", [0], [1]),
        ("ABS", [1], [2]),
        ("SHAPE", [0], [3], table("ShapeOptions", outType=schema.TensorType.INT32)),
        ("RESHAPE", [2, 3], [4]),
    ]
    return tensors, ops, [0], [4]


def running_sum():
    """y[t] = x[t] + y[t - 1]. The variable tensor 4 keeps the sum."""
    one = np.float32([1])
    weights = [tensor([1, 1], data=one), tensor([1, 1], data=one), tensor([1], data=one * 0)]
    tensors = [tensor([1, -1, 1]), *weights, tensor([1, 1], isVariable=True), tensor([1, -1, 1])]
    op = ("UNIDIRECTIONAL_SEQUENCE_RNN", [0, 1, 2, 3, 4], [5], table("SequenceRNNOptions"))
    return tensors, [op], [0], [5]


def broadcast_add():
    """The sum of two inputs, and its total as a tensor of rank 0."""
    tensors = [tensor([2]), tensor([2]), tensor([2]), tensor([1], "INT32", np.int32([0]))]
    ops = [
        ("ADD", [0, 1], [2], table("AddOptions")),
        ("SUM", [2, 3], [4], table("ReducerOptions")),
    ]
    return [*tensors, tensor([])], ops, [0, 1], [2, 4]


def gather(kind="FLOAT32"):
    tensors = [tensor([4], kind), tensor([1], "INT32"), tensor([1], kind)]
    return tensors, [("GATHER", [0, 1], [2], table("GatherOptions"))], [0, 1], [2]


def store_and_load():
    """Two subgraphs: one assigns a resource variable, and the other adds it to its input."""

    def handle():
        return "VAR_HANDLE", [], [1], table("VarHandleOptions", container="", sharedName="v")

    def tensors():
        return [tensor([2]), tensor([], "RESOURCE"), tensor([2]), tensor([2])]

    store = [handle(), ("ASSIGN_VARIABLE", [1, 0], []), ("NEG", [0], [3])]
    load = [handle(), ("READ_VARIABLE", [1], [2]), ("ADD", [0, 2], [3], table("AddOptions"))]
    return (tensors(), store, [0], [3]), (tensors(), load, [0], [3])
