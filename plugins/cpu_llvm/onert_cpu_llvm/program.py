"""A compiled graph as plain data: what the cache holds and the runtime loads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onert_core import Array
from onert_cpu_llvm.buffer import ALIGNMENT

CONSTANTS, ARENA, FAULTS, FIRST_ARRAY = range(4)
"""The regions that pointers lead into. The graph's inputs come last, and then its outputs."""


class RoutineCall(NamedTuple):
    function: str
    work: int
    parts: int
    """The number of threads that share it."""
    pointers: list[tuple[int, int]]
    """A region and an offset each."""
    cycles: float
    nodes: list[int]
    """The positions in the graph of the nodes that it works for."""


class CallList(NamedTuple):
    calls: list[RoutineCall]
    arena_size: int
    scratch_size: int
    faults: list[tuple[int, str]]
    """A node's position and a message, for each pair of words in the `FAULTS` region."""


@dataclass(frozen=True)
class Program:
    schedule: CallList
    constants: Array
    objects: list[bytes]
    """Object files, which between them define every call's function."""


def aligned_bytes(size: int) -> Array:
    """Zeros that begin on a cache line."""
    block = np.zeros(size + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    return block[start : start + size]
