"""Blocks of memory. Blocks whose lifetimes do not overlap share space in the arena."""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import ALIGNMENT, SLACK, Buffer, Ref, round_up
from onert_cpu_llvm.program import ARENA, FIRST_ARRAY, WEIGHTS_BYTES, aligned_bytes


@dataclass(eq=False)
class Storage:
    """`size` bytes of one of the program's regions."""

    region: int
    size: int
    data: Array | None = None
    offset: int = 0

    @property
    def has_slack(self) -> bool:
        return self.region < FIRST_ARRAY


def new_tensor(
    dtype: Any, shape: Sequence[int], region: int = ARENA, data: Array | None = None
) -> Ref:
    buffer = Buffer.packed(dtype, shape)
    return Ref(buffer, Storage(region, buffer.size * np.dtype(dtype).itemsize, data))


def lay_out_constants(storages: Mapping[str, Storage]) -> tuple[Array, dict[str, Array]]:
    """Join the small constants, and give each large one a region. Both come by their digests."""
    weights: dict[str, Array] = {}
    small, end = [], 0
    for digest, storage in storages.items():
        assert storage.data is not None
        if storage.size >= WEIGHTS_BYTES:
            weights[digest] = storage.data
            storage.region = -len(weights)
        else:
            storage.offset, end = end, end + round_up(storage.size, ALIGNMENT)
            small.append(storage)
    block = aligned_bytes(end + SLACK)
    for storage in small:
        block[storage.offset : storage.offset + storage.size] = storage.data
    return block, weights


def share_arena(uses: Sequence[Sequence[Storage]]) -> int:
    """Assign arena offsets, given the blocks that each call uses. Return the arena's size."""
    last_use = {storage: time for time, used in enumerate(uses) for storage in used}
    expiring: dict[int, list[Storage]] = defaultdict(list)
    heap = _Heap()
    for time, used in enumerate(uses):
        for storage in used:
            if storage in last_use:
                storage.offset = heap.take(round_up(storage.size, ALIGNMENT))
                expiring[last_use.pop(storage)].append(storage)
        for storage in expiring.pop(time, ()):
            heap.free(storage.offset, storage.offset + round_up(storage.size, ALIGNMENT))
    return heap.size


class _Heap:
    """A first-fit allocator. It reuses low addresses, which are likely to be in cache."""

    _GAPS_SEARCHED = 64  # keeps planning linear however fragmented the arena is

    def __init__(self) -> None:
        self.size = 0
        self._gaps: list[tuple[int, int]] = []

    def take(self, size: int) -> int:
        for position, (start, stop) in enumerate(self._gaps[: self._GAPS_SEARCHED]):
            if stop - start >= size:
                rest = [(start + size, stop)] if stop - start > size else []
                self._gaps[position : position + 1] = rest
                return start
        ends_in_gap = self._gaps and self._gaps[-1][1] == self.size
        start = self._gaps.pop()[0] if ends_in_gap else self.size
        self.size = max(self.size, start + size)
        return start

    def free(self, start: int, stop: int) -> None:
        if start == stop:
            return
        position = bisect.bisect(self._gaps, (start, stop))
        if position < len(self._gaps) and self._gaps[position][0] == stop:
            stop = self._gaps.pop(position)[1]
        if position and self._gaps[position - 1][1] == start:
            position -= 1
            start = self._gaps.pop(position)[0]
        self._gaps.insert(position, (start, stop))
