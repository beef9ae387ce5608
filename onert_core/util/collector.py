"""Pause Python's cycle collector while a model is read or planned."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_is_paused = False


@contextmanager
def collector_paused() -> Iterator[None]:
    """That work makes many objects that all stay alive, so scanning them only costs time."""
    global _is_paused
    if not gc.isenabled():
        yield
        return
    _is_paused = True
    gc.disable()
    try:
        yield
    finally:
        _resume()


def _resume() -> None:
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.enable()


if os.name == "posix":
    os.register_at_fork(after_in_child=_resume)  # the thread that paused it may not be in the child
