"""A bounded cache, and keys for it."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from onert_core.dtypes import STRING, Array

T = TypeVar("T")


class Recent(dict[Hashable, T], Generic[T]):
    """A dict that forgets its oldest entry when full, so that a hit costs only the lookup."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity

    def limit(self, capacity: int) -> None:
        """Lower the capacity, if it is above this one."""
        self._capacity = min(self._capacity, capacity)

    def remember(self, key: Hashable, item: T) -> T:
        if len(self) >= self._capacity:
            for old in list(self)[: len(self) - self._capacity + 1]:  # a snapshot, for threads
                self.pop(old, None)
        self[key] = item
        return item


def contents_key(array: Array) -> Hashable:
    return tuple(array.flat) if array.dtype == STRING else array.tobytes()
