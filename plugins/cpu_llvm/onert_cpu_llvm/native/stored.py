"""Keep programs in the cache. A program's file names its weights, which are stored apart."""

import json
from itertools import accumulate, pairwise

import numpy as np

from onert_cpu_llvm.native import cache
from onert_cpu_llvm.native.weights import Keeper
from onert_cpu_llvm.program import CallList, Program, RoutineCall, aligned_bytes

_SUFFIX = ".program"


def read(key: str, keeper: Keeper) -> Program | None:
    """The program that is stored under `key`."""
    if (content := cache.read(key, _SUFFIX)) is None:
        return None
    index, _, rest = content.partition(b"\n")
    (calls, *others), weight_sizes, part_sizes = json.loads(index)
    if (shared := keeper.read(weight_sizes)) is None:
        return None
    small, *objects = (rest[a:b] for a, b in pairwise(accumulate(part_sizes, initial=0)))
    block = aligned_bytes(len(small))
    block[:] = np.frombuffer(small, np.uint8)
    return Program(
        CallList([RoutineCall(*call) for call in calls], *others), block, shared, objects
    )


def write(key: str, program: Program, keeper: Keeper) -> None:
    """Store a program that was just built with this keeper."""
    if keeper.write(program.weights):
        parts = [program.constants.tobytes(), *program.objects]
        weight_sizes = {digest: len(data) for digest, data in program.weights.items()}
        index = json.dumps([program.schedule, weight_sizes, [*map(len, parts)]])
        cache.write(key, b"".join([index.encode(), b"\n", *parts]), _SUFFIX)
