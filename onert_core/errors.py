"""Every error that onert-core raises."""

import difflib
from collections.abc import Iterable, Iterator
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


def near_miss(name: str, known: Iterable[str], likeness: float) -> str | None:
    """The known name that is most like `name` in any letter case, if it is at least this alike."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=likeness)
    return by_folded[nearest[0]] if nearest else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them if they are few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if (meant := near_miss(name, by_folded.values(), 0.6)) is not None:
        return f'Did you mean "{meant}"?'
    if len(by_folded) > 16:
        nearest = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0)
        return f"The nearest are {', '.join(by_folded[match] for match in nearest)}."
    return f"Choose from {', '.join(by_folded.values())}."


def counted(number: int, noun: str) -> str:
    """`1 op`, or `1,200 ops`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that a terminal shows it as it is."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
