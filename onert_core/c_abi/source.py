"""Write a node as C source, for a program that includes `onert_core.h`."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from onert_core.c_abi import structs
from onert_core.c_abi.structs import Field
from onert_core.ir.graph import Node, Value
from onert_core.params import params_of


def node_source(node: Node, name: str, data: Sequence[str | None] = ()) -> str:
    """Define `static oc_node NAME` with its tensors, options and parameters. Raises `Decline`.

    `name` is a C identifier. `data` has the C name of each input's array and then of each output's.
    The source needs `<math.h>`, for INFINITY.
    """
    structs.check_representable(node)
    values, params = (*node.inputs, *node.outputs), params_of(node)
    arrays = [*data, *[None] * (len(values) - len(data))]
    parts, tensors = [], []
    for position, (value, array) in enumerate(zip(values, arrays, strict=True)):
        lists = _tensor_lists(value)
        parts += [_array(f"{name}_{key}{position}", items) for key, items in lists.items()]
        members = _members(structs.tensor_fields(value))
        members += [f".{key} = {name}_{key}{position}" for key in lists]
        members += [f".data = (void *){array}"] if array else []
        tensors.append(_braced(members, "    "))
    parts.append(f"static const oc_tensor {name}_tensors[] = {{\n    " + ",\n    ".join(tensors))
    parts[-1] += "\n};"
    members = [f".op = {string_literal(node.op)}"]
    members += [f".input_count = {len(node.inputs)}", f".output_count = {len(node.outputs)}"]
    members += [f".inputs = {name}_tensors", f".outputs = {name}_tensors + {len(node.inputs)}"]
    if options := structs.option_fields(node.options):
        declared = " ".join(f"{field.c_type} {field.name};" for field in options)
        is_builtin = type(node.options) in structs.specs_with_options()
        struct = structs.options_struct(type(node.options))
        struct = struct if is_builtin else f"struct {{ {declared} }}"
        parts.append(f"static const {struct} {name}_options = {_braced(_members(options))};")
        members.append(f".options = &{name}_options")
    numbers = _members(structs.param_fields(params))
    for key in ("multipliers", "shifts") if params.channels else ():
        parts.append(_array(f"{name}_{key}", getattr(params, key)))
        numbers.append(f".{key} = {name}_{key}")
    members += [f".params{member}" for member in numbers]
    return "\n".join([*parts, f"static oc_node {name} = {_braced(members)};"]) + "\n"


def string_literal(text: str) -> str:
    """`text` in C's quotes. It stays text whatever it holds, even inside a comment."""
    plain = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\?*' else b for b in text.encode())
    return '"' + "".join(c if isinstance(c, str) else f"\\{c:03o}" for c in plain) + '"'


def number_literal(number: Any) -> str:
    """An int32 or a float32 as C reads it back exactly."""
    if not isinstance(number, float):
        return "(-2147483647 - 1)" if number == -(2**31) else str(int(number))
    if math.isfinite(number):
        return f"{np.format_float_scientific(np.float32(number), trim='0')}f"
    return "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"


def _tensor_lists(value: Value | None) -> dict[str, list[Any]]:
    lists: dict[str, list[Any]] = {"shape": list(value.shape)} if value and value.rank else {}
    if value and value.quantization and np.size(value.scale):
        lists["scales"] = np.ravel(value.scale).tolist()
        lists["zero_points"] = np.ravel(value.zero_point).tolist()
    return lists


def _array(name: str, items: Sequence[Any]) -> str:
    c_type = "float" if isinstance(items[0], float) else "int32_t"
    return f"static const {c_type} {name}[] = {_braced(map(number_literal, items))};"


def _members(fields: Iterable[Field]) -> list[str]:
    """Designated initialisers. C sets the fields that are left out to 0."""
    return [f".{field.name} = {_literal(field.value)}" for field in fields if field.value]


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{{{len(value)}, {{{', '.join(map(number_literal, value))}}}}}"
    return string_literal(value) if isinstance(value, str) else number_literal(value)


def _braced(items: Iterable[str], indent: str = "") -> str:
    # A NUL stands for each space inside an item, so that lines break only between items.
    text = ", ".join(item.replace(" ", "\0") for item in items) or "0"
    lines = textwrap.wrap(text, 92, break_long_words=False, break_on_hyphens=False)
    return "{" + f"\n{indent}    ".join(lines).replace("\0", " ") + "}"
