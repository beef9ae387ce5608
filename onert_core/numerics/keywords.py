"""Check the keywords of one declaration, alone and together."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

from onert_core.numerics import rules
from onert_core.util.errors import ConfigError
from onert_core.util.tables import plain_key
from onert_core.util.wording import near_miss, suggestion

_FORMATS = ("float16", "bfloat16", "tfloat32", "float32")
_OTHER_NAMES = {
    **dict.fromkeys(("fp16", "f16", "half"), "float16"),
    **dict.fromkeys(("fp32", "f32", "float", "single"), "float32"),
    "bf16": "bfloat16",
    "tf32": "tfloat32",
}
_LARGEST_ALIGNMENT = 4096
_BOUNDS = ("precision", "accumulate", "algorithm", "tile", "max_error")


def checked_keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords in their usual order and spelling. Raises `ConfigError`."""
    found = {}
    for key, value in given.items():
        name = plain_key(str(key))
        if name not in _READERS:
            raise ConfigError(f'no keyword is called "{key}". {suggestion(name, _READERS)}')
        if value is not None:
            found[name] = _READERS[name](name, value)
    if not found:
        raise ConfigError(f"it declares nothing. Give one of {', '.join(_READERS)}.")
    if "tile" in found and found.get("algorithm") != "winograd":
        raise ConfigError('a tile is the size of a Winograd tile. Add algorithm="winograd".')
    _check_together(list(found))
    return {name: found[name] for name in _READERS if name in found}


def contradict(first: str, second: str) -> bool:
    """Whether two keywords cannot both hold. An exact result leaves no room for a bound."""
    pair = {first, second}
    exact = pair & {"rule", "equals"}
    return len(exact) == 2 or bool(exact and pair.intersection(_BOUNDS))


def _check_together(names: Sequence[str]) -> None:
    for exact in ("equals", "rule"):
        if exact in names and (others := [name for name in names if contradict(exact, name)]):
            raise ConfigError(
                f"{exact} requires one result bit for bit, which contradicts {others[0]}. "
                f"Keep {exact} alone, or remove it."
            )


def _choice(name: str, value: Any, known: Sequence[str]) -> str:
    text = str(value).strip().lower()
    if isinstance(value, str) and text in known:
        return text
    meant = _OTHER_NAMES.get(text, "")
    raise ConfigError(
        f'{name} cannot be "{value}". {suggestion(meant if meant in known else text, known)}'
    )


def _tile(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or value not in (2, 4):
        raise ConfigError(f"{name} is 2 for F(2x2, 3x3) or 4 for F(4x4, 3x3), not {value!r}.")
    return int(value)


def _rule(name: str, value: Any) -> Any:
    known = (*rules.BUILT_IN, *rules.registered)
    if callable(value):
        return value
    if meant := near_miss(str(value), known, likeness=1):
        return meant
    raise ConfigError(
        f'no rounding rule is called "{value}". {suggestion(str(value), known)} '
        "Register one of your own with @oc.rounding_rule, before it is declared."
    )


def _max_error(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ConfigError(f"{name} is a finite number above 0, such as 1e-3, not {value!r}.")
    return float(value)


def _equals(name: str, value: Any) -> Any:
    text = getattr(value, "name", value)
    if not isinstance(text, str) or not text.strip():
        raise ConfigError(f'{name} is the name of a backend, such as "cpu_numpy", not {value!r}.')
    return value


def _alignment(name: str, value: Any) -> int:
    is_number = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_number or not 1 <= value <= _LARGEST_ALIGNMENT or int(value).bit_count() != 1:
        raise ConfigError(
            f"{name} is a number of bytes that is a power of two up to {_LARGEST_ALIGNMENT}, "
            f"such as 16, not {value!r}."
        )
    return int(value)


_READERS: Mapping[str, Callable[[str, Any], Any]] = {
    "precision": lambda name, value: _choice(name, value, _FORMATS),
    "accumulate": lambda name, value: _choice(name, value, _FORMATS),
    "algorithm": lambda name, value: _choice(name, value, ("winograd", "direct")),
    "tile": _tile,
    "rule": _rule,
    "max_error": _max_error,
    "equals": _equals,
    "alignment": _alignment,
}
