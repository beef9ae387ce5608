"""A bounded cache for plans."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from onert_core.dtypes import STRING, Array

T = TypeVar("T")


class Recent(dict[Hashable, T], Generic[T]):
    """A dict that forgets its oldest entry when full, so that a hit costs only the lookup."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity

    def remember(self, key: Hashable, item: T) -> T:
        if len(self) >= self._capacity:
            self.pop(list(self)[0], None)  # noqa: RUF015  (a snapshot is safe under threads)
        self[key] = item
        return item


def contents_key(array: Array) -> Hashable:
    return tuple(array.flat) if array.dtype == STRING else array.tobytes()
