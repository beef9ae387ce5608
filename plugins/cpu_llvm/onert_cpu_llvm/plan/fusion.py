"""Group nodes that can run as one pass over memory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from onert_core import Graph, Value
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.lowering import Lowering

_LONGEST_CHAIN = 16  # beyond this a chain's values no longer fit in registers
_MAX_EPILOGUE_COST = 16  # a routine repeats its epilogue for every register of its tile


@dataclass(eq=False)
class FusedGroup:
    """A node, a chain of elementwise nodes, or a node with such a chain as its epilogue."""

    head: Lowering | None
    chain: list[Elementwise] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    position: int = 0
    """The position of its last node in the graph. The group runs at that point."""

    @property
    def members(self) -> list[Lowering]:
        return [self.head, *self.chain] if self.head else [*self.chain]


def fuse(graph: Graph, lowerings: Sequence[Lowering]) -> list[FusedGroup]:
    """Fuse the nodes, and return the groups in execution order."""
    groups = _chains(lowerings)
    readers: dict[Value, set[FusedGroup | None]] = defaultdict(set)
    for value in graph.outputs:
        readers[value].add(None)
    for group in groups:
        for member in group.members:
            for value in member.node.inputs:
                readers[value].add(group)
    heads: dict[Value, FusedGroup] = {}
    absorbed = set()
    for group in groups:
        written = [value for member in group.members for value in member.node.outputs]
        group.results = [value for value in written if readers[value] != {group}]
        if group.head and group.head.fuses:
            heads[written[0]] = group
        elif group.chain and (head := _head_for(group, heads, readers)):
            group.head = head.head
            absorbed.add(head)
    return [group for group in groups if group not in absorbed]


def _chains(lowerings: Sequence[Lowering]) -> list[FusedGroup]:
    """Join elementwise nodes of one shape. A chain can grow until another node reads from it."""
    groups: dict[FusedGroup, None] = {}
    growing: dict[Value, FusedGroup] = {}
    for position, lowering in enumerate(lowerings):
        sources = dict.fromkeys(growing[v] for v in lowering.node.inputs if v in growing)
        group = FusedGroup(lowering, position=position)
        if isinstance(lowering, Elementwise):
            group.head = None
            for source in sources:
                if len(group.chain) + len(source.chain) < _LONGEST_CHAIN and _continues(
                    source, lowering
                ):
                    group.chain += source.chain
                    del groups[source]
            group.chain.append(lowering)
        for source in sources:
            for member in source.chain:
                del growing[member.result]
        growing.update((member.result, group) for member in group.chain)
        groups[group] = None
    return list(groups)


def _continues(group: FusedGroup, lowering: Elementwise) -> bool:
    shape, written = lowering.result.shape, {member.result for member in group.chain}
    return all(
        operand.value.shape == operand.shape == shape
        for operand in lowering.operands
        if operand.value in written
    )


def _head_for(
    group: FusedGroup, heads: dict[Value, FusedGroup], readers: dict[Value, set[FusedGroup | None]]
) -> FusedGroup | None:
    """The last group that can take this chain as its epilogue. No other may read its result."""
    if len(group.results) != 1 or sum(m.cost for m in group.chain) > _MAX_EPILOGUE_COST:
        return None
    (result,) = group.results
    operands = [operand for member in group.chain for operand in member.operands]
    realigned = {operand.value for operand in operands if operand.shape != operand.value.shape}
    candidates = [
        heads[value]
        for value, _ in operands
        if value in heads
        and value not in realigned
        and readers[value] == {group}
        and (value.shape, value.dtype) == (result.shape, result.dtype)
    ]
    return max(candidates, key=lambda head: head.position, default=None)
