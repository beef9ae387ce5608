"""A node as the fields of the header's structs. Every field takes a multiple of 32 bits."""

import dataclasses
import re
import typing
import zlib
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from onert_core.dtypes import plain_kind
from onert_core.ir.graph import UNKNOWN, Node, Value
from onert_core.params import Params
from onert_core.spec.op import Op, option_types
from onert_core.spec.option_values import schema_enum
from onert_core.specs import builtin_specs
from onert_core.util.errors import Decline

TYPES = (
    *("none", "bool", "int2", "int4", "int8", "int16", "int32", "int64"),
    *("uint4", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
"""The element types, each at its number in the header."""

MAX_LIST = 32
MAX_TEXT = 32

_C_TYPES: Mapping[Any, str] = {
    int: "int32_t",
    bool: "int32_t",
    float: "float",
    str: "oc_text",
    tuple[int, ...]: "oc_ints",
    tuple[float, ...]: "oc_floats",
}


class Field(NamedTuple):
    name: str
    c_type: str
    """`int32_t`, `float`, `oc_text`, `oc_ints` or `oc_floats`."""
    value: Any


def check_representable(node: Node) -> None:
    """Raise `Decline` unless the header's structs can describe this node."""
    if node.is_composite:
        raise Decline("C kernels do not take composites")
    for value in filter(None, (*node.inputs, *node.outputs)):
        if plain_kind(value.kind) not in TYPES:
            raise Decline(f"C kernels do not take {value.kind} tensors")
        if UNKNOWN in value.shape:
            raise Decline("C kernels do not take a result whose shape depends on data")
        if max(value.size * value.dtype.itemsize, *value.shape, 0) >= 2**31:
            raise Decline("C kernels do not take tensors of 2 GiB or more")
    for name, c_type, option in option_fields(node.options):
        if c_type == "oc_text":
            fits = len(option.encode()) < MAX_TEXT
        else:
            items = option if isinstance(option, tuple) else [option]
            is_int32 = "float" in c_type or all(-(2**31) <= item < 2**31 for item in items)
            fits = is_int32 and len(items) <= MAX_LIST
        if not fits:
            raise Decline(f"its option {name} does not fit in C's {c_type}")


def tensor_fields(value: Value | None) -> list[Field]:
    """The numbers at the start of `oc_tensor`. An omitted input has zeros."""
    numbers: dict[str, Any] = dict.fromkeys(("type", "rank", "size", "bytes", "is_constant"), 0)
    numbers |= {"scale": 0.0, "zero_point": 0, "scale_count": 0, "scale_axis": 0, "block_size": 0}
    if value:
        numbers["type"] = TYPES.index(plain_kind(value.kind))
        numbers["rank"], numbers["size"] = value.rank, value.size
        numbers["bytes"] = value.size * value.dtype.itemsize
        numbers["is_constant"] = int(value.data is not None)
    if value and (quantization := value.quantization):
        numbers["scale_count"] = np.size(quantization.scale)
        if quantization.axis is None:
            numbers["scale"], numbers["zero_point"] = quantization.scale, quantization.zero_point
        else:
            numbers["scale_axis"] = quantization.axis
            numbers["block_size"] = quantization.block_size or 0
    return [Field(k, "float" if k == "scale" else "int32_t", n) for k, n in numbers.items()]


def param_fields(params: Params) -> list[Field]:
    """The numbers at the start of `oc_params`, before its two pointers."""
    numbers = (field for field in dataclasses.fields(Params) if field.type in (int, float))
    return [Field(f.name, _C_TYPES[f.type], getattr(params, f.name)) for f in numbers]


def option_fields(options: Op) -> list[Field]:
    """The fields of the op's options struct, with enums as their numbers."""
    fields = []
    for name, hint in option_types(type(options)).items():
        value = getattr(options, name)
        if schema_enum(hint) == "TensorType":
            value = TYPES.index(value.lower()) if value.lower() in TYPES else 0
        elif enum := schema_enum(hint):
            known = enums().get(enum, ())
            value = (known if value in known else _choices(hint)).index(value)
        fields.append(Field(name, c_type_of(hint), value))
    return fields


def c_type_of(hint: Any) -> str:
    """The C type of an option with this annotation."""
    if not schema_enum(hint) and hint not in _C_TYPES:
        raise Decline(f"C kernels do not take an option of the type {hint}")
    return "int32_t" if schema_enum(hint) else _C_TYPES[hint]


@cache
def enums() -> Mapping[str, tuple[str, ...]]:
    """The values of each enum in the built-in ops' options, each at its number in the header."""
    hints = [hint for spec in specs_with_options() for hint in option_types(spec).values()]
    found: dict[str, tuple[str, ...]] = {}
    for hint in sorted(filter(schema_enum, hints), key=lambda hint: -len(_choices(hint))):
        if (name := hint.__metadata__[0]) != "TensorType":
            found[name] = tuple(dict.fromkeys((*found.get(name, ()), *_choices(hint))))
    return dict(sorted(found.items()))


def specs_with_options() -> list[type[Op]]:
    """The built-in ops that have an options struct in the header."""
    specs = (s for s in builtin_specs().values() if not s.run_by_core and not s.is_composite)
    return [spec for spec in specs if option_types(spec)]


def options_struct(spec: type[Op]) -> str:
    """The name of an op's options struct, such as `oc_conv_2d_options`."""
    return f"oc_{re.sub(r'[^a-z0-9]+', '_', spec.name.lower())}_options"


@cache
def layout_checksum() -> int:
    """Changes whenever a generated struct or enum does, so that an outdated build is refused."""
    options = [
        (spec.name, [(name, c_type_of(hint)) for name, hint in option_types(spec).items()])
        for spec in specs_with_options()
    ]
    params = [(name, c_type) for name, c_type, _ in param_fields(Params())]
    return zlib.crc32(repr((TYPES, enums(), options, params)).encode())


def _choices(hint: Any) -> tuple[str, ...]:
    return typing.get_args(hint.__origin__)
