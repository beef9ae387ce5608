"""Functions that are loaded into this process."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from onert_cpu_llvm.emit import Module
from onert_cpu_llvm.layer import Layer
from onert_cpu_llvm.native.cache import cached_code
from onert_cpu_llvm.native.codegen import compile_module, define, link
from onert_cpu_llvm.program import Call
from onert_cpu_llvm.target import Target


class Function(NamedTuple):
    address: int
    owner: object
    """The address is valid for as long as this lives."""


Functions: TypeAlias = Mapping[str, Function]


def linked(objects: Sequence[bytes], names: Iterable[str]) -> Functions:
    engine = link(objects)
    return {name: Function(engine.get_function_address(name), engine) for name in names}


def shared_functions(
    layers: Mapping[Layer, str], calls: Sequence[Call], target: Target
) -> Functions:
    """For layers that serve any shape: each is loaded once, for all the programs that call it."""
    counts = {call.function: len(call.pointers) for call in calls}
    return {name: _shared_function(layer, counts[name], target) for layer, name in layers.items()}


@lru_cache(maxsize=1024)
def _shared_function(layer: Layer, pointer_count: int, target: Target) -> Function:
    module = Module(target)
    define(module, "layer", layer, pointer_count, whole=False)
    code = cached_code(f"{target}{module}".encode(), lambda: compile_module(module))
    return linked([code], ["layer"])["layer"]
