"""What TFLite's optional metadata say about preparing inputs and naming classes."""

import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from flatbuffers.table import Table

from onert_core.dtypes import Array
from onert_core.formats.tflite import schema
from onert_core.formats.tflite.single import file_content
from onert_core.util.files import decode_text

# Field numbers in the metadata schema.
_SUBGRAPHS, _INPUTS, _PROCESS_UNITS = 3, 2, 4
_OPTIONS_TYPE, _OPTIONS, _NORMALIZATION = 0, 1, 1
_MEAN, _STD = 0, 1

_LARGEST_LABEL_FILE = 16 << 20


def packed_labels(path: Path) -> dict[str, list[str]]:
    """The lines of each text file in the zip that is appended to a model."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                entry.filename: decode_text(archive.read(entry)).splitlines()
                for entry in archive.infolist()
                if entry.filename.endswith(".txt") and entry.file_size <= _LARGEST_LABEL_FILE
            }
    except (zipfile.BadZipFile, OSError, RuntimeError):
        return {}


def normalizations(path: Path) -> dict[int, tuple[Array, Array]]:
    """The mean and standard deviation of pixels, by input position, where the model gives them."""
    if not path.is_file():
        return {}
    try:
        return dict(_normalizations(file_content(path)))
    except (struct.error, ValueError, TypeError):  # an nnpackage's zip, or damaged metadata
        return {}


def _normalizations(content: Array) -> Iterator[tuple[int, tuple[Array, Array]]]:
    model = schema.module("Model").Model.GetRootAs(content.data)
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() != b"TFLITE_METADATA":
            continue
        stored = bytes(model.Buffers(entry.Buffer()).DataAsNumpy())
        root = Table(stored, struct.unpack_from("<I", stored)[0])
        for subgraph in _tables(root, _SUBGRAPHS)[:1]:
            for position, tensor in enumerate(_tables(subgraph, _INPUTS)):
                for unit in _tables(tensor, _PROCESS_UNITS):
                    if stored[unit.Pos + _offset(unit, _OPTIONS_TYPE)] == _NORMALIZATION:
                        options = Table(stored, unit.Indirect(unit.Pos + _offset(unit, _OPTIONS)))
                        yield position, (_floats(options, _MEAN), _floats(options, _STD))


def _offset(table: Table, field: int) -> int:
    return table.Offset(4 + 2 * field)


def _tables(parent: Table, field: int) -> list[Table]:
    if not (offset := _offset(parent, field)):
        return []
    start, count = parent.Vector(offset), parent.VectorLen(offset)
    return [Table(parent.Bytes, parent.Indirect(start + 4 * index)) for index in range(count)]


def _floats(table: Table, field: int) -> Array:
    offset = _offset(table, field)
    return np.frombuffer(table.Bytes, "<f4", table.VectorLen(offset), table.Vector(offset))
