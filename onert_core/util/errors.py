"""Every error that onert-core raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Error(Exception):
    """The base of every error that onert-core raises."""

    def locate(self, where: str) -> None:
        """Put `where` in front of the message."""
        if not str(self).startswith((f"{where}: ", f"{where} ")):
            self.args = (f"{where}: {self}",)


class ModelError(Error):
    """A model, or one op's operands and options, break the rules."""


class InputError(Error):
    """Data given to a model or an op cannot be used."""


class ConfigError(Error):
    """A setting is misspelt, malformed or names something that is not there."""


class Unsupported(Error):
    """The request is valid, but nothing that is installed and listed can run it."""


class Decline(Error):
    """Raised by a backend, with its reason, to pass a node on to the next backend."""


class BackendError(Error):
    """A backend raised an exception or returned something malformed."""


class Misbehaved(BackendError):
    """A backend returned the wrong shape or dtype, or changed memory that is not its own."""


class Crashed(BackendError):
    """An isolated backend's process died."""


class TimedOut(BackendError):
    """An isolated backend did not answer in time."""


class Mismatch(Error):
    """A checked result broke its op's accuracy contract. `judgement` has the details."""

    def __init__(self, message: str, judgement: Any = None) -> None:
        super().__init__(message)
        self.judgement = judgement


@contextmanager
def located(where: object) -> Iterator[None]:
    """Say in any `Error` that passes through where it arose."""
    try:
        yield
    except Error as error:
        error.locate(str(where))
        raise


def raised(error: BaseException) -> str:
    """Words for a backend's exception, with the last line of its own package that it passed."""
    from traceback import walk_tb

    lines: dict[str, str] = {}
    for frame, line in walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("onert_core", "contextlib", "__main__"):
            lines[package] = f" (line {line} of {frame.f_globals.get('__name__')})"
    return f"it raised {type(error).__name__}: {error}{next(iter(lines.values()), '')}"


def reason_of(error: BaseException) -> str:
    """Our own errors explain themselves. Any other needs its type too."""
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
