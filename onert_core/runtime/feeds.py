"""Check the arrays that a caller gives a model, and say how to fix those that do not fit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import STRING, Array, Shape, canonical, code_range, is_float
from onert_core.ir.graph import Value
from onert_core.ir.tensor import Tensor, as_array
from onert_core.util.errors import InputError
from onert_core.util.wording import printable, suggestion


def bind(values: Sequence[Value], given: Any) -> list[Array]:
    """Check and convert one array for each of `values`, given in a list or in a dict by name."""
    if isinstance(given, Mapping):
        given = _in_order(values, given)
    elif not isinstance(given, list | tuple):
        raise InputError(
            f"inputs go in a list or a dict, as in run([x]), not a bare {type(given).__name__}."
        )
    if len(given) != len(values):
        expected = ", ".join(f"{label(v, i)} {v!r}" for i, v in enumerate(values)) or "none"
        raise InputError(f"expected {len(values)} inputs ({expected}), but got {len(given)}.")
    arrays = []
    for position, (value, item) in enumerate(zip(values, given, strict=True)):
        try:
            arrays.append(fit(value, item))
        except InputError as error:
            error.locate(label(value, position))
            raise
    return arrays


def label(value: Value, position: int) -> str:
    return f'input {position} "{printable(value.name)}"' if value.name else f"input {position}"


def fit(value: Value, given: Any) -> Array:
    """Convert `given` to the layout that kernels take. Its type and shape must fit `value`."""
    if given is None:
        raise InputError(f"expected an array of {value!r}, but got None.")
    is_literal = isinstance(given, list | tuple | bool | int | float | str | bytes)
    array = canonical(_from_literal(value, given) if is_literal else as_array(given))
    hints = [_type_hint(value, array), _shape_hint(value, array.shape)]
    if any(hints):
        expected = f"{_type_name(value)}{list(value.shape_signature or value.shape)}"
        received = f"{_type_name(array)}{list(array.shape)}"
        raise InputError(
            f"expected {expected}, but got {received}. {' '.join(filter(None, hints))}"
        )
    if isinstance(given, Tensor) and given.quantization:
        _check_quantization(value, given)
    if value.bits and array.size:
        low, high = code_range(value.kind)
        if array.min() < low or array.max() > high:
            raise InputError(f"{value.kind} values must lie from {low} to {high}.")
    return array


def shape_fits(value: Value, shape: Shape) -> bool:
    pattern = value.shape_signature or value.shape
    return shape == value.shape or (
        len(shape) == len(pattern)
        and all(want in (-1, got) for want, got in zip(pattern, shape, strict=True))
    )


def _in_order(values: Sequence[Value], given: Mapping[Any, Any]) -> list[Any]:
    names = [value.name for value in values]
    if len(set(names)) < len(names):
        raise InputError("the model's inputs do not have unique names: give them in a list.")
    for key in given:
        if key not in names:
            advice = printable(suggestion(str(key), names))
            raise InputError(f'no input is called "{printable(str(key))}". {advice}')
    if missing := [label(v, i) for i, v in enumerate(values) if v.name not in given]:
        raise InputError(
            f"expected {len(values)} inputs, but these are missing: {', '.join(missing)}."
        )
    return [given[name] for name in names]


def _from_literal(value: Value, literal: Any) -> Array:
    """Python numbers have no dtype, so they take the input's dtype, unless they overflow it."""
    if value.dtype == STRING:
        return np.array(literal, STRING)
    array = as_array(literal)
    if isinstance(literal, np.generic) or array.dtype.kind not in "iuf":
        return array
    if is_float(value.dtype) or (array.dtype.kind != "f" and value.dtype.kind in "iu"):
        with np.errstate(all="ignore"):
            narrowed = array.astype(value.dtype)
        return narrowed if is_float(value.dtype) or np.array_equal(narrowed, array) else array
    return array


def _type_name(typed: Value | Array) -> str:
    return "string" if typed.dtype == STRING else typed.dtype.name


def _type_hint(value: Value, array: Array) -> str | None:
    if array.dtype == value.dtype:
        is_text = array.dtype != STRING or all(isinstance(item, bytes) for item in array.flat)
        return None if is_text else "Each element must be bytes or str."
    if value.quantization and array.dtype.kind == "f":
        low, high = code_range(value.kind)
        return (
            "The input is quantized, so quantize the floats first: np.clip(np.round(x / "
            f"{np.float32(value.scale)!s} + {value.zero_point}), {low}, {high})"
            f".astype(np.{value.dtype})."
        )
    if {array.dtype.name, value.dtype.name} == {"int8", "uint8"}:
        return "int8 and uint8 values differ by 128. Add or subtract 128: a cast would wrap around."
    if STRING in (array.dtype, value.dtype):
        return "Strings and numbers cannot be converted into each other."
    scaling = ", and scale it as in training" if array.dtype == np.uint8 else ""
    return f"Convert it with .astype(np.{value.dtype}){scaling}."


def _shape_hint(value: Value, shape: Shape) -> str | None:
    if shape_fits(value, shape):
        return None
    if shape_fits(value, (1, *shape)):
        return "It lacks the batch axis: pass x[None]."
    if len(shape) == 4 and shape_fits(value, (shape[0], *shape[2:], shape[1])):
        return "It has channels first, but the model wants them last: x.transpose(0, 2, 3, 1)."
    if len(shape) == 3 and shape_fits(value, (1, *shape[1:], shape[0])):
        return "It has channels first and no batch axis: pass x.transpose(1, 2, 0)[None]."
    if len(shape) == 4 and shape_fits(value, (shape[0], shape[3], *shape[1:3])):
        return "The model wants channels first: pass x.transpose(0, 3, 1, 2)."
    if shape and value.shape and shape_fits(value, (value.shape[0], *shape[1:])):
        return f"The model's batch size is fixed at {value.shape[0]}: run the items one at a time."
    if np.prod(shape) == value.size:
        return f"It has the right number of values: reshape it to {list(value.shape)}."
    return "Only axes marked -1 may vary." if value.shape_signature else "Resize it to fit."


def _check_quantization(value: Value, given: Tensor) -> None:
    assert given.quantization is not None
    if value.quantization is None or value.quantization.key != given.quantization.key:
        raise InputError(
            f"expected scale {value.scale} and zero point {value.zero_point}, but got "
            f"{given.scale} and {given.zero_point}. Requantize it with oc.ops.quantize."
        )
