"""A vector as a C99 header, whose node a kernel for `onert_core.h` can run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.c_abi.source import node_source, number_literal, string_literal
from onert_core.dtypes import Array
from onert_core.verify.vectors.vector import Vector, flat_numbers

_VECTOR_TYPE = """\
#ifndef OC_VECTOR_FORMAT
#define OC_VECTOR_FORMAT 1
typedef struct {
    const char *name; /* The case's folder. */
    oc_node *node;    /* Its inputs are filled in. A kernel writes its outputs. */
    /* For each output: its expected values, and the least and the greatest legal ones. */
    const void *const *expected;
    const void *const *low;
    const void *const *high;
} oc_vector;
#ifdef __GNUC__
#define OC_MAYBE_UNUSED __attribute__((unused))
#else
#define OC_MAYBE_UNUSED
#endif
#endif
"""
_BYTES_PER_LINE = 16


def case_header(vector: Vector, folder: str, include: str = "onert_core.h") -> str:
    """Define the `oc_vector` called `case_FOLDER`. Raises `Decline` if C cannot hold the node.

    `folder` has only letters, digits and underscores.
    """
    name, node = f"case_{folder}", vector.node
    inputs = [None if a is None else f"{name}_input{i}" for i, a in enumerate(vector.inputs)]
    outputs = [f"{name}_output{position}" for position in range(len(node.outputs))]
    described = node_source(node, f"{name}_node", [*inputs, *outputs])
    parts = [f"/* {string_literal(str(node))} */", f"#ifndef {name.upper()}_H"]
    parts += [f"#define {name.upper()}_H", "#include <math.h>", f'#include "{include}"', ""]
    parts += [_VECTOR_TYPE, *(_array(f"{name}_{key}", a) for key, a in vector.arrays.items())]
    for output, expected in zip(outputs, vector.expected, strict=True):
        numbers = _c_numbers(expected)
        parts.append(f"static {_c_type(numbers)} {output}[{max(numbers.size, 1)}];")
    parts.append(described)
    for role in ("expected", "low", "high"):
        arrays = ", ".join(f"{name}_{role}{position}" for position in range(len(outputs)))
        parts.append(f"static const void *const {name}_{role}[] = {{{arrays}}};")
    members = ", ".join(f"{name}_{role}" for role in ("node", "expected", "low", "high"))
    parts.append(f'OC_MAYBE_UNUSED static const oc_vector {name} = {{\n    "{folder}", &{members}')
    return "\n".join([*parts, "};", "#endif", ""])


def index_header(folders: Sequence[str]) -> str:
    """A header that includes each case, and lists them in `oc_vectors`."""
    lines = ["#ifndef OC_VECTORS_H", "#define OC_VECTORS_H"]
    lines += [f'#include "{folder}/case.h"' for folder in folders]
    lines += ["", f"#define OC_VECTOR_COUNT {len(folders)}"]
    lines.append("OC_MAYBE_UNUSED static const oc_vector *const oc_vectors[OC_VECTOR_COUNT] = {")
    return "\n".join([*lines, *(f"    &case_{folder}," for folder in folders), "};", "#endif", ""])


def _c_numbers(array: Array) -> Array:
    """C99 has no 16-bit floats, so those are given as their bits. A bool takes one byte."""
    flat = flat_numbers(array)
    is_plain = flat.dtype.kind in "iu" or flat.dtype.name in ("float32", "float64")
    return flat if is_plain else flat.view(f"u{flat.itemsize}")


def _c_type(numbers: Array) -> str:
    name = numbers.dtype.name
    return {"float32": "float", "float64": "double"}.get(name, f"{name}_t")


def _array(name: str, array: Array) -> str:
    numbers = _c_numbers(array)
    is_wide = numbers.itemsize == 8
    items = list(map(_wide_literal if is_wide else number_literal, numbers.tolist())) or ["0"]
    step = _BYTES_PER_LINE // numbers.itemsize
    lines = (", ".join(items[start : start + step]) for start in range(0, len(items), step))
    body = ",\n    ".join(lines)
    return f"static const {_c_type(numbers)} {name}[] = {{\n    {body}\n}};"


def _wide_literal(number: Any) -> str:
    if isinstance(number, float):
        return repr(number) if math.isfinite(number) else number_literal(number)
    if number == np.iinfo(np.int64).min:
        return "INT64_MIN"
    return f"{number}u" if number > np.iinfo(np.int64).max else str(number)
