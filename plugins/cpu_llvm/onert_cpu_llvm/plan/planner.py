"""Lower a graph's nodes to calls, one fused group at a time, and assign their memory."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onert_core import Array, Graph, Hints, Node, Value
from onert_cpu_llvm.buffer import Halo, Ref
from onert_cpu_llvm.loops.any_shape import AnySweep, serves_any_shape
from onert_cpu_llvm.loops.border import fill_halo
from onert_cpu_llvm.loops.chain import ChainEpilogue, lower_chain, lower_epilogue
from onert_cpu_llvm.loops.copying import copy
from onert_cpu_llvm.loops.sweep import Sweep
from onert_cpu_llvm.lowering import Lowering, Routine
from onert_cpu_llvm.plan.attention import join_attention
from onert_cpu_llvm.plan.calls import CallPlan, CallRecorder, Label
from onert_cpu_llvm.plan.choose_bands import in_bands
from onert_cpu_llvm.plan.destinations import (
    choose_destinations,
    has_unit_stride,
    new_haloed,
    widest,
    with_halo,
)
from onert_cpu_llvm.plan.fusion import FusedGroup, fuse
from onert_cpu_llvm.plan.places import Places
from onert_cpu_llvm.plan.rectified import rectified_values
from onert_cpu_llvm.plan.storage import new_tensor
from onert_cpu_llvm.program import FIRST_ARRAY, KeepWeights, all_nodes
from onert_cpu_llvm.target import Target

_CACHED_BYTES = 2 << 20  # little more than the second-level cache


@dataclass(frozen=True)
class _Context:
    """What the planners of a graph and of its bodies share."""

    recorder: CallRecorder
    lowering_of: Callable[[Node], Lowering]
    positions: Mapping[Node, int]
    target: Target
    hints: Hints
    constant_bytes: int


def plan(
    graph: Graph,
    lowering_of: Callable[[Node], Lowering],
    target: Target,
    hints: Hints,
    keep: KeepWeights,
) -> CallPlan:
    positions = {node: position for position, node in enumerate(all_nodes(graph))}
    has_loops = any(node.op == "WHILE" for node in positions)
    recorder = CallRecorder(keep, stops_at_faults=has_loops or bool(graph.state))
    ends = enumerate((*graph.inputs, *graph.outputs), FIRST_ARRAY)
    arrays = [new_tensor(value.dtype, value.shape, region) for region, value in ends]
    inputs, outputs = arrays[: len(graph.inputs)], arrays[len(graph.inputs) :]
    outputs += [inputs[graph.inputs.index(before)] for before, _ in graph.state]
    graph = replace(graph, outputs=(*graph.outputs, *(after for _, after in graph.state)))
    constants = {v for node in positions for v in node.inputs if v and v.is_constant}
    size = sum(value.size * value.dtype.itemsize for value in constants)
    context = _Context(recorder, lowering_of, positions, target, hints, size)
    planner = _CallPlanner(context, graph, inputs, outputs, [])
    if has_loops:
        limit = np.array(min(hints.max_loop_turns, np.iinfo(np.int64).max))
        planner.copy(recorder.constant(limit), recorder.turns)
    planner.lower_all()
    return recorder.finish(hints.threads)


class _CallPlanner:
    """Implements `Site` for the lowerings of one graph, whose ends are at the given refs."""

    def __init__(
        self,
        context: _Context,
        graph: Graph,
        inputs: Sequence[Ref],
        outputs: Sequence[Ref],
        nodes: list[int],
    ) -> None:
        hints, self._context, self.recorder = context.hints, context, context.recorder
        self.target, self.threads, self.resized = context.target, hints.threads, hints.resized
        self.max_loop_turns = hints.max_loop_turns
        self.weights_stay_cached = context.constant_bytes <= _CACHED_BYTES
        self.epilogue: ChainEpilogue | None = None
        self.epilogue_refs: Sequence[Ref] = ()
        self.reads_rectified, self._rectified = False, rectified_values(graph)
        lowerings = [*map(context.lowering_of, graph.nodes)]
        whole = fuse(graph, join_attention(graph, lowerings, self.resized))
        self._origins = dict(in_bands(graph, whole, self.target, self.threads))
        self._groups = fuse(graph, list(self._origins))
        self._places = Places(graph, self._groups, inputs, outputs)
        self._destinations, self._unfilled_halos = choose_destinations(
            self._places.direct_outputs, self._groups
        )
        self._haloed: dict[Value, tuple[Ref, Halo]] = {}
        self._nodes = self._outer_nodes = nodes
        self._fused_results: dict[Value, Value] = {}
        self._late_copies: list[tuple[Ref, Ref]] = []

    def lower_all(self) -> None:
        positions = self._context.positions
        for group in self._places.each_group():
            if any(value.size for value in group.results):
                nodes = (member.joined or [self._origins[member]] for member in group.members)
                self._nodes = [positions[node] for each in nodes for node in each]
                self._lower(group)
        self._nodes = self._outer_nodes
        self._copy_at_once([(self.find(value), ref) for value, ref in self._places.late_outputs])

    def lower_body(self, body: Graph, inputs: Sequence[Ref], outputs: Sequence[Ref]) -> None:
        _CallPlanner(self._context, body, inputs, outputs, self._nodes).lower_all()

    def _lower(self, group: FusedGroup) -> None:
        self.epilogue, self.epilogue_refs = None, ()
        if not group.head:
            lower_chain(self, group.chain, group.results)
            return
        if group.chain:
            (start,), (result,) = group.head.node.outputs, group.results
            self._fused_results[start] = result
            self.epilogue, self.epilogue_refs = lower_epilogue(self, start, group.chain, result)
        self.reads_rectified = not self._rectified.isdisjoint(self._origins[group.head].inputs)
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
                ref = self._places.free_output(value) or self.temporary(value.dtype, value.shape)
                self._late_copies += [(ref, destination)] if destination else []
            self._places[value] = ref
        return _canonical(self._places[value])

    def write_over(self, old: Value, value: Value, *, packed: bool = False) -> Ref:
        source = self.find(old)
        if value not in self._destinations and self._places.may_overwrite(source):
            self._places[value] = source
        else:
            self.copy(source, self.write(value, packed=packed))
        return self.write(value)

    def place(self, value: Value, ref: Ref) -> None:
        if destination := self._destinations.get(value):
            self.copy(ref, destination)
        self._places[value] = destination if destination and destination.storage.has_slack else ref

    def copy(self, source: Ref, destination: Ref) -> None:
        if source.buffer.size and _canonical(source) != _canonical(destination):
            copy(self, source, destination)

    def constant(self, data: Array) -> Ref:
        return self.recorder.constant(data)

    def derived(self, make: Callable[..., Array], source: Array, *settings: Hashable) -> Ref:
        return self.recorder.derived(make, source, *settings)

    def temporary(self, dtype: Any, shape: Sequence[int]) -> Ref:
        return self._places.own(new_tensor(dtype, shape))

    def fault(self, message: str) -> Ref:
        return self.recorder.fault(self._nodes[0], message)

    def call(self, routine: Routine, *refs: Ref) -> None:
        if isinstance(routine, Sweep) and serves_any_shape(routine, self._context.hints):
            routine = AnySweep.of(routine)
        self.recorder.call(routine, refs, self._nodes)

    def jump(self, label: Label, routine: Routine, *refs: Ref) -> None:
        self.recorder.call(routine, refs, self._nodes, label)

    def _copy_at_once(self, pairs: Sequence[tuple[Ref, Ref]]) -> None:
        """Copy each source to its destination, though one's destination is another's source."""
        moves = [(a, b) for a, b in pairs if _canonical(a) != _canonical(b)]
        overwritten = {destination.storage for _, destination in moves}
        for position, (source, destination) in enumerate(moves):
            if source.storage in overwritten:
                saved = self.temporary(source.buffer.dtype, source.buffer.shape)
                self.copy(source, saved)
                moves[position] = saved, destination
        for source, destination in moves:
            self.copy(source, destination)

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
