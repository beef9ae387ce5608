"""`[numerics.NAME]`: declarations for a backend whose code is someone else's."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from onert_core.numerics import Declaration, Declarations
from onert_core.plugin import registry
from onert_core.util.errors import ConfigError, located

Numerics: TypeAlias = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""The keywords of declarations, by backend and key."""

_EXAMPLE = 'Write [numerics.my_npu], and below it "CONV_2D" = { precision = "float16" }.'


class NumericsTable(NamedTuple):
    backend: str
    declarations: tuple[Declaration, ...]
    source: str


def read_tables(value: Any, source: str) -> list[NumericsTable]:
    registry.current()  # Plugins define custom ops and rounding rules.
    if not isinstance(value, Mapping):
        raise ConfigError(f"{source}: numerics holds a table for each backend. {_EXAMPLE}")
    tables = []
    for name, table in value.items():
        with located(f"{source}, [numerics.{name}]"):
            if not isinstance(table, Mapping) or (
                table and not any(isinstance(keywords, Mapping) for keywords in table.values())
            ):
                raise ConfigError(f"it needs a backend's name, and then a key. {_EXAMPLE}")
            parsed = [Declaration.parse(key, keywords, source) for key, keywords in table.items()]
            tables.append(NumericsTable(str(name), tuple(Declarations([parsed])), source))
    return tables
