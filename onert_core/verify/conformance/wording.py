"""Describe a failing case as text."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from onert_core.verify.calls import RecordedCall
from onert_core.verify.conformance.checker import RecordedCase

_MOST_VALUES_SHOWN = 24


def describe(case: RecordedCase) -> str:
    if len(case.calls) > 1:
        return "\n".join(map(_describe_call, case.calls))
    (call,) = case.calls
    lines = [repr(call.node.options)]
    roles = (
        ("input", call.node.inputs, call.inputs),
        ("expected", call.node.outputs, call.outputs),
    )
    for role, values, arrays in roles:
        for position, (value, array) in enumerate(zip(values, arrays, strict=False)):
            lines.append(f"  {role} {position}: {_describe_operand(value, array)}")
    return "\n".join(lines)


def _describe_call(call: RecordedCall) -> str:
    def names(values: Sequence[Any]) -> str:
        return ", ".join(f"{v.name} {v!r}".strip() for v in values if v)

    node = call.node
    return f"op {node.index}: {names(node.outputs)} = {node.options!r} of {names(node.inputs)}"


def _describe_operand(value: Any, array: Any) -> str:
    if value is None:
        return "omitted"
    words = [f"{value!r} constant" if value.is_constant else repr(value)]
    if value.quantization:
        words.append(f"scale {_listed(value.scale)}, zero point {_listed(value.zero_point)}")
    return f"{', '.join(words)} = {_listed(array)}"


def _listed(numbers: Any) -> str:
    array = np.asarray(numbers)
    shown = array.ravel() if array.size > _MOST_VALUES_SHOWN else array
    text = np.array2string(shown, sys.maxsize, separator=", ", threshold=_MOST_VALUES_SHOWN)
    return " ".join(text.split()).replace("[ ", "[")
