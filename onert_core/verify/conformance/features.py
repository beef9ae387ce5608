"""Sort a node's facts into the few classes that kernels tell apart."""

import math
from bisect import bisect_right
from typing import Any

from onert_core.dtypes import code_range
from onert_core.ir.graph import Node
from onert_core.verify.facts import facts, named_operands

_LENGTH_STARTS = (0, 1, 2, 4, 8, 17, 128, 256, 512, 32768, 65536)
LENGTH_CLASSES = (
    *("0", "1", "2-3", "4-7", "8-16", "17-127", "128-255", "256-511"),
    *("512-32767", "32768-65535", "65536+"),
)
REMAINDERS = ("16n", "16n+8", "8n+4", "4n+1", "4n+2", "4n+3")
"""What is left of a length after whole vectors."""

_MAIN_OPERANDS = 3


def features(node: Node) -> dict[str, str]:
    """The class of each fact that matters. A length also has a class `NAME mod 16`."""
    known = facts(node)
    found = {name: _of_option(known[name]) for name in node.options.as_dict()}
    found |= {name: str(known[name]) for name in ("empty", "repeated")}
    names = [name for name, _ in named_operands(node)]
    for position, name in enumerate(names):
        if position < _MAIN_OPERANDS:
            found |= _of_operand(known, name)
        elif not name[-1].isdigit():
            found[f"{name}.kind"] = known[f"{name}.kind"]
    found |= _of_operand(known, "result")
    del found["result.constant"]
    for name, fact in node.options.case_facts(node).items():
        if type(fact) is int:
            found[name], found[f"{name} mod 16"] = _length_class(fact), _remainder(fact)
        else:
            found[name] = str(fact)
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
        is_power = math.frexp(scale)[0] == 0.5
        found[f"{name}.scale"] = "tiny" if scale < 2**-20 else "power of 2" if is_power else "other"
        ends = {low: "least", high: "greatest", 0: "0"}
        found[f"{name}.zero_point"] = ends.get(known[f"{name}.zero_point"], "other")
    return found


def _length_class(length: int) -> str:
    return LENGTH_CLASSES[bisect_right(_LENGTH_STARTS, abs(length)) - 1]


def _remainder(length: int) -> str:
    if length % 4:
        return REMAINDERS[2 + length % 4]
    return REMAINDERS[2 if length % 8 else length % 16 // 8]
