"""Damaged ONNX files. Most stay valid protobufs, so that the damage reaches the converters."""

import random

import numpy as np
import onnx

from support import mutations, onnx_nodes, onnx_text

_NUMBERS = (0, 1, 1, 2, 3, 4, 7, -1, -2, -5, 2**20, 2**31, 2**63 - 1, -(2**63))
_OPS = sorted({schema.name for schema in onnx.defs.get_all_schemas()})


def seed_models():
    texts = (onnx_text.BRANCH, onnx_text.LOOP, onnx_text.SCAN, onnx_text.FUNCTIONS)
    drawn = (
        onnx_nodes.draw(family, seed)[0] for family in onnx_nodes.FAMILIES for seed in range(8)
    )
    return [model.SerializeToString() for model in (*map(onnx_text.parse, texts * 8), *drawn)]


def node_test_models():
    """ONNX's small node tests, with every input but the first stored as an initializer."""
    models = []
    for test in onnx_text.node_tests():
        model = onnx.ModelProto.FromString(test.model.SerializeToString())
        for given, array in list(zip(model.graph.input, test.data_sets[0][0], strict=False))[1:]:
            if isinstance(array, np.ndarray | np.generic):
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, given.name))
        if len(model.graph.node) < 8 and model.ByteSize() < 8192:
            models.append(model.SerializeToString())
    return models


def mutate(content: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.25:
        return mutations.mutate(content, rng)
    model = onnx.ModelProto.FromString(content)
    for _ in range(rng.choice((1, 1, 2, 3))):
        _change(*rng.choice(list(_fields(model))), rng)
    return model.SerializeToString()


def _fields(message):
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for inner in value if hasattr(value, "append") else [value]:
                yield from _fields(inner)


def _change(message, field, rng):
    old = getattr(message, field.name)
    if rng.random() < 0.1:
        message.ClearField(field.name)
    elif hasattr(old, "append"):
        position = rng.randrange(len(old))
        if field.message_type or rng.random() < 0.3:
            old.append(old[position]) if rng.random() < 0.5 else old.pop(position)
        else:
            old[position] = _other(old[position], field, rng)
    elif not field.message_type and not field.enum_type:
        setattr(message, field.name, _other(old, field, rng))


def _other(old, field, rng):
    if field.name == "op_type":
        return rng.choice(_OPS)
    if field.name == "raw_data" and len(old) >= 8:
        at = rng.randrange(len(old) // 8) * 8
        return old[:at] + np.int64(rng.choice(_NUMBERS)).tobytes() + old[at + 8 :]
    if isinstance(old, str | bytes):
        return old[: rng.randrange(len(old) + 1)]
    if isinstance(old, float):
        return rng.choice((0, -1, 1e30, np.inf, np.nan))
    is_wide = field.cpp_type == field.CPPTYPE_INT64 and field.name != "version"
    return rng.choice(_NUMBERS) if is_wide else rng.randrange(30)
