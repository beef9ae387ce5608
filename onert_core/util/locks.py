"""Locks that still work in the child after a fork.

Only the thread that forks lives on in the child. A plain lock that another thread held at that
moment would stay locked there for ever.
"""

import functools
import logging  # noqa: F401  (see `import_lock`)
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakSet

_T = TypeVar("_T")

_MOST_SECONDS_BEFORE_FORK = 30.0

_locks: WeakSet[Any] = WeakSet()


def fork_safe(lock: _T) -> _T:
    """Return `lock`, a `threading.Lock` or `RLock`, which is now unlocked in every forked child."""
    _locks.add(lock)
    return lock


def import_lock() -> "threading.RLock":
    """A lock for code that imports modules. A fork waits until no other thread holds it.

    A child cannot finish an import that another thread has begun. That import may need a lock
    which the forking thread holds, so the wait has a time limit. `logging` is imported above so
    that a fork takes its lock only after this wait.

    >>> with import_lock():
    ...     import decimal
    """
    lock = fork_safe(threading.RLock())

    def wait() -> None:
        lock.acquire(timeout=_MOST_SECONDS_BEFORE_FORK)

    def release() -> None:
        with suppress(RuntimeError):  # The wait ran out of time, so the lock is not held.
            lock.release()

    os.register_at_fork(before=wait, after_in_parent=release, after_in_child=release)
    return lock


class cached_property(functools.cached_property[_T]):
    """The standard decorator. In Python 3.11 it has a lock, which this one makes safe to fork."""

    def __init__(self, function: Callable[[Any], _T]) -> None:
        super().__init__(function)
        if lock := getattr(self, "lock", None):
            fork_safe(lock)


def _unlock_all() -> None:
    for lock in _locks:
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()  # the standard library does the same with its own locks


os.register_at_fork(after_in_child=_unlock_all)
