"""Lower a graph's nodes to calls, one fused group at a time, and assign their memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onert_core import Array, Graph, Hints, Value
from onert_cpu_llvm.buffer import Halo, Ref
from onert_cpu_llvm.fingerprint import digest_of
from onert_cpu_llvm.loops.any_shape import AnySweep
from onert_cpu_llvm.loops.border import fill_halo
from onert_cpu_llvm.loops.chain import ChainEpilogue, lower_chain, lower_epilogue
from onert_cpu_llvm.loops.copying import copy
from onert_cpu_llvm.loops.sweep import Sweep
from onert_cpu_llvm.lowering import Lowering, Routine
from onert_cpu_llvm.plan.choose_bands import in_bands
from onert_cpu_llvm.plan.destinations import (
    choose_destinations,
    has_unit_stride,
    new_haloed,
    widest,
    with_halo,
)
from onert_cpu_llvm.plan.fusion import FusedGroup, fuse
from onert_cpu_llvm.plan.storage import Storage, lay_out_constants, new_tensor, share_arena
from onert_cpu_llvm.program import (
    ARENA,
    CONSTANTS,
    FAULTS,
    FIRST_ARRAY,
    CallList,
    RoutineCall,
)
from onert_cpu_llvm.target import Target

_CYCLES_PER_THREAD = 3000  # about the cost of a barrier and of moving cache lines between cores


@dataclass(frozen=True)
class CallPlan:
    schedule: CallList
    constants: Array
    weights: dict[str, Array]
    routines: dict[Routine, str]
    """The distinct routines, each with the name of its function."""


def plan(graph: Graph, lowerings: Sequence[Lowering], target: Target, hints: Hints) -> CallPlan:
    origins = dict(in_bands(graph, fuse(graph, lowerings), target, hints.threads))
    groups = fuse(graph, list(origins))
    planner = _CallPlanner(graph, groups, target, hints)
    positions = {node: position for position, node in enumerate(graph.nodes)}
    for group in groups:
        if any(value.size for value in group.results):
            planner.lower(group, [positions[origins[member]] for member in group.members])
    return planner.finish()


def count_parts(routine: Routine, threads: int) -> int:
    """The number of threads that a routine has enough work for."""
    return max(1, min(threads, int(routine.work), int(routine.cycles // _CYCLES_PER_THREAD)))


class _CallPlanner:
    """Implements `Site` for all lowerings. It tracks where each value is in memory."""

    def __init__(
        self, graph: Graph, groups: Sequence[FusedGroup], target: Target, hints: Hints
    ) -> None:
        self.target, self.threads, self._any_shape = target, hints.threads, hints.eager
        self.epilogue: ChainEpilogue | None = None
        self.epilogue_refs: Sequence[Ref] = ()
        self._destinations, self._unfilled_halos = choose_destinations(graph, groups)
        self._places = {
            value: new_tensor(value.dtype, value.shape, region)
            for region, value in enumerate(graph.inputs, FIRST_ARRAY)
        }
        self._constants: dict[str, Storage] = {}
        self._haloed: dict[Value, tuple[Ref, Halo]] = {}
        self._calls: list[tuple[Routine, Sequence[Ref], list[int]]] = []
        self._faults: list[tuple[int, str]] = []
        self._nodes: list[int] = []
        self._fused_results: dict[Value, Value] = {}
        self._late_copies: list[tuple[Ref, Ref]] = []

    def lower(self, group: FusedGroup, nodes: list[int]) -> None:
        """Lower one group. `nodes` are the positions of its original nodes in the graph."""
        self._nodes = nodes
        self.epilogue, self.epilogue_refs = None, ()
        if not group.head:
            lower_chain(self, group.chain, group.results)
            return
        if group.chain:
            (start,), (result,) = group.head.node.outputs, group.results
            self._fused_results[start] = result
            self.epilogue, self.epilogue_refs = lower_epilogue(self, start, group.chain, result)
        group.head.lower(self)
        while self._late_copies:
            self.copy(*self._late_copies.pop())

    def find(self, value: Value) -> Ref:
        if value not in self._places:
            known = value.data if value.size else np.empty(value.shape, value.dtype)
            assert known is not None
            self._places[value] = self.constant(known)
        return self._places[value]

    def read(
        self, value: Value, *, halo: Halo | None = None, packed: bool = False, slack: bool = True
    ) -> Ref:
        haloed = halo is not None and any(map(any, halo))
        ref = self._read_haloed(value, halo) if halo and haloed else self.find(value)
        fits = ref.buffer.is_packed or (not packed and has_unit_stride(ref))
        if not fits or (slack and not ref.storage.has_slack):
            source, ref = ref, self.temporary(value.dtype, ref.buffer.shape)
            self.copy(source, ref)
            if not haloed:
                self._places[value] = ref
        return _canonical(ref)

    def write(self, value: Value, *, packed: bool = False) -> Ref:
        value = self._fused_results.get(value, value)
        if value not in self._places:
            ref = destination = self._destinations.get(value)
            if ref is None or (packed and not ref.buffer.is_packed):
                ref = self.temporary(value.dtype, value.shape)
                self._late_copies += [(ref, destination)] if destination else []
            self._places[value] = ref
        return _canonical(self._places[value])

    def place(self, value: Value, ref: Ref) -> None:
        if destination := self._destinations.get(value):
            self.copy(ref, destination)
        self._places[value] = destination if destination and destination.storage.has_slack else ref

    def copy(self, source: Ref, destination: Ref) -> None:
        if source.buffer.size and _canonical(source) != _canonical(destination):
            copy(self, source, destination)

    def constant(self, data: Array) -> Ref:
        """Equal constants are stored once. Bands and unrolled loops repeat many."""
        content = np.ascontiguousarray(data).reshape(-1).view(np.uint8)
        ref = new_tensor(data.dtype, data.shape, CONSTANTS, content)
        return replace(ref, storage=self._constants.setdefault(digest_of(content), ref.storage))

    def temporary(self, dtype: Any, shape: Sequence[int]) -> Ref:
        return new_tensor(dtype, shape)

    def fault(self, message: str) -> Ref:
        ref = new_tensor(np.int64, (2,), FAULTS)
        ref.storage.offset = len(self._faults) * ref.storage.size
        self._faults.append((self._nodes[0], message))
        return ref

    def call(self, routine: Routine, *refs: Ref) -> None:
        if self._any_shape and isinstance(routine, Sweep):
            routine, geometry = AnySweep.of(routine)
            refs = (self.constant(geometry), *refs)
        self._calls.append((routine, refs, self._nodes))

    def finish(self) -> CallPlan:
        uses = [[ref.storage for ref in refs] for _, refs, _ in self._calls]
        arena_size = share_arena([[s for s in used if s.region == ARENA] for used in uses])
        needed = {storage for used in uses for storage in used}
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
                count_parts(routine, self.threads),
                [(ref.storage.region, int(ref.storage.offset + ref.offset)) for ref in refs],
                float(routine.cycles),
                nodes,
            )
            for routine, refs, nodes in self._calls
        ]
        scratch_size = max((int(routine.scratch) for routine in routines), default=0)
        schedule = CallList(calls, arena_size, scratch_size, self._faults)
        return CallPlan(schedule, constants, weights, routines)

    def _read_haloed(self, value: Value, halo: Halo) -> Ref:
        if planned := self._unfilled_halos.pop(value, None):
            self._fill_halo(value, self._destinations[value], planned)
        interior, filled = self._haloed.get(value, (None, halo))
        if interior is None or widest(halo, filled) != filled:
            interior = new_haloed(value, halo)
            self.copy(self.find(value), interior)
            self._fill_halo(value, interior, halo)
        return with_halo(interior, halo)

    def _fill_halo(self, value: Value, interior: Ref, halo: Halo) -> None:
        zero = self.constant(np.array(value.zero_point or 0, value.dtype))
        fill_halo(self, with_halo(interior, halo), halo, zero)
        self._haloed[value] = interior, halo


def _canonical(ref: Ref) -> Ref:
    """Give axes of size 1 a standard stride, so that equivalent refs compare equal."""
    buffer = ref.buffer
    if 1 not in buffer.shape or not buffer.size:
        return ref
    strides, following = list(buffer.strides), 1
    for axis in reversed(range(len(strides))):
        if buffer.shape[axis] == 1:
            strides[axis] = following
        following = strides[axis] * buffer.shape[axis]
    return replace(ref, buffer=replace(buffer, strides=tuple(strides)))
