"""What TFLite's optional metadata say about preparing inputs and naming classes."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from flatbuffers.number_types import Float32Flags, Uint8Flags, Uint32Flags
from flatbuffers.table import Table

from onert_core.dtypes import Array
from onert_core.formats.tflite import schema
from onert_core.ir.graph import Value
from onert_core.ir.metadata import InputMetadata
from onert_core.util.files import decode_text

# Field numbers in TFLite's metadata_schema.fbs. The packages that ship its generated classes
# (mediapipe, tflite-support) pin flatbuffers or protobuf, and need OpenCV or an old Python.
_SUBGRAPH_METADATA = 3  # of ModelMetadata
_INPUT_TENSOR_METADATA = 2  # of SubGraphMetadata
_CONTENT, _PROCESS_UNITS = 3, 4  # of TensorMetadata
_UNION_TYPE, _UNION_VALUE = 0, 1  # of Content and of ProcessUnit
_MEAN, _STD = 0, 1  # of NormalizationOptions
_SAMPLE_RATE, _CHANNELS = 0, 1  # of AudioProperties
_NORMALIZATION_OPTIONS, _AUDIO_PROPERTIES = 1, 4  # types in the two unions

_LARGEST_LABEL_FILE = 16 << 20
_MOST_CHANNELS = 1024


def packed_texts(path: Path) -> dict[str, str]:
    """Each text file in the zip that is appended to a model, by name."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return {
                entry.filename: decode_text(archive.read(entry))
                for entry in archive.infolist()
                if entry.filename.endswith(".txt") and entry.file_size <= _LARGEST_LABEL_FILE
            }
    except (zipfile.BadZipFile, OSError, RuntimeError):
        return {}


def input_metadata(content: Array, inputs: Sequence[Value]) -> dict[Value, InputMetadata]:
    """What a model file says about the `inputs` of its main graph."""
    try:
        return {value: _read(tensor) for value, tensor in zip(inputs, _inputs(content))}  # noqa: B905
    except schema.DAMAGE:  # damaged metadata do not stop the model from running
        return {}


def _inputs(content: Array) -> Iterator[Table]:
    model = schema.module("Model").Model.GetRootAs(content.data)
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() == b"TFLITE_METADATA":
            buffer = model.Buffers(entry.Buffer())
            stored = buffer.DataAsNumpy()
            if not buffer.DataLength():  # a large model keeps its buffers after the flatbuffer
                stored = content[buffer.Offset() :][: buffer.Size()]
            root = Table(stored.tobytes(), struct.unpack_from("<I", stored)[0])
            if main := next(_tables(root, _SUBGRAPH_METADATA), None):
                yield from _tables(main, _INPUT_TENSOR_METADATA)
            return


def _read(tensor: Table) -> InputMetadata:
    found = InputMetadata()
    for unit in _tables(tensor, _PROCESS_UNITS):
        if options := _union(unit, _NORMALIZATION_OPTIONS):
            found = InputMetadata(_floats(options, _MEAN), _floats(options, _STD))
    content = _table(tensor, _CONTENT)
    if content and (audio := _union(content, _AUDIO_PROPERTIES)):
        rate, channels = (
            audio.GetSlot(_slot(f), 0, Uint32Flags) for f in (_SAMPLE_RATE, _CHANNELS)
        )
        found = replace(found, sample_rate=rate, channels=min(channels, _MOST_CHANNELS))
    return found


def _slot(field: int) -> int:
    """Where a table's vtable holds the offset of this field."""
    return 4 + 2 * field


def _table(parent: Table, field: int) -> Table | None:
    offset = parent.Offset(_slot(field))
    return Table(parent.Bytes, parent.Indirect(parent.Pos + offset)) if offset else None


def _union(parent: Table, wanted_type: int) -> Table | None:
    matches = parent.GetSlot(_slot(_UNION_TYPE), 0, Uint8Flags) == wanted_type
    return _table(parent, _UNION_VALUE) if matches else None


def _tables(parent: Table, field: int) -> Iterator[Table]:
    if offset := parent.Offset(_slot(field)):
        for index in range(parent.VectorLen(offset)):
            yield Table(parent.Bytes, parent.Indirect(parent.Vector(offset) + 4 * index))


def _floats(table: Table, field: int) -> tuple[float, ...]:
    offset = table.Offset(_slot(field))
    return tuple(table.GetVectorAsNumpy(Float32Flags, offset).tolist()) if offset else ()
