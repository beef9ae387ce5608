"""We read TFLite files with Circle's generated classes, so compare those with LiteRT's."""

import importlib.util
import re
from pathlib import Path

import pytest

from onert_core.formats.tflite import fields as our_fields
from onert_core.formats.tflite import schema

fb = pytest.importorskip("ai_edge_litert.schema_py_generated")

# The reader refuses a file that sets the first three, and does not need the others.
HANDLED = {
    ("BlockwiseQuantization", "BlockShape"),
    ("FullyConnectedOptions", "QuantSpec"),
    ("Tensor", "ExternalBuffer"),
    ("Model", "ExternalBufferGroups"),
    ("Model", "ExternalBuffers"),
    ("SubGraph", "DebugMetadataIndex"),
}


def tables(module):
    """The source of each generated reader class in a module."""
    source = Path(module.__file__).read_text()
    return dict(re.findall(r"^class (\w+)\(object\):\n(.*?)(?=^\S|\Z)", source, re.M | re.S))


def fields(source):
    """Each field's name, and its offset in the vtable, its number types and its default."""
    found = {}
    for name, body in re.findall(r"def (\w+)\(self(?:, j)?\):\n(.*?)(?=\n\n|\Z)", source, re.S):
        offset = re.search(r"Offset\((\d+)\)", body)
        if offset and not name.endswith(("Length", "IsNone", "AsNumpy")):
            found[name] = offset[1], re.findall(r"(\w+)Flags", body), body.split()[-1]
    return found


def test_every_field_has_litert_s_place_width_and_default():
    different, compared = set(), 0
    for table, source in tables(fb).items():
        if fields(source) and importlib.util.find_spec(f"{schema.PACKAGE}.{table}"):
            ours = fields(tables(schema.module(table))[table]).values()
            different |= {(table, name) for name, got in fields(source).items() if got not in ours}
            compared += len(ours)
    assert compared > 300
    assert different <= HANDLED


def test_the_fields_that_we_read_by_number_have_litert_s_numbers():
    theirs = tables(fb)
    for table, numbers in vars(our_fields).items():
        if isinstance(numbers, type):
            offsets = {name.upper(): got[0] for name, got in fields(theirs[table]).items()}
            for name, number in vars(numbers).items():
                if name.isupper():
                    assert offsets[name.replace("_", "")] == str(4 + 2 * number)
