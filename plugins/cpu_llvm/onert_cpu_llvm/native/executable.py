"""Load a program into this process, and allocate its memory."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from onert_core import Array, BackendError, Compiled, Graph, InputError, Node, Value
from onert_cpu_llvm.buffer import ALIGNMENT, SLACK, round_up
from onert_cpu_llvm.native.linker import Functions
from onert_cpu_llvm.native.records import WORD, CallRecord, DirectRecord, PatchRecord, RunRecord
from onert_cpu_llvm.native.runtime import runtime
from onert_cpu_llvm.program import FIRST_ARRAY, Program, aligned_bytes, all_nodes

GUARD_VARIABLE = "ONERT_CORE_GUARD"

_CYCLES_TO_RELEASE_GIL = 20_000  # taking it back from a busy thread can take far longer
_LEAST_CYCLES = 100  # for a call that gives no estimate, so that any loop checks for signals
_LARGEST_COUNTED_BLOCK = 31 << 20  # glibc takes no notice of blocks from 32 MiB on
_GUARD_BYTES = 4096
_GUARD, _POISON = 0xA5, 0xFF  # floats that consist of 0xFF bytes are NaN


def load(program: Program, functions: Functions, graph: Graph) -> Compiled:
    guarded = os.environ.get(GUARD_VARIABLE, "0") not in ("", "0")
    image = _LoadedProgram(program, functions, graph, _GUARD_BYTES * guarded)
    return _Guarded(image, graph) if guarded else _Executable(image)


def profile(compiled: Compiled, inputs: Sequence[Array]) -> list[tuple[tuple[Node, ...], float]]:
    """Time one run of a function that `load` returned."""
    assert isinstance(compiled, _Executable | _Guarded)
    return compiled.profile(*inputs)


def direct_call(
    compiled: Compiled, state: dict[Any, Array], loads: Sequence[Any], stores: Sequence[Any]
) -> Callable[..., list[Array] | None] | None:
    """`Compiler.direct_call` for a function that `load` returned. Guard bytes rule it out."""
    return compiled.direct_call(state, loads, stores) if isinstance(compiled, _Executable) else None


class _LoadedProgram:
    """The tables that the entry function reads, and the memory that they point to."""

    def __init__(self, program: Program, functions: Functions, graph: Graph, margin: int) -> None:
        self._schedule = schedule = program.schedule
        self._inputs = graph.inputs
        self._nodes = nodes = all_nodes(graph)
        self._kept: list[object] = [program.constants, program.weights, functions]
        threads = max((call.parts for call in schedule.calls), default=1)
        cycles = sum(call.cycles for call in schedule.calls)
        has_loops = any(0 <= call.jump <= n for n, call in enumerate(schedule.calls))
        scratch_step = round_up(schedule.scratch_size + SLACK, ALIGNMENT) + margin
        self.arena = aligned_bytes(margin + schedule.arena_size + max(margin, SLACK))
        self.scratch = aligned_bytes(threads * scratch_step).reshape(threads, -1)
        faults = np.zeros((len(schedule.faults), 2), np.int64)
        prototypes = [*map(_prototype, graph.outputs)]
        on_fault = partial(_raise_fault, faults, [(nodes[n], m) for n, m in schedule.faults])
        self._kept += [prototypes, on_fault]

        blocks = program.constants, self.arena[margin:], faults, *reversed(program.weights.values())
        regions = [block.ctypes.data for block in blocks]
        _keep_result_pages(sum(array.nbytes for array in prototypes))
        calls, patches = self._link(functions, regions)
        self.record = RunRecord(
            input_count=len(graph.inputs),
            output_count=len(graph.outputs),
            arrays=self._table([0] * (len(graph.inputs) + len(graph.outputs))),
            prototypes=self._table([id(array) for array in prototypes]),
            new_like=runtime().new_like,
            patch_count=len(patches),
            patches=self._table(patches),
            call_count=len(calls),
            calls=self._table(calls),
            fault_count=len(faults),
            faults=faults.ctypes.data,
            on_fault=id(on_fault),
            releases_gil=threads > 1 or has_loops or cycles > _CYCLES_TO_RELEASE_GIL,
            pool=runtime().pool,
            threads=threads,
        )
        self.handle = np.frombuffer(memoryview(self.record), np.uint8)

    def profile(
        self, run: Compiled, inputs: Sequence[Array]
    ) -> list[tuple[tuple[Node, ...], float]]:
        totals = np.zeros((len(self._schedule.calls), 2), np.int64)
        self.record.clock = totals.ctypes.data
        try:
            run(*inputs)
        finally:
            self.record.clock = 0
        groups: dict[tuple[Node, ...], tuple[int, int]] = {}
        for call, (nanoseconds, count) in zip(self._schedule.calls, totals.tolist(), strict=True):
            nodes = tuple(self._nodes[position] for position in sorted(call.nodes))
            so_far, most = groups.get(nodes, (0, 0))
            groups[nodes] = so_far + nanoseconds, max(most, count)
        return [(nodes, t / n / 1e9) for nodes, (t, n) in groups.items() for _ in range(n)]

    def direct_handle(
        self, state: dict[Any, Array], loads: Sequence[Any], stores: Sequence[Any]
    ) -> Array:
        """An array that holds a `DirectRecord`. It is valid for as long as this program lives."""
        prototypes = [*map(_prototype, self._inputs)]
        self._kept += [prototypes, state, *loads, *stores]
        record = DirectRecord(
            entry=runtime().run_address,
            arguments=self._table([id(self.handle), *[0] * len(prototypes)]),
            input_count=len(prototypes),
            prototypes=self._table([*map(id, prototypes)]),
            state=id(state),
            load_count=len(loads),
            loads=self._table([*map(id, loads)]),
            store_count=len(stores),
            stores=self._table([*map(id, stores)]),
            none=id(None),
        )
        return np.frombuffer(memoryview(record), np.uint8)

    def _link(
        self, functions: Functions, regions: Sequence[int]
    ) -> tuple[list[CallRecord], list[PatchRecord]]:
        schedule = self._schedule.calls
        pointers = [pointer for call in schedule for pointer in call.pointers]
        addresses = [regions[r] + offset if r < FIRST_ARRAY else 0 for r, offset in pointers]
        slots = self._table(addresses)
        patches = [
            PatchRecord(slots + WORD * position, region - FIRST_ARRAY, offset)
            for position, (region, offset) in enumerate(pointers)
            if region >= FIRST_ARRAY
        ]
        calls, scratch = [], (self.scratch.ctypes.data, self.scratch.shape[1])
        for call in schedule:
            address, cycles = functions[call.function].address, int(call.cycles) + _LEAST_CYCLES
            calls.append(
                CallRecord(address, slots, call.work, call.parts, *scratch, cycles, call.jump)
            )
            slots += WORD * len(call.pointers)
        return calls, patches

    def _table(self, items: Sequence[int] | Sequence[ctypes.Structure]) -> int:
        """Build an array of words or records, keep it alive, and return its address."""
        if items and isinstance(items[0], ctypes.Structure):
            table = np.frombuffer(b"".join(map(bytes, items)), np.int64).copy()
        else:
            table = np.array(items, np.int64)
        self._kept.append(table)
        return table.ctypes.data


class _Executable(partial[Sequence[Array]]):
    """A compiled graph. It is a `partial` of the entry function, so a call runs no Python code."""

    _image: _LoadedProgram

    def __new__(cls, image: _LoadedProgram) -> "_Executable":
        self = super().__new__(cls, runtime().run, image.handle)
        self._image = image
        return self

    def profile(self, *inputs: Array) -> list[tuple[tuple[Node, ...], float]]:
        """Run once, and time each group of fused nodes. Nodes that need no call are left out."""
        return self._image.profile(self, inputs)

    def direct_call(
        self, state: dict[Any, Array], loads: Sequence[Any], stores: Sequence[Any]
    ) -> Callable[..., list[Array] | None]:
        return _DirectCall(self._image, self._image.direct_handle(state, loads, stores))


class _DirectCall(partial[list[Array] | None]):
    """Like `_Executable`, it runs no Python code, and keeps its program alive."""

    _image: _LoadedProgram

    def __new__(cls, image: _LoadedProgram, handle: Array) -> "_DirectCall":
        self = super().__new__(cls, runtime().direct, handle)
        self._image = image
        return self


class _Guarded:
    """Fills working memory with NaN before each run, and checks the guard bytes afterwards."""

    def __init__(self, image: _LoadedProgram, graph: Graph) -> None:
        self._outputs = graph.outputs
        self._image = image
        # The outputs are made here, between guards, and passed in like inputs.
        image.record.input_count += image.record.output_count
        image.record.output_count = 0

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        edge, arena, scratch = _GUARD_BYTES, self._image.arena, self._image.scratch
        blocks = [aligned_bytes(v.size * v.dtype.itemsize + 2 * edge) for v in self._outputs]
        guards = {"the arena": [arena[:edge], arena[-edge:]], "scratch": [scratch[:, -edge:]]}
        guards |= {f"output {n}": [block[:edge], block[-edge:]] for n, block in enumerate(blocks)}
        for block in (arena, scratch, *blocks):
            block.fill(_POISON)
        for band in (band for bands in guards.values() for band in bands):
            band.fill(_GUARD)
        outputs = [
            block[edge:-edge].view(value.dtype).reshape(value.shape)
            for block, value in zip(blocks, self._outputs, strict=True)
        ]
        runtime().run(self._image.handle, *inputs, *outputs)
        for name, bands in guards.items():
            if any((band != _GUARD).any() for band in bands):
                raise BackendError(f"cpu_llvm's generated code wrote outside {name}.")
        return [output.copy() for output in outputs]

    def profile(self, *inputs: Array) -> list[tuple[tuple[Node, ...], float]]:
        return self._image.profile(self, inputs)


def _prototype(value: Value) -> Array:
    """An array of the value's shape and dtype that takes no memory."""
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)


def _keep_result_pages(size: int) -> None:
    """Make the C library keep the memory of one run's results for the next run.

    glibc returns free memory to the system once it exceeds twice the largest block that was ever
    freed. With many results, such as a decoder's caches, page faults would then take longer than
    the run. Freeing one block of their total size prevents that, and touches no memory.
    """
    np.empty(min(size, _LARGEST_COUNTED_BLOCK), np.uint8)


def _raise_fault(words: Array, faults: Sequence[tuple[Node, str]]) -> None:
    first = int(words[:, 0].nonzero()[0][0])
    (node, message), culprit = faults[first], int(words[first, 1])
    error = InputError(f"{message.format(culprit)}.")
    error.node, error.backend = str(node), "cpu_llvm"
    raise error
