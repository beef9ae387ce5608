"""Where in memory an array starts. Only alignment to one element is promised to a backend."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from onert_core.dtypes import Array, read_only
from onert_core.ir.graph import Node
from onert_core.plugin.backend import Backend

_PAGE = 4096
_TRIAL_OFFSETS = (0, 1, 0, 1, 0, 2, 0, 3, 0, 4, 1, 8)


def offset_of(array: Array) -> int:
    """The bytes from the last page boundary to the array's start."""
    return int(array.__array_interface__["data"][0]) % _PAGE


def copy_at(array: Array, offset: int) -> Array:
    """A copy that starts `offset` bytes after a page boundary."""
    if array.dtype.hasobject or not array.size:
        return array.copy()
    room = np.empty(array.nbytes + _PAGE, np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, room, (offset - offset_of(room)) % _PAGE)
    copy[...] = array
    return copy


def trial_offset(array: Array) -> int:
    """An offset for testing, which is often a few elements past a boundary.

    It follows from the contents, so a saved case gets the same offset when it is run again.
    """
    if array.dtype.hasobject:
        return 0
    number = zlib.crc32(array.reshape(-1)[:64].tobytes(), array.size)
    return _TRIAL_OFFSETS[number % len(_TRIAL_OFFSETS)] * array.dtype.alignment


def declared_alignment(backend: Backend, nodes: Iterable[Node]) -> int:
    return max((backend.declarations.for_node(node).alignment or 1 for node in nodes), default=1)


def aligning(run: Callable[..., Any], alignment: int) -> Callable[..., Any]:
    """Wrap `run` so that each array that it gets starts on a multiple of `alignment`."""
    if alignment == 1:
        return run

    def aligned(array: Array | None) -> Array | None:
        if array is None or offset_of(array) % alignment == 0:
            return array
        return read_only(copy_at(array, 0))

    return lambda *arrays: run(*map(aligned, arrays))
