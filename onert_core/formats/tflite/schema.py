"""Use Circle's generated classes to read and write both Circle and TFLite files."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from onert_core.formats.tflite import fields
from onert_core.formats.tflite.table import Table
from onert_core.util.errors import Unsupported

PACKAGE = "circle_schema.v0_10.circle"
SCHEMA_VERSION = 3


@cache
def module(name: str) -> ModuleType:
    """Load one generated module. Importing its package would load all 190 of them."""
    spec = importlib.util.spec_from_file_location(f"{PACKAGE}.{name}", _folder() / f"{name}.py")
    assert spec and spec.loader
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded


@cache
def _folder() -> Path:
    top, *folders = PACKAGE.split(".")
    package = importlib.util.find_spec(top)
    assert package and package.origin
    return Path(package.origin).parent.joinpath(*folders)


def view(name: str, buffer: memoryview, position: int) -> Any:
    """Read a table through its generated class."""
    reader = getattr(module(name), name)()
    reader.Init(buffer, position)
    return reader


def new(name: str, /, **fields: Any) -> Any:
    """Make a table to write. The fields have their camelCase names."""
    table = getattr(module(name), f"{name}T")()
    vars(table).update(fields)
    return table


@cache
def codes(enum: str) -> Mapping[str, int]:
    return {k: v for k, v in vars(getattr(module(enum), enum)).items() if not k.startswith("_")}


@cache
def names(enum: str) -> Mapping[int, str]:
    return {code: name for name, code in codes(enum).items()}


def integers(vector: Any) -> list[int]:
    """Make a list from the result of an `...AsNumpy` accessor, which is 0 for an absent vector."""
    return [] if isinstance(vector, int) else vector.tolist()


def builtin_name(operator_code: Table) -> str:
    """Return the name of the builtin op in an `OperatorCode`. It is CUSTOM for a custom op."""
    # A file may set only one of the two fields. LiteRT takes the greater one, but Circle's own ops
    # have negative codes.
    new = operator_code.number(fields.OperatorCode.BUILTIN_CODE, "i")
    old = operator_code.number(fields.OperatorCode.DEPRECATED_BUILTIN_CODE, "b")
    number = max(new, old) if min(new, old) >= 0 else new or old
    return names("BuiltinOperator").get(number, f"builtin code {number}")


def first_unknown_slot(name: str, table: Table) -> int | None:
    """Return the number of the first field that a table sets but our schema does not have."""
    known = _slot_count(name)
    return next((slot for slot in range(known, known + 8) if table.offsets[slot]), None)


@cache
def _slot_count(name: str) -> int:
    counts: list[int] = []
    module(name).Start(SimpleNamespace(StartObject=counts.append))
    return counts[0]


@dataclass(frozen=True, eq=False)
class Dialect:
    """The parts of the schema in which TFLite and Circle differ."""

    name: str
    identifier: bytes
    own_types: Mapping[str, int]
    quantization_details: Mapping[str, int]
    last_tensor_field: str
    """The name of a tensor's field after `variant_tensors`. We cannot use a tensor that sets it."""
    last_tensor_field_type: str
    """That field's type, as a format character of `struct`."""

    def type_codes(self) -> Mapping[str, int]:
        shared = {name: code for name, code in codes("TensorType").items() if code >= 0}
        return {**shared, **self.own_types}

    def type_code(self, name: str) -> int:
        if name not in self.type_codes():
            raise Unsupported(f"a .{self.name} file cannot hold the type {name}.")
        return self.type_codes()[name]

    def type_name(self, code: int) -> str:
        return _type_names(self).get(code, f"number {code}")


@cache
def _type_names(dialect: Dialect) -> Mapping[int, str]:
    return {code: name for name, code in dialect.type_codes().items()}


TFLITE = Dialect(
    "tflite",
    b"TFL3",
    {"INT2": 19, "UINT4": 20, "FLOAT8_E4M3FN": 21, "FLOAT8_E5M2": 22},
    {"custom": 1, "blockwise": 2, "multi-axis": 3},
    "external_buffer",
    "I",
)
CIRCLE = Dialect(
    "circle",
    b"CIR0",
    {"UINT4": -1, "MXFP4": -6, "MXINT8": -7}
    | {"GGML_Q4_0": -2, "GGML_Q4_1": -3, "GGML_Q8_0": -4, "GGML_Q8_1": -5},
    {"custom": 1, "MX": 2, "blockwise": 3},
    "compression_type",
    "b",
)
DIALECTS = (TFLITE, CIRCLE)


def find_dialect(head: bytes) -> Dialect | None:
    """Return the dialect of a file that starts with these bytes, if it has one."""
    return next((dialect for dialect in DIALECTS if head[4:8] == dialect.identifier), None)
