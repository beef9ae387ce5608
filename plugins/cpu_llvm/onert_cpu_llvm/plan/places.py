"""Where each value of a graph is in memory, and which memory is free to be overwritten."""

from collections import Counter
from collections.abc import Iterator, Sequence

from onert_core import Graph, Value
from onert_cpu_llvm.buffer import Ref
from onert_cpu_llvm.plan.fusion import FusedGroup
from onert_cpu_llvm.plan.storage import Storage


class Places:
    """An output may be at an input, as state and the variables of a loop are."""

    def __init__(
        self,
        graph: Graph,
        groups: Sequence[FusedGroup],
        inputs: Sequence[Ref],
        outputs: Sequence[Ref],
    ) -> None:
        self.direct_outputs: dict[Value, Ref] = {}
        """The outputs that their nodes write to where they belong."""
        self.late_outputs: list[tuple[Value, Ref]] = []
        """The other outputs. After all nodes they are copied, unless they are in place."""
        self._groups, self._now = groups, 0
        self._last_reader = {v: n for n, group in enumerate(groups) for v in _operands(group)}
        self._last_reader |= dict.fromkeys(graph.outputs, len(groups))
        self._refs: dict[Value, Ref] = {}
        self._read_until: dict[Storage, int] = {}
        for value, ref in zip(graph.inputs, inputs, strict=True):
            self[value] = ref

        computed = {value for node in graph.nodes for value in node.outputs}
        for value, ref in zip(graph.outputs, outputs, strict=True):
            is_new = value in computed and value not in self.direct_outputs
            if is_new and ref.storage not in self._read_until:
                self.direct_outputs[value] = ref
            else:
                self.late_outputs.append((value, ref))
        self._replaced = {
            value: ref
            for value, ref in self.late_outputs
            if value in computed and ref.storage in self._read_until and _is_whole(ref)
        }
        self._own = {ref.storage for ref in self._replaced.values()}

    def __contains__(self, value: Value) -> bool:
        return value in self._refs

    def __getitem__(self, value: Value) -> Ref:
        return self._refs[value]

    def __setitem__(self, value: Value, ref: Ref) -> None:
        self._refs[value] = ref
        last = self._last_reader.get(value, -1)
        self._read_until[ref.storage] = max(self._read_until.get(ref.storage, -1), last)

    def each_group(self) -> Iterator[FusedGroup]:
        """The groups in order. The methods below speak of the latest one."""
        for position, group in enumerate(self._groups):
            self._now = position
            yield group

    def own(self, ref: Ref) -> Ref:
        """Record that this memory belongs to the graph alone."""
        self._own.add(ref.storage)
        return ref

    def may_overwrite(self, ref: Ref) -> bool:
        """Whether only one operand of this group is in that memory, and nothing reads it later."""
        storage, operands = ref.storage, _operands(self._groups[self._now])
        users = Counter(self._refs[value].storage for value in operands if value in self._refs)
        is_last = self._read_until[storage] <= self._now and users[storage] == 1
        return storage in self._own and is_last and _is_whole(ref)

    def free_output(self, value: Value) -> Ref | None:
        """The input that this output replaces, if nothing reads that any more."""
        ref = self._replaced.get(value)
        return ref if ref and self._read_until[ref.storage] < self._now else None


def _operands(group: FusedGroup) -> list[Value]:
    return [value for member in group.members for value in member.node.inputs if value]


def _is_whole(ref: Ref) -> bool:
    return ref.buffer.is_packed and ref.buffer.size * ref.buffer.itemsize == ref.storage.size
