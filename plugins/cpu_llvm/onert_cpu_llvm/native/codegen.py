"""Compile routines to object files, on all cores."""

import ctypes
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import llvmlite.binding as llvm
from xxhash import xxh3_128_hexdigest

from onert_cpu_llvm.emit import I64, U8, U64, Module, Pointer
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.native import cache
from onert_cpu_llvm.native.cores import usable_cores
from onert_cpu_llvm.program import RoutineCall
from onert_cpu_llvm.target import Target

_ROUTINES_PER_OBJECT = 8  # each object costs over a millisecond, and a file
_LONGEST_FIXED_RANGE = 4  # a longer range of work is an argument, so that other lengths share code
_MOST_RECENT = 1024
_SECONDS_BEFORE_PROGRESS = 1.0

_T = TypeVar("_T")

_recent: dict[str, bytes] = {}
"""The object file of each function that was compiled lately, by its symbol."""
_symbols: dict[tuple[Routine, bool, Target], str] = {}
"""The symbols of recent routines. Finding one here saves writing its IR."""
_idle_machines: dict[Target, list[llvm.TargetMachine]] = {}

# llvmlite holds this lock during each call into LLVM. A fork waits for it, so that the child
# inherits neither a locked lock nor a half-changed LLVM.
_LOCK = llvm.ffi.lib._lock._lock
if os.name == "posix":
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


def compile_routines(
    routines: Mapping[Routine, str], calls: Sequence[RoutineCall], target: Target
) -> tuple[dict[str, str], list[bytes]]:
    """Compile each routine to a function `(pointers, scratch, begin, end)`.

    Return the symbol for each routine's name, and the object files. A symbol is a hash of the IR,
    so other shapes, signatures and weights find the functions that they have in common.
    """
    call_of = {call.function: call for call in calls}
    symbols: dict[str, str] = {}
    objects: dict[str, bytes] = {}

    def modules() -> Iterator[Module]:
        batch = Module(target)
        for routine, name in _with_progress(list(routines.items())):
            alone, call = Module(target), call_of[name]
            whole = call.parts == 1 and call.work <= _LONGEST_FIXED_RANGE and not routine.sizes
            if (symbol := _symbols.get((routine, whole, target), "")) in _recent:
                symbols[name], objects[symbol] = symbol, _recent[symbol]
                continue
            define(alone, "routine", routine, len(call.pointers), whole=whole)
            digest = xxh3_128_hexdigest(f"{target}{alone}".encode())
            symbols[name] = symbol = f"{name.rpartition('_')[0]}_{digest}"
            _symbols[routine, whole, target] = symbol
            if symbol in objects:
                continue
            objects[symbol] = _recent.get(symbol, b"")
            if not objects[symbol]:
                batch.include(alone, "routine", symbol)
            if len(batch.symbols) == _ROUTINES_PER_OBJECT:
                yield batch
                batch = Module(target)
        if batch.symbols:
            yield batch

    with _LOCK:
        for module, code in _compile_all(modules(), aside=len(routines) > _ROUTINES_PER_OBJECT):
            found = dict.fromkeys(module.symbols, code)
            objects.update(found)
            _recent.update(found)
        _forget_oldest(_recent)
        _forget_oldest(_symbols)
    return symbols, list(dict.fromkeys(objects.values()))


def _forget_oldest(memory: dict[Any, Any]) -> None:
    while len(memory) > _MOST_RECENT:
        del memory[next(iter(memory))]


def _compile_all(modules: Iterable[Module], *, aside: bool) -> list[tuple[Module, bytes]]:
    """Find each module's object file in the cache, or compile it while the next ones are made."""
    done: list[tuple[Module, bytes]] = []
    running: deque[tuple[Module, str, _Job]] = deque()

    def finish_oldest() -> None:
        module, key, job = running[0]
        done.append((module, code := job.result()))
        running.popleft()
        cache.write(key, code)

    try:
        for module in modules:
            text = str(module)
            key = f"{module.target}{text}"
            if code := cache.read(key):
                done.append((module, code))
                continue
            if running and len(running) >= usable_cores():
                finish_oldest()
            running.append((module, key, _Job(text, module.target, aside=aside)))
        while running:
            finish_oldest()
    finally:
        for *_, job in running:
            job.abandon()
    return done


def compile_module(module: Module) -> bytes:
    with _LOCK:
        return _Job(str(module), module.target, aside=False).result()


class _Job:
    """Compiles one module, and with `aside` on another thread. Its owner must hold `_LOCK`.

    LLVM allows that for a module with a context of its own, but llvmlite's lock would not. So
    the one long call bypasses the lock.
    """

    def __init__(self, text: str, target: Target, *, aside: bool) -> None:
        with ExitStack() as resources:
            # A context keeps every type and constant that it has seen, so it is not reused.
            context = resources.enter_context(llvm.create_context())
            self._parsed = resources.enter_context(llvm.parse_assembly(text, context))
            self._machine = resources.enter_context(_idle_machine(target))
            self._error = resources.enter_context(llvm.ffi.OutputString())
            self._parsed.data_layout = str(self._machine.target_data)
            self._parsed.verify()
            self._resources = resources.pop_all()
        self._buffer, self._done = None, threading.Event()
        if aside:
            with suppress(RuntimeError):  # the process may start no more threads
                threading.Thread(target=self._emit).start()
                return
        self._emit()

    def result(self) -> bytes:
        self._done.wait()
        lib, buffer = llvm.ffi.lib, self._buffer
        with self._resources:
            if not buffer:
                raise RuntimeError(str(self._error))
            self._resources.callback(lib.LLVMPY_DisposeMemoryBuffer, buffer)
            start, size = lib.LLVMPY_GetBufferStart(buffer), lib.LLVMPY_GetBufferSize(buffer)
            return ctypes.string_at(start, size)

    def abandon(self) -> None:
        self._done.wait()
        self._resources.close()

    def _emit(self) -> None:
        emit = llvm.ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn
        try:
            self._buffer = emit(self._machine, self._parsed, 1, self._error)
        finally:
            self._done.set()


@contextmanager
def _idle_machine(target: Target) -> Iterator[llvm.TargetMachine]:
    """Borrow a code generator. Setting one up takes as long as compiling a small routine."""
    idle = _idle_machines.setdefault(target, [])
    machine = idle.pop() if idle else target.machine()
    try:
        yield machine
    finally:
        idle.append(machine)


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
