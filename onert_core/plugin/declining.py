"""Turn another runtime's refusal of a model into a decline."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from onert_core.util.errors import Decline, ModelError, Unsupported

_STDERR = 2
_MOST_BYTES = 1000


@contextmanager
def decline_on_error(runtime: str, *, reason_on_stderr: bool = False) -> Iterator[None]:
    """Raise `Decline` in place of a `RuntimeError`, a `ValueError` or an error of `write_model`.

    Some runtimes print their reason, and raise an exception without it. With `reason_on_stderr`,
    the reason is the first line that the block printed. That works only in an isolated backend.

    >>> with decline_on_error("My SDK"):
    ...     raise RuntimeError("no kernel for GELU")
    Traceback (most recent call last):
    onert_core.util.errors.Decline: My SDK refuses it: no kernel for GELU
    """
    start = os.fstat(_STDERR).st_size if reason_on_stderr else None
    try:
        yield
    except (RuntimeError, ValueError, ModelError, Unsupported) as error:
        printed = "" if start is None else _first_line_since(start)
        reason = " ".join((printed or str(error)).split())
        raise Decline(f"{runtime} refuses it: {reason}") from None


def _first_line_since(start: int) -> str:
    try:
        printed = os.pread(_STDERR, _MOST_BYTES, start)
    except OSError:  # Only a worker's stderr is a file that can be read back.
        return ""
    return printed.decode(errors="replace").strip().partition("\n")[0]
