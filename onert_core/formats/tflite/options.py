"""Between an op's options table in a file and the fields of its spec."""

import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

from onert_core.formats.tflite import schema
from onert_core.spec.op import Op, option_types, schema_enum
from onert_core.util.errors import ModelError, Unsupported

_UNIONS = ("BuiltinOptions", "BuiltinOptions2")

# Specs use TFLite's names, and keep `name` for the op's own.
_SCHEMA_NAMES = {
    ("BatchMatMulOptions", "adj_x"): "adjointLhs",
    ("BatchMatMulOptions", "adj_y"): "adjointRhs",
    ("StableHLOCompositeOptions", "composite_name"): "name",
}
_NEWER_FIELDS = {("FullyConnectedOptions", 5): "quant_spec"}


def lacks_table(spec: type[Op], operator: Any) -> bool:
    """Whether the op has options but the file gives no table of them."""
    return bool(spec.table and option_types(spec)) and _find_table(spec, operator) is None


def read_options(spec: type[Op], operator: Any, dialect: schema.Dialect) -> Op:
    if spec.table is None or not option_types(spec):
        return spec()
    stored = schema.new(spec.table)  # without a table, runtimes use the schema's defaults
    if (reader := _find_table(spec, operator)) is not None:
        if (slot := schema.first_unknown_slot(spec.table, reader)) is not None:
            field = _NEWER_FIELDS.get((spec.table, slot), f"field number {slot}")
            raise Unsupported(f"its {spec.table} set {field}, which onert-core cannot read.")
        stored = type(stored).InitFromObj(reader)
    values = {}
    for key, hint in option_types(spec).items():
        value = getattr(stored, _attribute(spec.table, key, stored), None)
        if value is not None:
            values[key] = _from_stored(key, value, hint, dialect)
    return spec(**values)


def write_options(options: Op, dialect: schema.Dialect) -> Mapping[str, Any]:
    """The fields of an `Operator` that hold these options."""
    if options.table is None:
        return {}
    stored = schema.new(options.table)
    for key, hint in option_types(type(options)).items():
        attribute = _attribute(options.table, key, stored)
        if hasattr(stored, attribute):  # a file states the others through results or bodies
            setattr(stored, attribute, _to_stored(getattr(options, key), hint, dialect))
    union = _union(options.table)
    field = "b" + union[1:]
    return {field: stored, f"{field}Type": schema.codes(union)[options.table]}


def _union(table: str) -> str:
    return next(union for union in _UNIONS if table in schema.codes(union))


def _find_table(spec: type[Op], operator: Any) -> Any:
    assert spec.table is not None
    union = _union(spec.table)
    if getattr(operator, f"{union}Type")() != schema.codes(union)[spec.table]:
        return None
    table = getattr(operator, union)()
    return None if table is None else schema.view(spec.table, table)


def _attribute(table: str, key: str, stored: Any) -> str:
    squashed = key.replace("_", "").lower()
    matching = (name for name in vars(stored) if name.lower() == squashed)
    return _SCHEMA_NAMES.get((table, key)) or next(matching, key)


def _from_stored(key: str, value: Any, hint: Any, dialect: schema.Dialect) -> Any:
    enum = schema_enum(hint)
    if enum == "TensorType":
        return dialect.type_name(value)
    if enum:
        if value not in schema.names(enum):
            raise ModelError(f"its {key} is {value}, which is no {enum} that the schema knows.")
        return schema.names(enum)[value]
    if isinstance(value, np.ndarray):
        return value.tobytes() if hint is bytes else value.tolist()
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _to_stored(value: Any, hint: Any, dialect: schema.Dialect) -> Any:
    if enum := schema_enum(hint):
        return dialect.type_code(value) if enum == "TensorType" else schema.codes(enum)[value]
    return list(value) if hint is bytes or typing.get_origin(hint) is tuple else value
