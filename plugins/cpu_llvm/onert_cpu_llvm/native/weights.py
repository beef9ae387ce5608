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

_held: WeakValueDictionary[str, Array] = WeakValueDictionary()
"""The packed weights of all loaded programs."""


def settle(weights: dict[str, Array], constants: Mapping[str, Array]) -> list[str]:
    """Replace new weights by shared ones. Return the digests that the process did not have.

    `constants` are the graph's own.
    """
    found, blank = _find({digest: len(data) for digest, data in weights.items()}, constants)
    for digest, place in blank.items():
        place[:] = weights[digest]
        weights[digest] = _held[digest] = place  # this frees the original, to keep the peak low
    weights.update(found)
    return list(blank)


def read(sizes: Mapping[str, int], constants: Mapping[str, Array]) -> dict[str, Array] | None:
    """The weights of a stored program, or None if the cache has lost any."""
    found, blank = _find(sizes, constants)
    for digest, place in blank.items():
        if digest in constants:
            place[:] = _as_bytes(constants[digest])
        elif not _read_into(place, digest):
            return None
    _held.update(blank)
    return {digest: found[digest] if digest in found else blank[digest] for digest in sizes}


def write(weights: Mapping[str, Array], new: list[str]) -> bool:
    """Store packed weights, if the cache can hold those of all open models. Otherwise warn."""
    needed = sum(map(len, _held.values()))
    if weights and needed > cache.capacity():
        if cache.size_limit():
            cache.warn(
                f"the packed weights of the open models do not fit in the cache's "
                f"{cache.size_limit() >> 20} MiB, so each start will pack them again. "
                f"Raise {cache.SIZE_VARIABLE}."
            )
        return False
    for digest, data in weights.items():
        # The file of new weights may exist and be damaged.
        if digest in new or not _path(digest).exists():
            cache.store(_path(digest), data.data)
    return True


def _find(
    sizes: Mapping[str, int], constants: Mapping[str, Array]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The weights that are in memory already, and blank memory for the others."""
    found, starts, end = {}, {}, 0
    for digest, size in sizes.items():
        if (held := _held.get(digest)) is not None:
            found[digest] = held
        elif digest in constants and _has_slack(constants[digest]):
            found[digest] = _as_bytes(constants[digest])
        else:
            starts[digest], end = end, end + round_up(size, ALIGNMENT)
    # One block gets huge pages, where small arrays would not.
    block = aligned_bytes(end + SLACK)
    return found, {digest: block[at : at + sizes[digest]] for digest, at in starts.items()}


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
