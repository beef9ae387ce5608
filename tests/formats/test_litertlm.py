"""Files are built here as LiteRT-LM's litertlm_header_schema.fbs describes them."""

import struct

import flatbuffers
import numpy as np
import pytest

import onert_core as oc
from support import constant, fed, model_bytes, node

BLOCK, MODEL, TOKENIZER = 16 << 10, 3, 4


def adding(number):
    return model_bytes([node("ADD", fed("float32", (1,)), constant([number]))])


def container(*sections, version=1):
    """Each section is its data type, its model type and its bytes."""
    builder = flatbuffers.Builder()

    def table(*fields):
        builder.StartObject(len(fields))
        for slot, (kind, value) in enumerate(fields):
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return "UOffsetTRelative", builder.EndObject()

    def text(value):
        return "UOffsetTRelative", builder.CreateString(value)

    def vector(tables):
        builder.StartVector(4, len(tables), 4)
        for _, offset in reversed(tables):
            builder.PrependUOffsetTRelative(offset)
        return "UOffsetTRelative", builder.EndVector()

    objects = []
    for number, (data_type, model_type, data) in enumerate(sections, 1):
        items = vector([table(text("model_type"), ("Uint8", 9), table(text(model_type)))])
        span = ("Uint64", number * BLOCK), ("Uint64", number * BLOCK + len(data))
        objects.append(table(items, *span, ("Uint8", data_type)))
    builder.Finish(table(table(vector([])), table(vector(objects)))[1])
    header = bytes(builder.Output())
    prefix = b"LITERTLM" + struct.pack("<4IQ", version, 0, 0, 0, 32 + len(header))
    *padded, last = prefix + header, *(data for *_, data in sections)
    return b"".join(part.ljust(BLOCK, b"\0") for part in padded) + last


ONE = container((TOKENIZER, "", b"words"), (MODEL, "any", adding(7)))
SEVERAL = container(
    (MODEL, "tf_lite_embedder", adding(1)), (MODEL, "TF_LITE_PREFILL_DECODE", adding(7))
)


@pytest.mark.parametrize("content", [ONE, SEVERAL], ids=["one", "several"])
def test_the_language_model_runs(content):
    assert oc.Runner(content, "cpu_numpy").run([np.float32([1])])[0] == [8]
    assert len(oc.Interpreter(model_content=content).get_input_details()) == 1


REFUSED = {
    "cut off": ONE[:-1],
    "cut off or damaged": ONE[:40],
    "no TFLite model": container((TOKENIZER, "", b"words")),
    "version 2": container((MODEL, "any", adding(7)), version=2),
    r"2 models \(a, b\)": container((MODEL, "a", adding(1)), (MODEL, "b", adding(2))),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_cannot_be_run_is_refused_with_the_cause(message):
    with pytest.raises(oc.Error, match=message):
        oc.Runner(REFUSED[message])
