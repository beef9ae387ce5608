"""The functions that serve eager calls of any shape."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from onert_cpu_llvm.emit import Module
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.native.cache import cached
from onert_cpu_llvm.native.codegen import compile_module, define
from onert_cpu_llvm.native.linker import Functions, LoadedFunction, link
from onert_cpu_llvm.program import RoutineCall
from onert_cpu_llvm.target import Target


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
    code = cached(f"{target}{module}", lambda: compile_module(module))
    return link([code], ["routine"])["routine"]
