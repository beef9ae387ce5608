"""The thin layer that lets Circle's generated classes read and write TFLite files too."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

from onert_core.util.errors import Unsupported

SCHEMA_VERSION = 3


@cache
def module(name: str) -> ModuleType:
    return importlib.import_module(f"circle_schema.v0_10.circle.{name}")


def view(name: str, table: Any) -> Any:
    """Read a union's untyped table as the table `name`."""
    reader = getattr(module(name), name)()
    reader.Init(table.Bytes, table.Pos)
    return reader


def new(name: str, /, **fields: Any) -> Any:
    """A table to write, with fields under their camelCase names."""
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
    """What an `...AsNumpy` accessor gave, which is 0 for an absent vector."""
    return [] if isinstance(vector, int) else vector.tolist()


def text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")


def has_field(reader: Any, slot: int) -> bool:
    return bool(reader._tab.Offset(4 + 2 * slot))


def first_unknown_slot(name: str, reader: Any) -> int | None:
    """The first field that is set in a table but is newer than our schema."""
    known = _slot_count(name)
    return next((slot for slot in range(known, known + 8) if has_field(reader, slot)), None)


@cache
def _slot_count(name: str) -> int:
    counts: list[int] = []
    module(name).Start(SimpleNamespace(StartObject=counts.append))
    return counts[0]


@dataclass(frozen=True, eq=False)
class Dialect:
    """Where TFLite and Circle differ."""

    name: str
    identifier: bytes
    own_types: Mapping[str, int]
    quantization_details: Mapping[str, int]
    last_tensor_field: str
    """What the field after a tensor's `variant_tensors` means. We read neither meaning."""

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
)
CIRCLE = Dialect(
    "circle",
    b"CIR0",
    {"UINT4": -1, "MXFP4": -6, "MXINT8": -7}
    | {"GGML_Q4_0": -2, "GGML_Q4_1": -3, "GGML_Q8_0": -4, "GGML_Q8_1": -5},
    {"custom": 1, "MX": 2, "blockwise": 3},
    "compression_type",
)
DIALECTS = (TFLITE, CIRCLE)
