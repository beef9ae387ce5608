"""Sort a node's facts into the few classes that kernels tell apart."""

import math
import typing
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from onert_core.dtypes import code_range
from onert_core.ir.graph import Node
from onert_core.spec.op import Op, option_types, signatures_by_dtype
from onert_core.verify.facts import facts, named_operands

_LENGTH_STARTS = (0, 1, 2, 4, 8, 17, 128, 256, 512, 32768, 65536)
LENGTH_CLASSES = (
    *("0", "1", "2-3", "4-7", "8-16", "17-127", "128-255", "256-511"),
    *("512-32767", "32768-65535", "65536+"),
)
REMAINDERS = ("16n", "16n+8", "8n+4", "4n+1", "4n+2", "4n+3")
"""What is left of a length after whole vectors."""

_MAIN_OPERANDS = 3
_NOT_IN_VECTORS = ("batch", "height", "window_h", "window_w", "channel_multiplier")


def features(node: Node) -> dict[str, str]:
    """The class of each fact that matters. A length also has a class `NAME mod 16`."""
    known = facts(node)
    found = {name: _of_option(known[name]) for name in node.options.as_dict()}
    found |= {name: str(known[name]) for name in ("empty", "repeated")}
    names = [name for name, _ in named_operands(node)]
    for position, name in enumerate(names):
        if position < _MAIN_OPERANDS and name != "bias":
            found |= _of_operand(known, name)
        elif not name[-1].isdigit():
            found[f"{name}.kind"] = known[f"{name}.kind"]
    found |= _of_operand(known, "result")
    del found["result.constant"]
    for name, fact in node.options.case_facts(node).items():
        if type(fact) is int:
            found[name] = _length_class(fact)
            if name not in _NOT_IN_VECTORS:
                found[f"{name} mod 16"] = _remainder(fact)
        else:
            found[name] = str(fact)
    return found


def classes_of(node: Node, feature: str) -> Sequence[str]:
    """Every class that a feature can have for this op and dtype, if they can be listed."""
    spec, (operand, _, key) = type(node.options), feature.partition(".")
    fact = node.options.case_facts(node).get(feature)
    if feature.endswith(" mod 16"):
        return REMAINDERS
    if type(fact) is int:
        return LENGTH_CLASSES[1:]
    if isinstance(fact, bool) or key == "constant" or feature in ("empty", "repeated"):
        return "False", "True"
    names = [name for name, _ in named_operands(node)]
    if key == "kind" and operand in names:
        position = names.index(operand)
        signatures = signatures_by_dtype(spec)[node.dtype]
        slots = [one.inputs[position] for one in signatures if position < len(one.inputs)]
        if position != spec.dtype_operand:
            kinds: list[str] = []
            for slot in slots:
                kinds += (*slot.kinds, "omitted") if slot.optional else slot.kinds
            return list(dict.fromkeys(kinds))
    return list(map(str, option_values(spec).get(feature, ())))


def is_edge(feature: str) -> bool:
    """Whether a feature decides how a kernel's loops begin and end: a remainder, or the pads."""
    return feature.endswith(" mod 16") or feature.startswith("pads_")


def option_values(spec: type[Op]) -> Mapping[str, Sequence[Any]]:
    """The values of each option that is a boolean or an enum."""
    found: dict[str, Sequence[Any]] = {}
    for name, hint in option_types(spec).items():
        plain = typing.get_args(hint)[0] if typing.get_origin(hint) is Annotated else hint
        if plain is bool or typing.get_origin(plain) is Literal:
            found[name] = typing.get_args(plain) or (False, True)
    return found


def _of_option(value: Any) -> str:
    if type(value) is int:
        return str(value) if abs(value) <= 4 else _length_class(value) if value > 0 else "below -4"
    return f"{len(value)} values" if isinstance(value, tuple) else str(value)


def _of_operand(known: dict[str, Any], name: str) -> dict[str, str]:
    keys = (f"{name}.{key}" for key in ("kind", "rank", "constant", "scales"))
    found = {key: str(known[key]) for key in keys if key in known}
    if (kind := known[f"{name}.kind"]).startswith("q"):
        scale, (low, high) = known[f"{name}.scale"], code_range(kind)
        found[f"{name}.scale"] = _scale_class(scale)
        ends = {low: "least", high: "greatest", 0: "0"}
        found[f"{name}.zero_point"] = ends.get(known[f"{name}.zero_point"], "other")
    return found


def _scale_class(scale: float) -> str:
    if scale < 2**-20:
        return "near 0" if scale < 2**-36 else "tiny"
    return "power of 2" if math.frexp(scale)[0] == 0.5 else "other"


def _length_class(length: int) -> str:
    return LENGTH_CLASSES[bisect_right(_LENGTH_STARTS, abs(length)) - 1]


def _remainder(length: int) -> str:
    if length % 4:
        return REMAINDERS[2 + length % 4]
    return REMAINDERS[2 if length % 8 else length % 16 // 8]
