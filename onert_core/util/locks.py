"""Locks that still work in the child after a fork.

Only the thread that forks lives on in the child. A plain lock that another thread held at that
moment would stay locked there for ever.
"""

import os
import threading
from typing import Any, TypeVar
from weakref import WeakSet

_L = TypeVar("_L")

_MOST_SECONDS_BEFORE_FORK = 30.0

_locks: WeakSet[Any] = WeakSet()


def fork_safe(lock: _L) -> _L:
    """Return `lock`, a `threading.Lock` or `RLock`, which is now unlocked in every forked child."""
    _locks.add(lock)
    return lock


def import_lock() -> "threading.RLock":
    """A lock for code that imports modules. A fork waits until no other thread holds it.

    A child cannot finish an import that another thread has begun. The wait has a time limit,
    because the import may need a lock that the forking thread holds.
    """
    lock = fork_safe(threading.RLock())

    def wait() -> None:
        if lock.acquire(timeout=_MOST_SECONDS_BEFORE_FORK):
            lock.release()

    os.register_at_fork(before=wait)
    return lock


def _unlock_all() -> None:
    for lock in _locks:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()  # the standard library does the same with its own locks


os.register_at_fork(after_in_child=_unlock_all)
