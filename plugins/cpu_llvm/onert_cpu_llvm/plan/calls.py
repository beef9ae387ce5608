"""Record the calls, jumps and constants of a program, and then give them their addresses."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import Buffer, Ref
from onert_cpu_llvm.emit import Index, Pointer
from onert_cpu_llvm.fingerprint import digest_of
from onert_cpu_llvm.lowering import Routine
from onert_cpu_llvm.plan.storage import Storage, lay_out_constants, new_tensor, share_arena
from onert_cpu_llvm.program import (
    ARENA,
    CONSTANTS,
    FAULTS,
    NO_JUMP,
    WEIGHTS_BYTES,
    CallList,
    KeepWeights,
    RoutineCall,
)

_CYCLES_PER_THREAD = 3000  # about the cost of a barrier and of moving cache lines between cores

_derived: dict[Hashable, tuple[str, Buffer, weakref.ref[Array]]] = {}
"""The digest, layout and bytes of the packed weights in memory, by what they were made from."""


@dataclass(frozen=True)
class CallPlan:
    schedule: CallList
    constants: Array
    weights: dict[str, Array]
    routines: dict[Routine, str]
    """The distinct routines, each with the name of its function."""


@dataclass(eq=False)
class Label:
    """A place in the list of calls, which `CallRecorder.mark` sets."""

    position: int = NO_JUMP


@dataclass(frozen=True)
class Jump(Routine):
    """Does nothing, for a call whose jump depends on a word that is already set."""

    def emit(self, pointers: Sequence[Pointer], scratch: Pointer, begin: Index, end: Index) -> None:
        pass


class _RecordedCall(NamedTuple):
    routine: Routine
    refs: Sequence[Ref]
    nodes: list[int]
    jump: Label | None


def count_parts(routine: Routine, threads: int) -> int:
    """The number of threads that a routine has enough work for."""
    return max(1, min(threads, int(routine.work), int(routine.cycles // _CYCLES_PER_THREAD)))


class CallRecorder:
    """With `stops_at_faults`, a run ends at its first fault, before it changes any more state."""

    def __init__(self, keep: KeepWeights, stops_at_faults: bool) -> None:
        self._keep = keep
        self.turns = new_tensor(np.int64, ())
        """How many more turns the loops of this run may make."""
        self._calls: list[_RecordedCall] = []
        self._constants: dict[str, Storage] = {}
        self._faults: list[tuple[int, str]] = []
        self._end = Label() if stops_at_faults else None

    def constant(self, data: Array) -> Ref:
        """Equal constants are stored once. Bands and unrolled loops repeat many."""
        content = np.ascontiguousarray(data).reshape(-1).view(np.uint8)
        return Ref(
            Buffer.packed(data.dtype, data.shape), self._storage(digest_of(content), content)
        )

    def derived(self, make: Callable[..., Array], source: Array, *settings: Hashable) -> Ref:
        if source.nbytes < WEIGHTS_BYTES:
            return self.constant(make(source, *settings))
        key = make, digest_of(source), source.dtype, source.shape, settings
        if (known := _derived.get(key)) and (content := known[2]()) is not None:
            return Ref(known[1], self._storage(known[0], content))
        data = np.ascontiguousarray(make(source, *settings))
        digest, buffer = digest_of(data), Buffer.packed(data.dtype, data.shape)
        storage = self._storage(digest, data.reshape(-1).view(np.uint8))
        assert storage.data is not None
        _derived[key] = digest, buffer, weakref.ref(storage.data, partial(_derived.pop, key))
        return Ref(buffer, storage)

    def _storage(self, digest: str, content: Array) -> Storage:
        if digest not in self._constants:
            kept = self._keep(digest, content) if content.size >= WEIGHTS_BYTES else content
            self._constants[digest] = Storage(CONSTANTS, content.size, kept)
        return self._constants[digest]

    def fault(self, node: int, message: str) -> Ref:
        ref = new_tensor(np.int64, (2,), FAULTS)
        ref.storage.offset = len(self._faults) * ref.storage.size
        self._faults.append((node, message))
        return ref

    def call(
        self, routine: Routine, refs: Sequence[Ref], nodes: list[int], jump: Label | None = None
    ) -> None:
        """The run goes on at `jump` if the int64 at the first ref is not 0 after the call."""
        if sizes := routine.sizes:
            refs = (self.constant(np.array(sizes, np.int64)), *refs)
        self._calls.append(_RecordedCall(routine, refs, nodes, jump))
        faults = [ref for ref in refs if ref.storage.region == FAULTS] if self._end else []
        self._calls += [_RecordedCall(Jump(), [fault], nodes, self._end) for fault in faults]

    def mark(self, label: Label) -> None:
        label.position = len(self._calls)

    def finish(self, threads: int) -> CallPlan:
        if self._end:
            self.mark(self._end)
        arena_size = share_arena(self._arena_uses())
        needed = {ref.storage for call in self._calls for ref in call.refs}
        constants, weights = lay_out_constants(
            {digest: storage for digest, storage in self._constants.items() if storage in needed}
        )
        routines: dict[Routine, str] = {}
        calls = [
            RoutineCall(
                routines.setdefault(
                    routine, f"{type(routine).__name__.strip('_')}_{len(routines)}"
                ),
                int(routine.work),
                count_parts(routine, threads),
                [(ref.storage.region, int(ref.storage.offset + ref.offset)) for ref in refs],
                float(routine.cycles),
                nodes,
                jump.position if jump else NO_JUMP,
            )
            for routine, refs, nodes, jump in self._calls
        ]
        scratch_size = max((int(call.routine.scratch) for call in self._calls), default=0)
        schedule = CallList(calls, arena_size, scratch_size, self._faults)
        return CallPlan(schedule, constants, weights, routines)

    def _arena_uses(self) -> list[list[Storage]]:
        """The blocks that each call uses. Those that enter a loop stay in use to its end."""
        uses: list[list[Storage]] = []
        first_use: dict[Storage, int] = {}
        for position, call in enumerate(self._calls):
            uses.append([ref.storage for ref in call.refs if ref.storage.region == ARENA])
            for storage in uses[-1]:
                first_use.setdefault(storage, position)
            if call.jump and (start := call.jump.position) <= position:
                inside = dict.fromkeys(storage for used in uses[start:] for storage in used)
                uses[-1] += [storage for storage in inside if first_use[storage] < start]
        return uses
