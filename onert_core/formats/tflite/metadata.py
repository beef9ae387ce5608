"""What TFLite's optional metadata say about preparing inputs and naming classes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onert_core.dtypes import Array
from onert_core.formats.tflite import fields
from onert_core.formats.tflite.table import DAMAGE, Table
from onert_core.formats.tflite.tensors import Constants
from onert_core.ir.graph import Value
from onert_core.ir.metadata import InputMetadata
from onert_core.util.errors import ModelError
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
    except (*DAMAGE, ModelError):  # damaged metadata do not stop the model from running
        return {}


def _inputs(content: Array) -> Iterator[Table]:
    model = Table.root(content)
    for entry in model.tables(fields.Model.METADATA):
        if entry.text(fields.Metadata.NAME) == "TFLITE_METADATA":
            constants = Constants(content, model.tables(fields.Model.BUFFERS))
            root = Table.root(constants.raw(entry.number(fields.Metadata.BUFFER, "I")))
            if subgraphs := root.tables(_SUBGRAPH_METADATA):
                yield from subgraphs[0].tables(_INPUT_TENSOR_METADATA)
            return


def _read(tensor: Table) -> InputMetadata:
    found = InputMetadata()
    for unit in tensor.tables(_PROCESS_UNITS):
        if options := _union(unit, _NORMALIZATION_OPTIONS):
            found = InputMetadata(_floats(options, _MEAN), _floats(options, _STD))
    content = tensor.table(_CONTENT)
    if content and (audio := _union(content, _AUDIO_PROPERTIES)):
        rate, channels = audio.number(_SAMPLE_RATE, "I"), audio.number(_CHANNELS, "I")
        found = found._replace(sample_rate=rate, channels=min(channels, _MOST_CHANNELS))
    return found


def _union(parent: Table, wanted_type: int) -> Table | None:
    return parent.table(_UNION_VALUE) if parent.number(_UNION_TYPE, "B") == wanted_type else None


def _floats(table: Table, field: int) -> tuple[float, ...]:
    return tuple(table.array(field, "f").tolist())
