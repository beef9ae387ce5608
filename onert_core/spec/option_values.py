"""Check the value of an option against its annotation."""

import typing
from typing import Annotated, Any

import numpy as np

from onert_core.util.errors import ModelError
from onert_core.util.wording import suggestion


def schema_enum(hint: Any) -> str | None:
    """Return the name of the option's enum in the schema, or None if it is not an enum."""
    return hint.__metadata__[0] if typing.get_origin(hint) is Annotated else None


def coerce(key: str, value: Any, hint: Any) -> Any:
    """Convert the value of the option `key` to its annotated type, or raise `ModelError`."""
    if schema_enum(hint):
        name, choices = str(value).upper(), typing.get_args(hint.__origin__)
        name = next((choice for choice in choices if choice.upper() == name), name)
        if choices and name not in choices:
            raise ModelError(f'"{value}" is not a valid {key}. {suggestion(name, choices)}')
        return name
    try:
        if typing.get_origin(hint) is tuple:
            return tuple(coerce(key, item, typing.get_args(hint)[0]) for item in value)
        if hint is float:
            with np.errstate(over="ignore"):
                return float(np.float32(float(value)))  # A model file stores it as float32.
        if hint in (int, bool) and hint(value) != value:
            raise ValueError
        return hint(value) if hint in (int, bool) else value
    except (TypeError, ValueError, OverflowError):
        wanted = "a sequence" if typing.get_origin(hint) is tuple else f"of type {hint.__name__}"
        raise ModelError(f"{key} must be {wanted}, not {value!r}.") from None
