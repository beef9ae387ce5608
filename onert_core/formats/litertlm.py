"""Read the language model in a `.litertlm` file. It also holds a tokenizer, which is skipped."""

import struct

from onert_core.dtypes import Array
from onert_core.formats.tflite.reader import read_flatbuffer
from onert_core.formats.tflite.table import DAMAGE, Table
from onert_core.ir.graph import Model
from onert_core.util.errors import ModelError, Unsupported
from onert_core.util.wording import printable

MAGIC = b"LITERTLM"

_MAJOR_VERSION = 1
_PREFIX = struct.Struct("<8sI12xQ")  # the magic, the major version, and the end of the header

# The numbers of fields and types are those of LiteRT-LM's litertlm_header_schema.fbs.
_SECTION_METADATA = 1  # of LiteRTLMMetaData
_OBJECTS = 0  # of SectionMetadata
_ITEMS, _BEGIN, _END, _DATA_TYPE = range(4)  # of SectionObject
_KEY, _VALUE_TYPE, _VALUE = range(3)  # of KeyValuePair
_TFLITE_MODEL, _STRING_VALUE = 3, 9

_LANGUAGE_MODEL = "tf_lite_prefill_decode"


def read_litertlm(content: Array, source: str) -> Model:
    try:
        _, version, header_end = _PREFIX.unpack_from(content.data)
        if version != _MAJOR_VERSION:
            raise Unsupported(
                f"it is a .litertlm file of version {version}, and only {_MAJOR_VERSION} is known."
            )
        section = _language_model(Table.root(content[_PREFIX.size : header_end]))
        begin, end = section.number(_BEGIN, "Q"), section.number(_END, "Q")
        if not begin < end <= content.size:
            raise ValueError("the section ends outside the file")
    except DAMAGE as error:
        raise ModelError(
            f"the file is cut off or damaged: its header points outside its {content.size:,} "
            "bytes. Copy or download it again."
        ) from error
    return read_flatbuffer(content[begin:end], source)


def _language_model(header: Table) -> Table:
    """The only model, or among several the one with the prefill and decode signatures."""
    listing = header.table(_SECTION_METADATA)
    sections = listing.tables(_OBJECTS) if listing else ()
    models = [each for each in sections if each.number(_DATA_TYPE, "B") == _TFLITE_MODEL]
    if not models:
        raise ModelError("this .litertlm file holds no TFLite model.")
    chosen = [each for each in models if len(models) == 1 or _model_type(each) == _LANGUAGE_MODEL]
    if len(chosen) != 1:
        types = printable(", ".join(map(_model_type, models[:16])))
        raise Unsupported(
            f"it holds {len(models)} models ({types}), but not exactly one {_LANGUAGE_MODEL}. "
            "Extract the one to run as a .tflite file."
        )
    return chosen[0]


def _model_type(section: Table) -> str:
    for item in section.tables(_ITEMS):
        is_text = item.number(_VALUE_TYPE, "B") == _STRING_VALUE
        if item.text(_KEY) == "model_type" and is_text and (value := item.table(_VALUE)):
            return value.text(0).lower()
    return "unnamed"
