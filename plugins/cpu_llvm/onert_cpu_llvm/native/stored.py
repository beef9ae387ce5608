"""Keep programs in the cache. A program's file names its weights, which are stored apart."""

import json
from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np

from onert_core import Array
from onert_cpu_llvm.native import cache, weights
from onert_cpu_llvm.program import CallList, Program, RoutineCall, aligned_bytes

_SUFFIX = ".program"


def read(key: str, constants: Mapping[str, Array]) -> Program | None:
    """The program that is stored under `key`. `constants` are its graph's, by their digests."""
    if (content := cache.read(key, _SUFFIX)) is None:
        return None
    index, _, rest = content.partition(b"\n")
    (calls, *others), weight_sizes, part_sizes = json.loads(index)
    if (shared := weights.read(weight_sizes, constants)) is None:
        return None
    small, *objects = (rest[a:b] for a, b in pairwise(accumulate(part_sizes, initial=0)))
    block = aligned_bytes(len(small))
    block[:] = np.frombuffer(small, np.uint8)
    return Program(
        CallList([RoutineCall(*call) for call in calls], *others), block, shared, objects
    )


def write(key: str, program: Program, constants: Mapping[str, Array]) -> None:
    """Store a program that was just built, and make it share its weights with other programs."""
    new = weights.settle(program.weights, constants)
    packed = {digest: data for digest, data in program.weights.items() if digest not in constants}
    if weights.write(packed, new):
        parts = [program.constants.tobytes(), *program.objects]
        weight_sizes = {digest: len(data) for digest, data in program.weights.items()}
        index = json.dumps([program.schedule, weight_sizes, [*map(len, parts)]])
        cache.write(key, b"".join([index.encode(), b"\n", *parts]), _SUFFIX)
