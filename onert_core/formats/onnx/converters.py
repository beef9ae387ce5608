"""The table of converters. A converter writes one ONNX node in our ops."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

from onert_core.formats.onnx.body import Body
from onert_core.formats.onnx.names import DEFAULT_DOMAIN
from onert_core.formats.onnx.source import SourceNode
from onert_core.formats.onnx.symbol import Symbol
from onert_core.ir.graph import Value
from onert_core.spec.op import require
from onert_core.util.wording import printable

MICROSOFT = "com.microsoft"

_FAMILIES = "onert_core.formats.onnx.ops"

ResultKinds: TypeAlias = Callable[[Mapping[str, Any], Sequence[Value | None]], Sequence[str]]
"""Takes a node's attributes and operands, and gives the kind of each result."""

_F = TypeVar("_F", bound=Callable[..., Symbol | Sequence[Symbol | None]])


@dataclass(frozen=True)
class OnnxNode:
    """The first argument of a converter. `node["axis"]` is an attribute, or ONNX's default."""

    source: SourceNode
    body: Body
    captured: Mapping[str, Symbol]
    """The outer values that its subgraphs read, by name."""

    @property
    def op_type(self) -> str:
        return self.source.op_id.name

    @property
    def version(self) -> int:
        """The opset in which the op last changed."""
        return self.source.op_id.version

    @property
    def kinds(self) -> Sequence[str]:
        """The kind of each result."""
        return self.source.result_kinds

    def __getitem__(self, name: str) -> Any:
        require(name in self.source.attributes, f'it lacks the attribute "{name}"')
        return self.source.attributes[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.source.attributes.get(name, default)

    def choice(self, name: str, choices: Mapping[Any, Any] | Sequence[Any]) -> Any:
        """An attribute that must be one of `choices`. For a mapping, returns what it maps to."""
        given, valid = self[name], ", ".join(map(str, choices))
        require(given in choices, f'its {name} is "{printable(str(given))}", not one of {valid}')
        return choices[given] if isinstance(choices, Mapping) else given

    def wants(self, position: int) -> bool:
        """Whether the file asks for this optional result."""
        return any(self.source.proto.output[position : position + 1])


@dataclass(frozen=True)
class Converter:
    convert: Callable[..., Symbol | Sequence[Symbol | None]]
    in_float32: bool
    kinds: ResultKinds | None
    on_codes: bool


_converters: dict[str, Converter] = {}


def converts(
    *op_types: str,
    domain: str = DEFAULT_DOMAIN,
    in_float32: bool = False,
    kinds: ResultKinds | None = None,
    on_codes: bool = False,
) -> Callable[[_F], _F]:
    """Register a function that takes an `OnnxNode` and its operands, and returns its results.

    An omitted operand is None. With `in_float32`, 16-bit floats arrive as float32, so that only
    the results are rounded. `kinds` is for an op whose schema does not tell its results' types.
    With `on_codes`, quantized operands keep their scales, and do not arrive as plain integers.
    """

    def register(convert: _F) -> _F:
        for op_type in op_types:
            _converters[f"{domain}.{op_type}"] = Converter(convert, in_float32, kinds, on_codes)
        return convert

    return register


def kind_like(position: int) -> ResultKinds:
    """For an op whose one result has the type of this operand."""

    def kinds(attributes: Mapping[str, Any], operands: Sequence[Value | None]) -> list[str]:
        found = [value.kind for value in operands[position : position + 1] if value]
        require(found, f"its input {position} is missing")
        return found

    return kinds


@cache
def converters() -> Mapping[str, Converter]:
    """Every converter, by the full name of its op."""
    for family in pkgutil.iter_modules(importlib.import_module(_FAMILIES).__path__):
        importlib.import_module(f"{_FAMILIES}.{family.name}")
    return _converters
