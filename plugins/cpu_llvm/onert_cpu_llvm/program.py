"""A compiled graph as plain data. The cache stores it, and the runtime loads it."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from onert_core import Array, Graph, Node
from onert_cpu_llvm.buffer import ALIGNMENT

CONSTANTS, ARENA, FAULTS, FIRST_ARRAY = range(4)
"""The numbers of the memory regions. From `FIRST_ARRAY` on come the inputs, then the outputs.

Each of a program's `weights` is a region too. They are numbered -1, -2 and so on.
"""

NO_JUMP = -1

WEIGHTS_BYTES = 32 << 10
"""A constant of at least this size counts as weights. It is worth a file of its own."""

KeepWeights: TypeAlias = Callable[[str, Array], Array]
"""Takes the digest and the bytes of new weights. Returns the same bytes in their lasting place."""


class RoutineCall(NamedTuple):
    function: str
    work: int
    parts: int
    """The number of threads among which the work is split."""
    pointers: list[tuple[int, int]]
    """The region number and the byte offset of each pointer."""
    cycles: float
    nodes: list[int]
    """The positions in `all_nodes` of the nodes that this call computes."""
    jump: int = NO_JUMP
    """The position of the next call, if the int64 at the first pointer is not 0 after this one."""


class CallList(NamedTuple):
    calls: list[RoutineCall]
    arena_size: int
    scratch_size: int
    faults: list[tuple[int, str]]
    """A node's position and a message, for each pair of words in the `FAULTS` region."""


class Program(NamedTuple):
    schedule: CallList
    constants: Array
    """The small constants, end to end."""
    weights: dict[str, Array]
    """The bytes of each large constant, by its digest. Programs share these."""
    objects: list[bytes]
    """The object files that define the functions of all calls."""


def all_nodes(graph: Graph) -> list[Node]:
    """The graph's nodes, and then those of its bodies."""
    return [node for part in graph.with_bodies() for node in part.nodes]


def aligned_bytes(size: int) -> Array:
    """A zeroed array of bytes that is aligned to a cache line."""
    block = np.zeros(size + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    return block[start : start + size]
