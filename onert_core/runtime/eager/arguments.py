"""Choose dtypes for an eager call's arguments, and the array type for its results."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onert_core.dtypes import KINDS, STRING, Array, canonical, is_float, kind_of, storage
from onert_core.ir.graph import Value
from onert_core.ir.tensor import Tensor, as_array
from onert_core.spec.op import Op
from onert_core.spec.signature import Slot, parse, stretched
from onert_core.util.errors import InputError

LITERALS = (bool, int, float, complex, bytes, str, list, tuple)

_LITERAL_KINDS = {
    "b": ("bool",),
    "i": ("int32", "int64"),
    "u": ("uint64",),
    "f": ("float32",),
    "c": ("complex64",),
    "O": ("string",),
}


def is_torch(argument: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(argument, torch.Tensor)


def to_array(argument: Any, dtype: Any = None) -> Array:
    """Convert an argument to a NumPy array for kernels, in the `dtype` that `describe` chose."""
    if dtype is None or type(argument) not in LITERALS:
        array = _without_objects(canonical(as_array(argument)))
        return array if dtype is None or dtype == array.dtype else to_array(array.tolist(), dtype)
    try:
        array = np.array(argument, dtype)
    except (OverflowError, ValueError) as error:
        raise InputError(f"{argument!r} does not fit the other operands' type: {error}.") from None
    return canonical(array) if dtype == STRING else array


def _without_objects(array: Array) -> Array:
    for item in array.flat if array.dtype == STRING else ():
        if not isinstance(item, bytes):
            raise InputError(
                f"an operand must hold strings or numbers of up to 64 bits, not {item!r:.40}."
            )
    return array


def describe(spec: type[Op], arguments: Sequence[Any]) -> list[Value | None]:
    """Describe each argument as a `Value`. The op's signatures give Python literals their types."""
    _refuse_lists_of_operands(spec, arguments)
    arrays = [None if argument is None else to_array(argument) for argument in arguments]
    values: list[Any] = []
    for argument, array in zip(arguments, arrays, strict=True):
        quantization = argument.quantization if isinstance(argument, Tensor) else None
        values.append(None if array is None else Value(array.shape, array.dtype, quantization))
        if array is not None and kind_of(array.dtype) not in KINDS:
            raise InputError(f"no op takes arrays of {array.dtype}.")
    for position, value in enumerate(values):
        # NumPy makes int64 arrays by default, but the file format uses int32 for sizes and axes.
        if (
            value
            and value.kind == "int64"
            and value.size
            and _kinds_at(spec, position) == {"int32"}
        ):
            values[position] = Value.of("int32", value.shape)
    literal = {i: values[i] for i, item in enumerate(arguments) if type(item) in LITERALS}
    for position, kind in _literal_kinds(spec, values, literal).items():
        values[position] = Value.of(kind, values[position].shape)
    return values


def _kinds_at(spec: type[Op], position: int) -> set[str]:
    slots = (stretched(parse(text).inputs, position + 1) for text in spec.signatures)
    return {kind for inputs in slots if position < len(inputs) for kind in inputs[position].kinds}


def _refuse_lists_of_operands(spec: type[Op], arguments: Sequence[Any]) -> None:
    """Refuse NumPy's style `concatenation([a, b])`, which would stack a and b into one operand."""
    if any(slot.repeats for slot in parse(spec.signatures[0]).inputs):
        listed = (item for given in arguments if type(given) in (list, tuple) for item in given)
        if any(getattr(item, "shape", ()) for item in listed):
            raise InputError("it takes its operands one by one, not in a list: pass *arrays.")


def _literal_kinds(spec: type[Op], values: list[Any], literal: dict[int, Value]) -> dict[int, str]:
    """Choose the literals' types, from the matching signature closest to their default types."""
    best = {i: _LITERAL_KINDS.get(v.dtype.kind, (v.kind,))[0] for i, v in literal.items()}
    best_cost = None
    for signature in map(parse, spec.signatures) if literal else ():
        slots = stretched(signature.inputs, len(values))
        if len(slots) < len(values):
            continue
        chosen = {i: _kind_in(slots[i], value) for i, value in literal.items()}
        kinds = [chosen.get(i, v and v.kind) for i, v in enumerate(values)]
        if None in chosen.values() or not signature.matches(kinds, None, spec.on_codes):
            continue
        cost = sum(_distance(literal[i], kind) for i, kind in chosen.items() if kind)
        if best_cost is None or cost < best_cost:
            best, best_cost = {i: kind for i, kind in chosen.items() if kind}, cost
    return best


def _kind_in(slot: Slot, literal: Value) -> str | None:
    """The best type for a literal among those that an operand allows, or None if none fits."""

    def holds(kind: str) -> bool:
        dtype, _ = storage(kind)
        wider = {"i": "iufc", "u": "iufc", "f": "fc"}.get(literal.dtype.kind, literal.dtype.kind)
        family = "f" if is_float(dtype) else dtype.kind
        return not kind.startswith("q") and (family in wider or literal.size == 0)

    return min(filter(holds, slot.kinds), key=lambda kind: _distance(literal, kind), default=None)


def _distance(literal: Value, kind: str) -> int:
    """How far `kind` is from the literal's default type. The default type itself gives 0."""
    natural = _LITERAL_KINDS.get(literal.dtype.kind, ())
    return natural.index(kind) if kind in natural else len(natural) + (kind != "float32")


def wrapper(arguments: Sequence[Any], result: Value) -> Callable[[Array], Any] | None:
    """A function that makes a result an `oc.Tensor` or a torch tensor. None keeps it in NumPy."""
    if result.quantization or any(isinstance(argument, Tensor) for argument in arguments):

        def to_tensor(array: Array) -> Tensor:
            tensor = Tensor(array)
            tensor.quantization = result.quantization
            return tensor

        return to_tensor
    if not any(map(is_torch, arguments)) or result.dtype == STRING:
        return None
    torch = sys.modules["torch"]
    if result.kind == "bfloat16":
        return lambda array: torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy
