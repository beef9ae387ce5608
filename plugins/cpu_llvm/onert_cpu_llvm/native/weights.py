"""Large constants, by their digests. Each is held once in memory, and stored once in the cache.

One that code reads as the model has it, such as an embedding table, is neither copied nor stored.
"""

from collections.abc import Mapping
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from xxhash import xxh3_128

from onert_core import Array
from onert_cpu_llvm.buffer import ALIGNMENT, SLACK, round_up
from onert_cpu_llvm.native import cache
from onert_cpu_llvm.program import aligned_bytes

_CHUNK_BYTES = 256 << 10  # a chunk is hashed while it is still in the processor's cache
_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 20, 64 << 20

_held: WeakValueDictionary[str, Array] = WeakValueDictionary()
"""The packed weights of all loaded programs."""


class Keeper:
    """Finds or makes the place of each of one program's weights. `constants` are its graph's."""

    def __init__(self, constants: Mapping[str, Array]) -> None:
        self._constants = constants
        self._new: set[str] = set()
        self._free, self._block_size = aligned_bytes(0), 0

    def keep(self, digest: str, data: Array) -> Array:
        """Return these bytes in their lasting place, so that the caller can free its own."""
        if (place := self._find(digest)) is None:
            place = self._allocate(len(data))
            place[:] = data
            _held[digest] = place
            self._new.add(digest)
        return place

    def read(self, sizes: Mapping[str, int]) -> dict[str, Array] | None:
        """The weights of a stored program, or None if the cache has lost any."""
        weights = {}
        for digest, size in sizes.items():
            if (place := self._find(digest)) is None:
                place = self._allocate(size)
                if digest in self._constants:
                    place[:] = _as_bytes(self._constants[digest])
                elif not _read_into(place, digest):
                    return None
                _held[digest] = place
            weights[digest] = place
        return weights

    def write(self, weights: Mapping[str, Array]) -> bool:
        """Store packed weights, if the cache can hold those of all open models. Otherwise warn."""
        packed = {digest: data for digest, data in weights.items() if digest not in self._constants}
        if packed and sum(map(len, _held.values())) > cache.capacity():
            if cache.size_limit():
                cache.warn(
                    f"the packed weights of the open models do not fit in the cache's "
                    f"{cache.size_limit() >> 20} MiB, so each start will pack them again. "
                    f"Raise {cache.SIZE_VARIABLE}."
                )
            return False
        for digest, data in packed.items():
            # The file of new weights may exist and be damaged.
            if digest in self._new or not cache.touch(_path(digest)):
                cache.store(_path(digest), data.data)
        return True

    def _find(self, digest: str) -> Array | None:
        if digest in self._constants and _has_slack(self._constants[digest]):
            return _as_bytes(self._constants[digest])
        return _held.get(digest)

    def _allocate(self, size: int) -> Array:
        """Take memory from ever larger blocks. Those get huge pages, which small arrays do not."""
        if size + SLACK > len(self._free):
            self._block_size = min(max(8 * self._block_size, _FIRST_BLOCK), _LARGEST_BLOCK)
            self._free = aligned_bytes(max(self._block_size, size + SLACK))
        place, self._free = self._free[:size], self._free[round_up(size, ALIGNMENT) :]
        return place


def _has_slack(data: Array) -> bool:
    """Whether the array is packed, in a larger one that goes on for `SLACK` bytes."""
    whole = data.base
    if not (isinstance(whole, np.ndarray) and whole.flags.forc and data.flags.c_contiguous):
        return False
    return data.ctypes.data + data.nbytes + SLACK <= whole.ctypes.data + whole.nbytes


def _as_bytes(data: Array) -> Array:
    return np.ascontiguousarray(data).reshape(-1).view(np.uint8)


def _read_into(place: Array, digest: str) -> bool:
    path, checksum = _path(digest), xxh3_128()
    with cache.reading(path), path.open("rb", buffering=0) as file:
        rest = place.data
        while count := file.readinto(rest[:_CHUNK_BYTES]):
            checksum.update(rest[:count])
            rest = rest[count:]
        if checksum.hexdigest() != digest:
            raise ValueError("its checksum is wrong")
        return True
    return False


def _path(digest: str) -> Path:
    return cache.folder() / f"{digest}.weights"
