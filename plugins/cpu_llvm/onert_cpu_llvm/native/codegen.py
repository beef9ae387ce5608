"""Compile routines to object files, and load object files into this process."""

import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import llvmlite.binding as llvm

from onert_core import BackendError
from onert_cpu_llvm.emit import I64, U8, U64, Module, Pointer
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.native.objects import undefined_symbols
from onert_cpu_llvm.program import RoutineCall
from onert_cpu_llvm.target import Target, host_target

_ROUTINES_PER_OBJECT = 8  # each object costs a few milliseconds and a few pages
_SECONDS_BEFORE_PROGRESS = 1.0

_T = TypeVar("_T")

if os.name == "posix":
    # llvmlite holds this lock during each call into LLVM. A fork waits for it, so that the child
    # inherits neither a locked lock nor a half-changed LLVM.
    _LOCK = llvm.ffi.lib._lock._lock
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


def compile_routines(
    routines: Mapping[Routine, str], calls: Sequence[RoutineCall], target: Target
) -> list[bytes]:
    """Compile each routine to a function `(pointers, scratch, begin, end)`, in object files."""
    call_of = {call.function: call for call in calls}
    named = list(routines.items())
    batches = [
        named[n : n + _ROUTINES_PER_OBJECT] for n in range(0, len(named), _ROUTINES_PER_OBJECT)
    ]
    objects = []
    for batch in _with_progress(batches):
        module = Module(target)
        for routine, name in batch:
            call = call_of[name]
            define(module, name, routine, len(call.pointers), whole=call.parts == 1)
        objects.append(compile_module(module))
    return objects


def compile_module(module: Module) -> bytes:
    # A context keeps every type and constant that it has seen, so each module gets its own.
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(str(module), context) as parsed,
        module.target.machine() as machine,
    ):
        parsed.data_layout = str(machine.target_data)
        parsed.verify()
        return machine.emit_object(parsed)


def link(objects: Sequence[bytes]) -> llvm.ExecutionEngine:
    """Load object files into this process. The code is valid while the returned engine lives."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_target().machine())
    for image in objects:
        # LLVM would link a missing function as a null pointer, and the first run would crash.
        if missing := [s for s in undefined_symbols(image) if not llvm.address_of_symbol(s)]:
            raise BackendError(
                f"its generated code calls {missing[0]}, which this process does not have. "
                "Select another backend for these ops, and report it."
            )
        engine.add_object_file(llvm.ObjectFileRef.from_data(image))
    engine.finalize_object()
    return engine


def define(module: Module, name: str, routine: Routine, pointer_count: int, *, whole: bool) -> None:
    """Define a routine's function. With `whole`, it always does all work, so its range is fixed."""
    with module.function(name, Pointer(U64), Pointer(U8), I64, I64) as (addresses, scratch, *span):
        pointers = [Pointer.at(addresses[n]) for n in range(pointer_count)]
        begin, end = (0, routine.work) if whole else span
        routine.emit(pointers, scratch, begin, end)


def _with_progress(items: Sequence[_T]) -> Iterator[_T]:
    """Yield the items. If that takes long, show a progress bar on the terminal."""
    deadline = time.monotonic() + _SECONDS_BEFORE_PROGRESS
    for done, item in enumerate(items):
        if time.monotonic() > deadline and sys.stderr is not None and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as bar:
                yield from bar.track(
                    items[done:], len(items), completed=done, description="Compiling"
                )
            return
        yield item
