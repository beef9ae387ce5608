"""Convert between an op's options table in a file and the fields of its spec."""

import typing
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from onert_core.formats.tflite import fields, schema
from onert_core.formats.tflite.op_layout import OPTIONS_UNIONS, options_table
from onert_core.formats.tflite.table import Table
from onert_core.spec.op import Op, option_types
from onert_core.spec.option_values import schema_enum
from onert_core.util.errors import ModelError, Unsupported

# Options whose names in our specs differ from those in Circle's schema.
_SCHEMA_NAMES = {
    ("BatchMatMulOptions", "adj_x"): "adjointLhs",
    ("BatchMatMulOptions", "adj_y"): "adjointRhs",
    ("StableHLOCompositeOptions", "composite_name"): "name",
    ("StableHLOCompositeOptions", "composite_version"): "version",
}
_NEWER_FIELDS = {("FullyConnectedOptions", 5): "quant_spec"}
_UNION_FIELDS = {
    "BuiltinOptions": (fields.Operator.BUILTIN_OPTIONS_TYPE, fields.Operator.BUILTIN_OPTIONS),
    "BuiltinOptions2": (fields.Operator.BUILTIN_OPTIONS_2_TYPE, fields.Operator.BUILTIN_OPTIONS_2),
}


def lacks_table(spec: type[Op], operator: Table) -> bool:
    """Whether the op has options, but the file gives no table of them."""
    table = options_table(spec.name)
    return table is not None and bool(option_types(spec)) and _find_table(table, operator) is None


class OptionsReader:
    """Most ops of a model repeat another's options. Those share one `Op`, which is read once."""

    def __init__(self, dialect: schema.Dialect) -> None:
        self._dialect = dialect
        self._known: dict[object, Op] = {}

    def read(self, spec: type[Op], operator: Table) -> Op:
        table = options_table(spec.name) if option_types(spec) else None
        found = _find_table(table, operator) if table else None
        key: object = spec
        if table and found:
            last = max(found.offsets)
            if last and (_has_vectors(table) or last >= found.size):  # its own bytes are not all
                return _read_options(spec, table, found, self._dialect)
            own = found.buffer[found.position + 4 : found.position + found.size]
            key = spec, found.offsets, bytes(own)
        if key not in self._known:
            self._known[key] = _read_options(spec, table, found, self._dialect) if table else spec()
        return self._known[key]


@cache
def _has_vectors(table: str) -> bool:
    return None in vars(schema.new(table)).values()


def _read_options(spec: type[Op], table: str, found: Table | None, dialect: schema.Dialect) -> Op:
    stored = schema.new(table)
    if found is None:
        # Without a table, LiteRT sets every field to zero. It does not use the schema's defaults.
        vars(stored).update({key: 0 for key, default in vars(stored).items() if default})
    elif (slot := schema.first_unknown_slot(table, found)) is not None:
        field = _NEWER_FIELDS.get((table, slot), f"field number {slot}")
        raise Unsupported(f"its {table} set {field}, which onert-core cannot read.")
    else:
        stored = type(stored).InitFromObj(schema.view(table, found.buffer, found.position))
    values = {}
    for key, hint in option_types(spec).items():
        value = getattr(stored, _attribute(table, key, stored), None)
        if value is not None:
            values[key] = _from_stored(key, value, hint, dialect)
    return spec(**values)


def write_options(options: Op, dialect: schema.Dialect) -> Mapping[str, Any]:
    """Return the fields of an `Operator` that hold these options."""
    if (table := options_table(options.name)) is None:
        return {}
    stored = schema.new(table)
    for key, hint in option_types(type(options)).items():
        attribute = _attribute(table, key, stored)
        if hasattr(stored, attribute):  # A file gives the other options by results or subgraphs.
            setattr(stored, attribute, _to_stored(getattr(options, key), hint, dialect))
    union = _union(table)
    field = "b" + union[1:]
    return {field: stored, f"{field}Type": schema.codes(union)[table]}


@cache
def _union(table: str) -> str:
    return next(union for union in OPTIONS_UNIONS if table in schema.codes(union))


def _find_table(table: str, operator: Table) -> Table | None:
    union = _union(table)
    type_field, value_field = _UNION_FIELDS[union]
    matches = operator.number(type_field, "B") == schema.codes(union)[table]
    return operator.table(value_field) if matches else None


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
