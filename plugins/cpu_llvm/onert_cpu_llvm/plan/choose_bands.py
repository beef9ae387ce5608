"""Choose the sequences of nodes that run faster in bands of rows, given the cache's size."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from onert_core import Graph, Node, Value
from onert_cpu_llvm.loops.chain import Elementwise
from onert_cpu_llvm.lowering import Lowering
from onert_cpu_llvm.plan.fusion import FusedGroup
from onert_cpu_llvm.plan.needed_rows import RESHAPES, row_count
from onert_cpu_llvm.plan.split_bands import Band, cut_bands, repeated, sample_bands
from onert_cpu_llvm.target import Target

_LONGEST_RUN = 6
_MAX_BANDS = 64  # each costs planning time
_CACHE_SHARE = 0.5  # of the cache is for a band's tensors; weights and streamed data take the rest
_SPILL_CYCLES = 0.1  # to write a byte to the next level of cache and read it back
_CALL_CYCLES = 500  # to start a routine and fill its pipeline
_LEAST_GAIN = 0.04  # a smaller share of the time does not justify compiling more shapes


class _BandChoice(NamedTuple):
    """The best choice for the first n groups: the cycles saved, and the cut of the last run."""

    gain: float = 0
    length: int = 1
    bands: list[Band] | None = None


def in_bands(
    graph: Graph, groups: Sequence[FusedGroup], target: Target, threads: int
) -> Iterator[tuple[Lowering, Node]]:
    """The lowerings after cutting into bands, each with the original node that it computes."""
    last_reader = defaultdict(int, dict.fromkeys(graph.outputs, len(groups)))
    for position, group in enumerate(groups):
        for value in _inputs(group):
            last_reader[value] = max(last_reader[value], position)

    best = [_BandChoice()]
    for stop in range(1, len(groups) + 1):
        choices = [_BandChoice(best[-1].gain)]
        for start in reversed(range(max(stop - _LONGEST_RUN, 0), stop - 1)):
            if any(last_reader[value] >= stop for value in groups[start].results):
                break
            gain, bands = _best_cut(groups[start:stop], target, target.cache_bytes * threads)
            choices.append(_BandChoice(best[start].gain + gain, stop - start, bands))
        best.append(max(choices, key=lambda choice: choice.gain))

    runs, stop = [], len(groups)
    while stop:
        _, length, bands = best[stop]
        runs.append((_members(groups[stop - length : stop]), bands))
        stop -= length
    foreign = {*graph.inputs, *graph.outputs}
    for run, bands in reversed(runs):
        yield from repeated(run, bands, foreign) if bands else ((each, each.node) for each in run)


def _best_cut(
    run: Sequence[FusedGroup], target: Target, cache: int
) -> tuple[float, list[Band] | None]:
    """The cycles saved by the tallest bands that fit in the cache, and those bands."""
    footprint = max(map(_footprint, run))
    if footprint <= cache or len(run[-1].results) != 1 or _is_free(run[0]) or _is_free(run[-1]):
        return 0, None
    members, rows = _members(run), row_count(run[-1].results[0])
    fewest = min(math.ceil(footprint / (_CACHE_SHARE * cache)), rows, _MAX_BANDS)
    cuts = list(_cuts(members, rows, range(fewest, fewest * 3 // 2 + 1)))
    # A reshape may permit only taller bands, which still fit in the next level of cache.
    cuts = cuts or list(islice(_cuts(members, rows, range(fewest - 1, fewest // 8, -1)), 1))
    gains = {height: _gain(run, sample, target, cache) for height, sample in cuts}
    for height in sorted(gains, key=lambda height: -gains[height]):
        if gains[height] > 0 and (bands := cut_bands(members, height)):
            return gains[height], bands
    return 0, None


def _cuts(
    members: Sequence[Lowering], rows: int, counts: range
) -> Iterator[tuple[int, list[Band]]]:
    """The heights that give these numbers of bands, each with a sample of its bands."""
    for height in dict.fromkeys(math.ceil(rows / count) for count in counts):
        if height < rows and (sample := sample_bands(members, height)):
            yield height, sample


def _gain(run: Sequence[FusedGroup], bands: Sequence[Band], target: Target, cache: int) -> float:
    working = [group for group in run if not _is_free(group)]
    spilled = [
        value
        for writer, reader in pairwise(working)
        if max(_footprint(writer), _footprint(reader)) > cache
        for value in writer.results
    ]
    gain, total = _SPILL_CYCLES * sum(map(_bytes, spilled)), 0.0
    for member in _members(run):
        node, cycles = member.node, _cycles(member, target)
        (result,) = node.outputs
        excess = sum(len(band.rows[result]) for band in bands) / row_count(result) - 1
        needs = bands[0].needs[member]
        shared = sum(_bytes(v) for n, v in enumerate(node.inputs) if v and n not in needs)
        gain -= excess * cycles + len(bands) * _SPILL_CYCLES * shared
        total += cycles
    return gain - len(bands) * len(run) * _CALL_CYCLES - _LEAST_GAIN * total


def _cycles(member: Lowering, target: Target) -> float:
    node = member.node
    vectors = node.outputs[0].size / target.lanes
    if isinstance(member, Elementwise):
        return vectors * member.cost / 2
    if node.op == "DEPTHWISE_CONV_2D":
        return vectors * (math.prod(node.inputs[1].shape[1:3]) / 2 + 4)
    if node.op in ("CONV_2D", "FULLY_CONNECTED"):
        per_step = 1 if node.dtype == "float32" else 4 if target.byte_dot else 1.5
        return vectors * (math.prod(node.inputs[1].shape[1:]) / per_step / 2 + 4)
    return 0 if node.op in RESHAPES else vectors * 4


def _members(run: Sequence[FusedGroup]) -> list[Lowering]:
    return [member for group in run for member in group.members]


def _inputs(group: FusedGroup) -> set[Value]:
    """The values that a group reads from memory, except constants."""
    read = {v for member in group.members for v in member.node.inputs if v and v.data is None}
    return read.difference(*(member.node.outputs for member in group.members))


def _is_free(group: FusedGroup) -> bool:
    return group.members[0].node.op in RESHAPES


def _footprint(group: FusedGroup) -> int:
    return 0 if _is_free(group) else sum(map(_bytes, (*_inputs(group), *group.results)))


def _bytes(value: Value) -> int:
    return value.size * value.dtype.itemsize
