"""The addresses of generated functions that are loaded into this process."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from onert_cpu_llvm.emit import Module
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.native.cache import cached_code
from onert_cpu_llvm.native.codegen import compile_module, define, link
from onert_cpu_llvm.program import RoutineCall
from onert_cpu_llvm.target import Target


class LoadedFunction(NamedTuple):
    address: int
    owner: object
    """The address is valid while this object lives."""


Functions: TypeAlias = Mapping[str, LoadedFunction]


def linked(objects: Sequence[bytes], names: Iterable[str]) -> Functions:
    engine = link(objects)
    return {name: LoadedFunction(engine.get_function_address(name), engine) for name in names}


def shared_functions(
    routines: Mapping[Routine, str], calls: Sequence[RoutineCall], target: Target
) -> Functions:
    """Load routines that serve any shape. Each is loaded once and shared by all programs."""
    counts = {call.function: len(call.pointers) for call in calls}
    return {
        name: _shared_function(routine, counts[name], target) for routine, name in routines.items()
    }


@lru_cache(maxsize=1024)
def _shared_function(routine: Routine, pointer_count: int, target: Target) -> LoadedFunction:
    module = Module(target)
    define(module, "routine", routine, pointer_count, whole=False)
    code = cached_code(f"{target}{module}".encode(), lambda: compile_module(module))
    return linked([code], ["routine"])["routine"]
