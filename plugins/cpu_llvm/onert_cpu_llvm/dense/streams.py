"""Read weights from memory as several streams at once.

A product of one or two rows takes as long as reading its weights. One core reads fastest from
several distant addresses, if it prefetches each into the second-level cache. Prefetching into the
first level is up to a quarter slower.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from onert_cpu_llvm.emit import Index, Pointer, chunks, when
from onert_cpu_llvm.loops.indexing import Partition
from onert_cpu_llvm.lowering import Site

CACHE_LINE = 64
PREFETCH_BYTES = 1024
"""How far ahead of each stream to prefetch."""

MANY_WEIGHTS = 1 << 16
"""Fewer weights are likely to stay in cache, so they need no streams."""

_MOST_STREAMS = 6  # Zen 4 needs two, but Ice Lake reads a tenth faster from six
_MANY_TILES = 8  # with fewer in each stream, the tiles that are left over would cost too much


@dataclass(frozen=True)
class Streams:
    """Walks through tiles of channels, taking one from each of `count` equal ranges at a time."""

    channels: Partition
    count: int = 1
    prefetches: bool = False
    """Whether the weights are likely to come from memory, and so are read ahead."""

    @classmethod
    def of(cls, total: int, width: int, registers: int, site: Site) -> "Streams":
        """Streams that are read ahead. The sums of each take this many `registers`."""
        tiles = max(total // width, 1)
        most = min(site.target.registers * 3 // 4 // registers, _MOST_STREAMS)

        def share_evenly(streams: int) -> bool:
            return tiles % streams == 0 or tiles >= streams * _MANY_TILES

        count = max((n for n in range(2, most + 1) if share_evenly(n * site.threads)), default=1)
        parts = min(site.threads, tiles // count)
        return cls(Partition(total, width, parts), count, prefetches=True)

    @property
    def parts(self) -> int:
        return self.channels.parts

    @property
    def distance(self) -> int:
        """The number of channels from one stream to the next."""
        return self.channels.whole_tiles // self.count * self.channels.size

    def tiles(self, part: Index) -> Iterator[tuple[list[Index], int]]:
        """Loop over a part's tiles. Yield the first channel in each stream, and their width."""
        total, width, count = self.channels.total, self.channels.size, self.count
        first = Partition(self.distance, width, self.parts) if count > 1 else self.channels
        for channel, size in first.tiles(part):
            yield [channel + n * self.distance for n in range(count)], size
        if count > 1 and (rest := total - count * self.distance):
            with when(part >= self.parts - 1):
                for start, size in chunks(rest, width):
                    yield [total - rest + start], size


def read_ahead(stream: Pointer, count: int) -> None:
    """Prefetch as much of a stream as the `count` elements that are about to be read from it."""
    size = stream.element.size
    for offset in range(0, count * size, CACHE_LINE):
        (stream + (PREFETCH_BYTES + offset) // size).prefetch()
